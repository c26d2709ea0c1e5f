// Package repro runs a saved plan again: to see the failure, or to see it gone.
package repro

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/unflake/unflake/internal/controlplane"
	"github.com/unflake/unflake/internal/engine"
	"github.com/unflake/unflake/internal/nearest"
	"github.com/unflake/unflake/internal/planfile"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/checkout"
	"github.com/unflake/unflake/stress/internal/packages"
	"github.com/unflake/unflake/stress/internal/scratch"
	"github.com/unflake/unflake/stress/internal/trial"
	"github.com/unflake/unflake/stress/internal/worker"
)

// Options is what replay and verify share.
type Options struct {
	Dir, Plan      string
	Count, Workers int
	// Flags are added to the plan's own.
	Flags    []string
	Out, Log io.Writer
}

// session is a plan with the workers to run it.
type session struct {
	Options
	plan planfile.File
	tmp  *scratch.Dir
	pool *worker.Pool
}

func open(o Options) (s *session, err error) {
	s = &session{Options: o}
	if s.plan, err = planfile.Read(o.Plan); err != nil {
		return nil, err
	}
	if s.plan.Package == "" || s.plan.Spec == "" {
		return nil, fmt.Errorf(`%s: needs both "package" and "spec"`, o.Plan)
	}
	if s.tmp, err = scratch.New(); err != nil {
		return nil, err
	}
	if s.pool, err = worker.NewPool(worker.Options{Scratch: s.tmp.Path, Workers: o.Workers, Leaks: s.plan.Leaks}); err != nil {
		s.tmp.Remove()
	}
	return s, err
}

func (s *session) close() {
	s.pool.Close()
	s.tmp.Remove()
}

func (s *session) say(format string, args ...any) {
	_, _ = fmt.Fprintf(s.Out, format+"\n", args...) // the exit code has the answer too
}

// home is the folder to build the plan's package in.
func (s *session) home() string {
	dir := filepath.Join(checkout.Top(s.Dir), s.plan.Module)
	if _, err := os.Stat(filepath.Join(dir, "go.mod")); err != nil {
		return s.Dir
	}
	return dir
}

// subject is the plan's spec in one tree.
type subject struct {
	*worker.Runner
	suite *build.Suite
}

func (s *session) build(ctx context.Context, dir string, env []string, assets controlplane.Assets) (subject, error) {
	flags, err := packages.ParseFlags(slices.Concat(s.plan.Flags, s.Flags))
	if err != nil {
		return subject{}, fmt.Errorf("%s: %w", s.Plan, err)
	}
	suite, err := build.One(ctx, build.Options{Dir: dir, Patterns: []string{s.plan.Package}, Flags: flags, Env: env, Scratch: s.tmp.Path, Assets: assets, Log: s.Log})
	if err != nil {
		return subject{}, err
	}
	spec, err := s.pool.Find(ctx, suite, s.plan.Spec)
	return subject{s.pool.Runner(suite, spec), suite}, err
}

// run is a plan to run on a subject, in a fresh process and with the suite's teardown.
type run struct {
	subject
	holds engine.Plan
}

func (s *session) runAll(ctx context.Context, runs []run) ([]trial.Outcome, error) {
	outcomes := make([]trial.Outcome, len(runs))
	group, ctx := errgroup.WithContext(ctx)
	// The limit keeps the order, and with it the interleaving.
	group.SetLimit(s.pool.Width())
	for i, r := range runs {
		group.Go(func() (err error) {
			outcomes[i], err = r.Run(ctx, trial.Trial{Plan: r.holds, After: s.plan.After, Fresh: true, Last: true})
			return err
		})
	}
	return outcomes, group.Wait()
}

// tally sorts the outcomes of one plan.
type tally struct {
	// same failed in the recorded way, and other in any other.
	same, other, slow, unfired, passed []trial.Outcome
	skipped                            string
}

func (s *session) tally(outcomes []trial.Outcome) (t tally) {
	for _, o := range outcomes {
		switch {
		case o.Failure != nil && (s.plan.Failure.ID == "" || o.Failed(s.plan.Failure.ID)):
			t.same = append(t.same, o)
		case o.Failure != nil:
			t.other = append(t.other, o)
		case o.Skipped != "":
			t.skipped = o.Skipped
		case o.Slow:
			t.slow = append(t.slow, o)
		case len(o.Unfired(s.plan.Holds)) > 0:
			t.unfired = append(t.unfired, o)
		default:
			t.passed = append(t.passed, o)
		}
	}
	return t
}

// unfired names the holds that did not fire, each with the nearest site that was passed.
func (s *session) unfired(o trial.Outcome) (text string) {
	for _, h := range o.Unfired(s.plan.Holds) {
		var seen []string
		for _, e := range o.Trace {
			if site := e.Site; e.Type == engine.Passed {
				if site.When = h.When; h.Nth == 0 {
					site.Nth = 0
				}
				seen = append(seen, site.String())
			}
		}
		text += fmt.Sprintf("\n  the hold at %q never fired", h.Site)
		for _, name := range nearest.Names(h.Site.String(), slices.Compact(slices.Sorted(slices.Values(seen))), 1) {
			text += fmt.Sprintf("; the nearest site is %q", name)
		}
	}
	return text
}
