// Package repro runs a saved plan again: to see the failure, or to see it gone.
package repro

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/unflake/unflake/internal/controlplane"
	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/internal/nearest"
	"github.com/unflake/unflake/internal/planfile"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/build/gocmd"
	"github.com/unflake/unflake/stress/internal/gosrc/checkout"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/runner"
	"github.com/unflake/unflake/stress/internal/runner/scratch"
	"github.com/unflake/unflake/stress/internal/search"
	"github.com/unflake/unflake/stress/internal/search/schedule"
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
	pool *runner.Pool
}

func open(o Options) (s *session, err error) {
	s = &session{Options: o}
	if s.plan, err = planfile.Read(o.Plan); err != nil {
		return nil, err
	}
	if s.plan.Package == "" || s.plan.Spec == "" {
		return nil, fmt.Errorf(`%s: needs both "package" and "spec"`, o.Plan)
	}
	if err := checkFlags(s.plan.Flags, o.Flags); err != nil {
		return nil, fmt.Errorf("%s: %w", o.Plan, err)
	}
	if s.tmp, err = scratch.New(); err != nil {
		return nil, err
	}
	if s.pool, err = runner.NewPool(runner.Options{Scratch: s.tmp.Path, Workers: o.Workers, Leaks: s.plan.Leaks, Log: o.Log}); err != nil {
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
	suite *build.Suite
	spec  runner.Spec
	// patched is the files that the build took from elsewhere, by their places in the tree.
	patched map[string]string
}

// tree says where and how to build.
type tree struct {
	dir     string
	env     []string
	assets  controlplane.Assets
	patched map[string]string
}

func (s *session) workingTree() tree { return tree{dir: s.home(), env: os.Environ()} }

func (s *session) build(ctx context.Context, from tree) (subject, error) {
	flags, err := gocmd.ParseFlags(slices.Concat(s.plan.Flags, s.Flags))
	if err != nil {
		return subject{}, fmt.Errorf("%s: %w", s.Plan, err)
	}
	suite, err := build.One(ctx, build.Options{
		Dir: from.dir, Patterns: []string{s.plan.Package}, Flags: flags, Env: from.env, Scratch: s.tmp.Path, Assets: from.assets, Patched: from.patched, Log: s.Log,
	})
	if err == nil {
		err = s.pool.Provide(ctx, suite)
	}
	if err != nil {
		return subject{}, err
	}
	spec, err := s.pool.Find(ctx, suite, s.plan.Spec)
	return subject{suite, spec, from.patched}, err
}

func (s *session) setting() model.Setting {
	return model.Setting{After: s.plan.After, Steps: s.plan.Steps}
}

// run is a plan to run on a subject, with the suite's teardown.
type run struct {
	subject
	holds model.Plan
}

func (s *session) job(r run) runner.Job {
	return runner.Job{Spec: r.spec, Trial: model.Trial{Plan: r.holds, Setting: s.setting(), Teardown: true}}
}

// runAll starts the runs in order, so that two subjects take turns.
func (s *session) runAll(ctx context.Context, runs []run) ([]model.Outcome, error) {
	outcomes := make([]model.Outcome, len(runs))
	group, running := errgroup.WithContext(ctx)
	for i, r := range runs {
		slot, err := s.pool.Acquire(running)
		if err != nil {
			break
		}
		group.Go(func() error {
			ran, err := slot.Run(running, r.suite, s.job(r))
			if err == nil {
				outcomes[i] = ran[0]
			}
			return err
		})
	}
	err := group.Wait()
	return outcomes, cmp.Or(err, ctx.Err())
}

// search searches a subject until it has no more to try, or until enough says so.
func (s *session) search(ctx context.Context, in subject, cfg search.Config, enough func(judge.Judgement) bool) (judge.Spec, error) {
	cfg.Own, cfg.Faults = s.setting(), s.plan.Holds.HasFault()
	t := &schedule.Target{Suite: in.suite, Spec: in.spec, Search: search.New(cfg)}
	errEnough := errors.New("enough")
	err := schedule.Run(ctx, s.pool, []*schedule.Target{t}, schedule.Listener{Changed: func(*schedule.Target) error {
		if t.Err == nil && enough(judge.Judge(t.Evidence)) {
			return errEnough
		}
		return t.Err
	}})
	if errors.Is(err, errEnough) {
		return t.Evidence, nil
	}
	return t.Evidence, cmp.Or(err, ctx.Err())
}

// followUp takes the failure that a plan brings on in a subject through the reducers, with no rounds.
func (s *session) followUp(ctx context.Context, in subject, plan model.Plan, id string, enough func(judge.Finding) bool) (found judge.Finding, err error) {
	cfg := search.Config{
		OnlyKnown: true, Known: []search.Known{{FailureID: id, Plan: plan, Setting: s.setting()}},
		Ignore: func(f model.Failure) bool { return f.ID != id },
	}
	_, err = s.search(ctx, in, cfg, func(j judge.Judgement) bool {
		i := slices.IndexFunc(j.Findings, func(f judge.Finding) bool { return f.Failure.ID == id })
		if i >= 0 {
			found = j.Findings[i]
		}
		return i >= 0 && enough(found)
	})
	return found, err
}

// tally sorts the outcomes of one plan.
type tally struct {
	// same failed in the recorded way, and other in any other.
	same, other, slow, unfired, passed []model.Outcome
	skipped                            string
}

func (s *session) tally(outcomes []model.Outcome) (t tally) {
	for _, o := range outcomes {
		switch {
		case o.Failure != nil && (s.plan.Failure.ID == "" || o.Failed(s.plan.Failure.ID)):
			t.same = append(t.same, o)
		case o.Failure != nil:
			t.other = append(t.other, o)
		case o.Skipped != "":
			t.skipped = o.Skipped
		case o.Slow != "":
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
func (s *session) unfired(o model.Outcome) (text string) {
	for _, h := range o.Unfired(s.plan.Holds) {
		var seen []string
		for _, e := range o.Trace {
			if site := e.Site; e.Type == model.Passed {
				seen = append(seen, asPrecise(site, h.Site).String())
			}
		}
		text += fmt.Sprintf("\n  the hold at %q never fired", h.Site)
		for _, name := range nearest.Names(h.Site.String(), slices.Compact(slices.Sorted(slices.Values(seen))), 1) {
			text += fmt.Sprintf("; the nearest site is %q", name)
		}
	}
	return text
}

// asPrecise leaves out of a passage what a hold's site leaves out.
func asPrecise(passage, site model.Site) model.Site {
	passage.When = site.When
	if site.Nth == 0 {
		passage.Nth = 0
	}
	if site.Ordinal == 0 {
		passage.Ordinal, passage.Time = 0, 0
	}
	if site.Group == "" {
		passage.Group = ""
	}
	return passage
}
