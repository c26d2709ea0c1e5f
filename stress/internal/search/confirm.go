package search

import (
	"context"
	"slices"
	"time"

	"github.com/unflake/unflake/internal/engine"
	"github.com/unflake/unflake/stress/internal/stats"
	"github.com/unflake/unflake/stress/internal/trial"
)

const (
	// Five failures against five passing controls is the least that is significant.
	confirmRuns   = 5
	confirmRounds = 4
	significant   = 0.005
	// A failure that also comes with no hold is tested many times over, so it needs more.
	significantIfFlaky = 0.0002
	// headroom is how far above its margin a saved plan holds.
	headroom = 2
	// sturdy is a hold that outlasts the jitter of a busy machine.
	sturdy = 2 * time.Second
)

// pursue shrinks and confirms a failure under a plan, and reports whether that settles it.
func (s *Search) pursue(ctx context.Context, seen result) (settled bool, err error) {
	f := Finding{Failure: *seen.Failure, Failing: seen.Outcome, TrialsToFirstFailure: seen.index}
	if f.Plan, err = s.shrink(ctx, seen.Plan, seen.Trace, f.Failure); err != nil || f.Plan == nil {
		return false, err
	}
	if seen.Shared {
		if leans, err := s.leans(ctx, f.Plan, f.Failure); leans || err != nil {
			return leans, err
		}
	}
	plans, err := s.lengths(ctx, f.Plan, f.Failure)
	if err != nil {
		return false, err
	}
	for _, plan := range plans {
		f.Plan = plan
		if err := s.confirmFirmly(ctx, &f, seen.Plan); err != nil {
			return false, err
		}
		if f.Verdict == Race {
			// A plan that had to grow, or stayed long, was shrunk while it failed only at times.
			if len(f.Plan) > min(len(plan), 2) {
				s.report(f)
				if f, err = s.pare(ctx, f); err != nil {
					return true, err
				}
			}
			return true, s.settle(ctx, f)
		}
		if f.ControlFailed > 0 {
			break
		}
	}
	return false, nil
}

// lengths returns the plans to confirm, the likeliest first. A fresh process is slower, which
// can hide a hold that was long enough in a warm one; a longer hold may use up a timeout.
func (s *Search) lengths(ctx context.Context, plan engine.Plan, f trial.Failure) ([]engine.Plan, error) {
	length := Longest(plan)
	if length == 0 {
		return []engine.Plan{plan}, nil
	}
	if length < sturdy {
		longer := Scale(plan, max(headroom*length, sturdy))
		if again, err := s.anyFails(ctx, []engine.Plan{longer}, f); again != nil || err != nil {
			return []engine.Plan{longer, plan}, err
		}
	}
	return []engine.Plan{plan, Scale(plan, length*3/2)}, nil
}

// settle reports a race, measures it, and keeps its sites out of later probes, where they
// would only bring the same failure again.
func (s *Search) settle(ctx context.Context, f Finding) (err error) {
	s.eachTarget(f.Plan, func(t *target, _ int) { t.culprit = true })
	s.report(f)
	if f.Margin, err = s.Margin(ctx, f.Plan, f.Failure); err != nil {
		return err
	}
	s.report(f)

	if length := Longest(f.Plan); length > 0 && (length < headroom*f.Margin || f.Failed < f.Runs) {
		safer := f
		safer.Plan, safer.Counts = Scale(f.Plan, max(headroom*f.Margin, length*3/2)), stats.Counts{}
		if _, err := s.confirmRound(ctx, &safer); err != nil {
			return err
		}
		if safer.Verdict == Race {
			s.report(safer)
		}
	}
	return nil
}

// confirmFirmly confirms a shrunk plan. If that fails only at times, it leaves something to
// luck, and a firmer one takes its place. whole is the plan before it was shrunk.
func (s *Search) confirmFirmly(ctx context.Context, f *Finding, whole engine.Plan) error {
	f.Counts = stats.Counts{}
	passing, err := s.confirmRound(ctx, f)
	if err == nil && f.Failed > 0 && f.ControlFailed == 0 && len(passing) > 0 {
		firmer := *f
		firmer.Counts = stats.Counts{}
		if firmer.Plan, err = s.firm(ctx, *f, whole, passing); firmer.Plan != nil {
			if _, err = s.confirmRound(ctx, &firmer); firmer.Failed > f.Failed {
				*f = firmer
			}
		}
	}
	if err != nil {
		return err
	}
	return s.confirm(ctx, f)
}

// confirm adds rounds until the counts say whether it is a race, or that those left will not.
func (s *Search) confirm(ctx context.Context, f *Finding) error {
	for f.Verdict != Race && f.Runs < confirmRounds*confirmRuns && f.Failed-f.ControlFailed >= 2*f.Runs/confirmRuns {
		if _, err := s.confirmRound(ctx, f); err != nil {
			return err
		}
	}
	return nil
}

// confirmRound runs the plan in fresh processes with controls in between, and judges the
// counts so far. It returns the traces that passed under the plan.
func (s *Search) confirmRound(ctx context.Context, f *Finding) (passing []engine.Trace, err error) {
	held, control := s.trialOf(f.Plan, f.Failure), s.trialOf(nil, f.Failure)
	held.Fresh = true
	var trials []trial.Trial
	for i := range confirmRuns {
		trials = append(trials, held, control)
		// Two fresh controls show that it is not the fresh process that fails the spec.
		trials[len(trials)-1].Fresh = control.Fresh || i%2 == 1
	}
	all, err := s.batch(ctx, trials, nil)
	for _, r := range all {
		if f.count(r); len(r.Plan) > 0 && r.Passed() {
			passing = append(passing, r.Trace)
		}
	}
	level := significant
	if f.ControlFailed > 0 || s.findings[f.Failure.ID].Verdict == Flaky {
		level = significantIfFlaky
	}
	if f.Verdict = Unconfirmed; err == nil && f.Fisher() < level {
		f.Verdict = Race
	}
	return passing, err
}

func (f *Finding) count(r result) {
	failed := r.Failed(f.Failure.ID)
	if len(r.Plan) == 0 {
		f.ControlRuns++
		if failed {
			f.ControlFailed++
		} else if r.Passed() && (r.Outcome.Fresh || !f.Passing.Fresh) {
			// A warm trace has events of leftovers, which the failing one would seem to lack.
			f.Passing = r.Outcome
		}
		return
	}
	f.Runs++
	if failed {
		f.Failed++
		f.Failure, f.Failing = *r.Failure, r.Outcome
	}
}

// Longest is the length of the longest hold.
func Longest(plan engine.Plan) (length time.Duration) {
	for _, h := range plan {
		length = max(length, time.Duration(h.For))
	}
	return length
}

// Scale returns the plan with its longest hold at length, and the others in proportion.
func Scale(plan engine.Plan, length time.Duration) engine.Plan {
	scaled := slices.Clone(plan)
	for i, h := range plan {
		if h.For > 0 {
			d := time.Duration(float64(h.For) * float64(length) / float64(Longest(plan)))
			scaled[i].For = engine.Length(max(d.Round(time.Millisecond), time.Millisecond))
		}
	}
	return scaled
}
