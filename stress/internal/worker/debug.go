package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/unflake/unflake/internal/engine"
	"github.com/unflake/unflake/internal/procgroup"
	"github.com/unflake/unflake/stress/internal/trial"
)

// Debug runs one trial under a headless Delve that listens on address, and returns
// when Delve exits.
func (r *Runner) Debug(ctx context.Context, t trial.Trial, address string) (o trial.Outcome, err error) {
	dlv, err := exec.LookPath("dlv")
	if err != nil {
		return o, fmt.Errorf("%w; install it with: go install github.com/go-delve/delve/cmd/dlv@latest", err)
	}
	t.Last = true
	request, args := r.request(t)
	request.Sent = time.Now()
	dir, cmd, err := prepare(r.suite, r.pool.options.Scratch, request, args)
	if err != nil {
		return o, err
	}
	// Delve gives the test a process group of its own, which its control plane joins.
	cmd.Path, cmd.Args = dlv, slices.Concat([]string{dlv, "exec", "--headless", "--listen", address, cmd.Path, "--"}, cmd.Args[1:])
	fromProcess, printed := io.Pipe()
	output := readOutput(fromProcess, request.Sent, func() {})
	cmd.Stdout = io.MultiWriter(os.Stderr, printed)
	// A control plane that outlives the test may hold the pipe.
	cmd.Stderr, cmd.WaitDelay = cmd.Stdout, time.Second
	ended := procgroup.Run(ctx, cmd)
	_ = printed.Close()
	<-output.closed
	rec := record{origin: request.Sent, took: time.Since(request.Sent), exit: cmd.ProcessState}
	rec.lines, rec.tests = output.take(time.Now())
	if err := rec.read(filepath.Join(dir, engine.TraceFile)); err != nil {
		return o, err
	}
	if rec.notes.Group > 0 {
		_ = syscall.Kill(-rec.notes.Group, syscall.SIGKILL) // it may be gone already
	}
	if ended != nil && !errors.Is(ended, exec.ErrWaitDelay) {
		return o, ended
	}
	return rec.outcome(r.spec, t, r.suite.Dir)
}
