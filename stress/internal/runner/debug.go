package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/runner/plane"
	"github.com/unflake/unflake/stress/internal/runner/reaper"
)

// Debug runs one trial under a headless Delve that listens on address, and returns
// when Delve exits.
func (p *Pool) Debug(ctx context.Context, suite *build.Suite, job Job, address string) (o model.Outcome, err error) {
	dlv, err := exec.LookPath("dlv")
	if err != nil {
		return o, fmt.Errorf("%w; install it with: go install github.com/go-delve/delve/cmd/dlv@latest", err)
	}
	loan := p.planes.Loan(plane.Terms{})
	defer loan.Close(false)
	disclosure := p.historyOf(suite).disclosure
	job = job.renamed(disclosure.realName)
	request, args := p.options.requestFor([]Job{job})
	proc, err := prepare(suite, p.options.Scratch, loan, request, args)
	if err != nil {
		return o, err
	}
	stopAnswering, err := proc.answer(ctx)
	if err != nil {
		return o, err
	}
	defer stopAnswering()

	cmd := proc.cmd
	cmd.Args = slices.Concat([]string{dlv, "exec", "--headless", "--listen", address, cmd.Path, "--"}, cmd.Args[1:])
	cmd.Path = dlv
	fromProcess, printed := io.Pipe()
	proc.output = readOutput(fromProcess, proc.sent)
	cmd.Stdout = io.MultiWriter(os.Stderr, printed)
	cmd.Stderr = cmd.Stdout
	tree, err := reaper.Start(cmd)
	if err != nil {
		return o, errors.Join(err, printed.Close())
	}
	defer tree.Kill()
	defer context.AfterFunc(ctx, tree.Kill)()
	ended := cmd.Wait()
	_ = printed.Close()
	<-proc.output.closed
	rec, err := proc.collect(0)
	rec.disclosure = disclosure
	if err != nil || ended != nil {
		return o, errors.Join(err, ended)
	}
	outcomes, err := rec.outcomes([]Job{job}, request, suite)
	if err != nil {
		return o, err
	}
	return outcomes[0], nil
}
