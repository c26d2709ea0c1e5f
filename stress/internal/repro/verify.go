package repro

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"github.com/unflake/unflake/internal/planfile"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/stats"
	"github.com/unflake/unflake/stress/internal/runner"
	"github.com/unflake/unflake/stress/internal/search"
)

// Comparison says what verify compares the working tree with.
type Comparison struct {
	Base, Prepare string
	// NewAssertion accepts a spec whose assertions or writes have changed.
	NewAssertion bool
}

// Verify reports whether the working tree fixes the failure that a plan causes in the base revision. An error means
// that the result is inconclusive.
func Verify(ctx context.Context, o Options, c Comparison) (fixed bool, err error) {
	o.comparing = true
	s, plan, err := openPlan(o)
	if err != nil {
		return false, err
	}
	defer s.close()
	base, work, err := s.buildBoth(ctx, plan, c)
	if err != nil {
		return false, err
	}
	objection, err := s.verify(ctx, base, work, c.NewAssertion)
	switch {
	case err != nil:
		return false, fmt.Errorf("could not tell: %w", err)
	case objection == nil:
		s.say("fixed: no failure in %d runs under the plan, and every other check passed; "+
			"with 95 %% confidence the plan's failure rate is now below %.0f %%, which a larger --count lowers", s.Count, math.Ceil(100*stats.Bound(s.Count)))
		return true, nil
	case objection.Certain:
		s.say("not fixed: %s", spoken(objection))
		return false, nil
	}
	return false, errors.New("could not tell: " + spoken(objection))
}

func (s *session) buildBoth(ctx context.Context, plan planfile.File, c Comparison) (base, work *subject, err error) {
	revision, err := build.ReadBase(ctx, s.Dir, c.Base, c.Prepare, s.Plan)
	if err != nil {
		return nil, nil, err
	}
	if work, err = s.subject(ctx, plan, marked(nil)); err != nil {
		return nil, nil, err
	}
	base = &subject{plan: plan}
	if base.Suite, err = revision.Build(ctx, work.Suite, marked(nil), s.Log); err == nil {
		base.Spec, err = s.pool.Find(ctx, base.Suite, plan.Spec)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("the base: %w\n(if it needs files that git ignores, make them with --prepare)", err)
	}
	return base, work, nil
}

func (s *session) verify(ctx context.Context, base, work *subject, meant bool) (*judge.Objection, error) {
	c := newChange(base, work, s.Count)
	if err := s.runBoth(ctx, c); err != nil {
		return nil, err
	}
	c.meant, c.search = meant, search.Config{Ignore: c.IsAnother, Phases: search.Full().Without(search.PhaseRemedy)}
	if err := s.accept(ctx, []*change{c}); err != nil {
		return nil, err
	}
	if c.objection != nil && c.objection == c.difference && (!c.difference.Certain || c.weaker) {
		c.objection.Why += "\nif that is intended, add --new-assertion"
	}
	if c.objection != nil {
		return c.objection, nil
	}
	s.say("a new hunt    the failure is in none of %d trials", len(c.After))
	for _, other := range judge.Judge(c.After).Findings {
		if other.Verdict == judge.Slow {
			continue
		}
		s.say("              another failure showed, which a hunt can follow up: %s %s", filepath.Base(other.Failure.Line()), other.Failure.Says)
	}
	return nil, nil
}

// runBoth runs the controls of both versions, and then the plan on both, interleaved.
func (s *session) runBoth(ctx context.Context, c *change) error {
	runs := slices.Concat(c.singleRuns(true), c.base.firstControls(), slices.Repeat([]run{c.base.under(c.Plan), c.work.under(c.Plan)}, c.runs))
	if err := s.runAll(ctx, runs); errors.Is(err, runner.ErrSuite) {
		return fmt.Errorf("%w\n(if the base needs files that git ignores, make them with --prepare)", err)
	} else if err != nil {
		return err
	}
	before, after := c.base.tally(), c.work.tally()
	s.say("base          %d of %d runs fail in the recorded way%s", len(before.Same), s.Count, oddities(before))
	s.say("working tree  %d of %d runs fail in the recorded way%s", len(after.Same), s.Count, oddities(after))
	if len(before.Same) == 0 {
		return errors.New("the base does not fail in the recorded way")
	}
	c.Recorded, c.Before = *before.Same[0].Failure, stats.Counts{Failed: len(before.Same), Runs: s.Count}
	return nil
}
