// Package repro reruns a saved plan, to reproduce its failure or to check that a change fixes it.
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
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/internal/planfile"
	"github.com/unflake/unflake/internal/progress"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/build/gocmd"
	"github.com/unflake/unflake/stress/internal/gosrc"
	"github.com/unflake/unflake/stress/internal/gosrc/checkout"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/report"
	"github.com/unflake/unflake/stress/internal/runner"
	"github.com/unflake/unflake/stress/internal/runner/scratch"
	"github.com/unflake/unflake/stress/internal/runner/secrets"
	"github.com/unflake/unflake/stress/internal/search"
	"github.com/unflake/unflake/stress/internal/search/schedule"
)

// Options is what replay, verify and fix share.
type Options struct {
	Dir, Plan      string
	Count, Workers int
	// Flags are added to the plan's own.
	Flags    []string
	Out, Log io.Writer

	// comparing is set if two versions of a spec are to be compared.
	comparing bool
}

// session is one command with its workers.
type session struct {
	Options
	tmp  *scratch.Dir
	pool *runner.Pool
}

func open(o Options, leaks bool) (s *session, err error) {
	s = &session{Options: o}
	if s.tmp, err = scratch.New(); err != nil {
		return nil, err
	}
	if s.pool, err = runner.NewPool(runner.Options{Scratch: s.tmp.Path, Workers: o.Workers, Leaks: leaks, Writes: o.comparing, Log: o.Log}); err != nil {
		s.tmp.Remove()
	}
	return s, err
}

// openPlan opens a session for the one plan of its options.
func openPlan(o Options) (*session, planfile.File, error) {
	plan, err := readPlan(o.Plan, o.Flags)
	if err != nil {
		return nil, plan, err
	}
	s, err := open(o, plan.Leaks)
	return s, plan, err
}

func readPlan(path string, userFlags []string) (planfile.File, error) {
	plan, err := planfile.Read(path)
	if err != nil {
		return plan, err
	}
	if plan.Package == "" || plan.Spec == "" {
		return plan, fmt.Errorf(`%s: needs both "package" and "spec"`, path)
	}
	if err := checkFlags(plan.Flags, userFlags); err != nil {
		return plan, fmt.Errorf("%s: %w", path, err)
	}
	return plan, nil
}

func (s *session) close() {
	s.pool.Close()
	s.tmp.Remove()
}

func (s *session) say(format string, args ...any) {
	_, _ = fmt.Fprintf(s.Out, format+"\n", args...) // the exit code also reports the result
}

// home is the folder to build the plan's package in.
func (s *session) home(plan planfile.File) string {
	dir := filepath.Join(checkout.Top(s.Dir), plan.Module)
	if _, err := os.Stat(filepath.Join(dir, "go.mod")); err != nil {
		return s.Dir
	}
	return dir
}

// build builds a plan's package in the working tree.
func (s *session) build(ctx context.Context, plan planfile.File, v build.Variant) (*build.Suite, error) {
	flags, err := gocmd.ParseFlags(slices.Concat(plan.Flags, s.Flags))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Plan, err)
	}
	if len(s.Flags) == 0 && slices.ContainsFunc(plan.Flags, func(flag string) bool { return strings.Contains(flag, secrets.Blot) }) {
		_, _ = fmt.Fprintf(s.Log, "the plan's flags have %s in place of a value; if the suite needs that, repeat the flag after --\n", secrets.Blot)
	}
	suite, err := build.One(ctx, build.Options{
		Dir: s.home(plan), Patterns: []string{plan.Package}, Flags: flags, Env: os.Environ(), Scratch: s.tmp.Path, Variant: v, Log: s.Log,
	})
	if err != nil {
		return nil, err
	}
	return suite, s.pool.Provide(ctx, suite)
}

// marked returns a build variant with the patched files, in which each statement counts how often it runs.
func marked(patched map[string][]byte) build.Variant {
	return build.Variant{Patched: patched, Marks: (*gosrc.File).ReachMarks}
}

// subject is a plan's spec in one build, with the evidence on it.
type subject struct {
	schedule.Target
	plan planfile.File
}

func (s *session) subject(ctx context.Context, plan planfile.File, v build.Variant) (*subject, error) {
	suite, err := s.build(ctx, plan, v)
	if err != nil {
		return nil, err
	}
	spec, err := s.pool.Find(ctx, suite, plan.Spec)
	return &subject{schedule.Target{Suite: suite, Spec: spec}, plan}, err
}

// key identifies a subject within one build.
func (s *subject) key() string { return s.Spec.Name + judge.ScenarioKey(s.plan.Scenario()) }

// run is one trial of a subject.
type run struct {
	*subject
	judge.Query
}

// under returns a run of the subject with the given holds.
func (s *subject) under(holds model.Plan) run {
	trial := model.Trial{Plan: holds, Scenario: s.plan.Scenario(), Options: model.Options{IdlePeriod: s.plan.IdlePeriod()}}
	return run{s, judge.Query{Purpose: judge.Confirm, About: s.plan.Failure.ID, Trial: trial}}
}

// control returns a run with no hold. With alone set, no other trial runs meanwhile, so load cannot explain a timeout.
func (s *subject) control(alone bool) run {
	return run{s, judge.Query{Purpose: judge.Control, Trial: model.Trial{Scenario: s.plan.ControlScenario(), Alone: alone, Options: model.Options{IdlePeriod: s.plan.IdlePeriod()}}}}
}

func (r run) job() runner.Job { return runner.Job{Spec: r.Spec, Trial: r.Trial} }

// runAll starts the runs in order, so that two subjects take turns, and adds each to its subject's evidence.
func (s *session) runAll(ctx context.Context, runs []run) error {
	if len(runs) == 0 {
		return nil
	}
	defer progress.Tell(s.Log, "running "+report.Count(len(runs), "trial"))()
	outcomes := make([]model.Outcome, len(runs))
	group, running := errgroup.WithContext(ctx)
	for i, r := range runs {
		slot, err := s.pool.Acquire(running)
		if err != nil {
			break
		}
		group.Go(func() error {
			ran, err := slot.Run(running, r.Suite, r.job())
			if err == nil {
				outcomes[i] = ran[0]
			}
			return err
		})
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return err
	}
	for i, r := range runs {
		r.Evidence = r.Evidence.Add(r.Query, outcomes[i])
		r.Latest = outcomes[i]
	}
	return nil
}

// prepareSearch gives the subject a search that continues from its evidence.
func (s *subject) prepareSearch(cfg search.Config) {
	cfg.Own, cfg.Faults, cfg.Converge = s.plan.Scenario(), s.plan.Holds.HasFault(), s.plan.Converge
	s.Search = search.New(cfg)
}

// search runs the subjects' searches until none has more to try, or until enough returns true.
func (s *session) search(ctx context.Context, subjects []*subject, enough func() bool) error {
	var targets []*schedule.Target
	for _, subject := range subjects {
		targets = append(targets, &subject.Target)
	}
	defer progress.Tell(s.Log, "hunting "+report.Count(len(subjects), "spec"))()
	errEnough := errors.New("enough")
	err := schedule.Run(ctx, s.pool, targets, schedule.Listener{Changed: func(t *schedule.Target) error {
		if t.Err == nil && enough() {
			return errEnough
		}
		return t.Err
	}})
	if errors.Is(err, errEnough) {
		return nil
	}
	return cmp.Or(err, ctx.Err())
}
