// Package hunt runs a whole hunt: packages, build, workers, search, findings, report.
package hunt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/checkout"
	"github.com/unflake/unflake/stress/internal/cireport"
	"github.com/unflake/unflake/stress/internal/packages"
	"github.com/unflake/unflake/stress/internal/report"
	"github.com/unflake/unflake/stress/internal/scratch"
	"github.com/unflake/unflake/stress/internal/worker"
)

// Options is the command line of a hunt.
type Options struct {
	Dir              string
	Patterns         []string
	Flags            packages.Flags
	Focus            []string
	LabelFilter, Run string
	From, Previous   string
	Budget           time.Duration
	Seed             uint64
	Workers          int
	Shard            report.Shard
	Out              string
	Faults, Leaks    bool
	Policy           report.Policy
	Log              io.Writer
}

// hunt is the state of one hunt.
type hunt struct {
	Options
	pool     *worker.Pool
	ledger   *ledger
	ci       []cireport.Case
	matched  map[cireport.Case]bool
	previous previous
}

// Run hunts, and writes the report even if ctx ends early.
func Run(ctx context.Context, o Options) (r report.Report, dir string, err error) {
	h := &hunt{Options: o, matched: map[cireport.Case]bool{}}
	if o.From != "" {
		if h.ci, err = cireport.Read(o.From); err != nil {
			return r, "", err
		}
	}
	if h.previous, err = readPrevious(o.Previous); err != nil {
		return r, "", err
	}
	folder, err := report.OpenFolder(o.Out)
	if err != nil {
		return r, "", err
	}
	defer folder.Close()
	if folder.Dir != o.Out {
		h.say("another hunt is writing to %s; this one writes to %s", o.Out, folder.Dir)
	}
	if err := h.previous.copyTo(folder); err != nil {
		return r, "", err
	}
	tmp, err := scratch.New()
	if err != nil {
		return r, "", err
	}
	defer tmp.Remove()
	if h.pool, err = worker.NewPool(worker.Options{Scratch: tmp.Path, Workers: o.Workers, Leaks: o.Leaks}); err != nil {
		return r, "", err
	}
	defer h.pool.Close()
	h.ledger = newLedger(h, folder, checkout.Commit(ctx, o.Dir))

	// Whatever stops the hunt, the report in the folder must not be an earlier one's.
	err = h.buildAndSearch(ctx, tmp.Path)
	if err != nil && ctx.Err() == nil {
		h.ledger.problem("", err.Error())
	}
	r, err = h.ledger.finish(ctx.Err() != nil)
	return r, folder.Dir, err
}

func (h *hunt) buildAndSearch(ctx context.Context, tmp string) error {
	built, err := build.All(ctx, build.Options{
		Dir: h.Dir, Patterns: h.Patterns, Flags: h.Flags, Env: os.Environ(), Scratch: tmp, Choose: h.failedInCI, Log: h.Log,
	})
	if err != nil {
		return err
	}
	for _, p := range built.Problems {
		h.ledger.problem(p.Package, p.Cause)
	}
	if len(built.Foreign) > 0 {
		h.say("not run, since their tests do not import envtest: %s, such as %s", report.Count(len(built.Foreign), "package"), built.Foreign[0])
	}

	h.ledger.begin()
	if h.Budget > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, h.Budget)
		defer cancel()
	}
	targets, err := h.choose(ctx, built.Suites)
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return errors.New("the budget ended before the specs were listed")
	} else if err != nil || len(targets) == 0 {
		return err
	}
	h.say("hunting %s with seed %d", report.Count(len(targets), "spec"), h.Seed)
	defer h.showProgress()()
	return h.schedule(ctx, targets)
}

func (h *hunt) say(format string, args ...any) {
	_, _ = fmt.Fprintf(h.Log, format+"\n", args...) // progress is not worth failing for
}
