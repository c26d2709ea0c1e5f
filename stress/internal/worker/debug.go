package worker

import (
	"cmp"
	"context"
	"fmt"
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
// Ginkgo's results when Delve exits.
func (r *Runner) Debug(ctx context.Context, t trial.Trial, address string) ([]engine.Result, error) {
	dlv, err := exec.LookPath("dlv")
	if err != nil {
		return nil, fmt.Errorf("%w; install it with: go install github.com/go-delve/delve/cmd/dlv@latest", err)
	}
	t.Last = true
	request, args := r.request(t)
	request.Sent = time.Now()
	dir, cmd, err := prepare(r.suite, r.pool.options.Scratch, request, args)
	if err != nil {
		return nil, err
	}
	// Delve gives the test a process group of its own, which its control plane joins.
	cmd.Path, cmd.Args = dlv, slices.Concat([]string{dlv, "exec", "--headless", "--listen", address, cmd.Path, "--"}, cmd.Args[1:])
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	err = procgroup.Run(ctx, cmd)
	var rec record
	if err := rec.read(filepath.Join(dir, engine.TraceFile)); err != nil {
		return nil, err
	}
	if rec.notes.Group > 0 {
		_ = syscall.Kill(-rec.notes.Group, syscall.SIGKILL) // it may be gone already
	}
	return rec.results, cmp.Or(rec.blocked(), err)
}
