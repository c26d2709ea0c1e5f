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
	// maxNudges is how many lucky orders are tried for one failure.
	maxNudges = 5
	// firmRounds is how often a plan must fail in a row to be preferred to others that did.
	firmRounds = 5
	// pareRuns is how often a plan must fail without a hold for that hold to go.
	pareRuns = 3
	// nudge is how far a hold puts a passage behind the one that it must follow.
	nudge = 400 * time.Millisecond
)

// recur returns a plan under which the failure has come again, or nil. If its own plan
// passes, the failure also took luck, and one more hold may stand in for that.
func (s *Search) recur(ctx context.Context, plan engine.Plan, failing engine.Trace, f trial.Failure) (engine.Plan, error) {
	t := s.trialOf(plan, f)
	all, err := s.batch(ctx, []trial.Trial{t, t}, func(r result) bool { return r.Failed(f.ID) })
	if err != nil || all[0].Failed(f.ID) {
		return plan, err
	}
	again, err := s.anyFails(ctx, slices.Insert(withOneOf(plan, nudges(failing, all[0].Trace, all[1].Trace)), 0, plan), f)
	if again == nil {
		return nil, err
	}
	return again.Plan, nil
}

// firm returns the finding's plan with the one more hold that makes it fail every time, or nil.
// Shrinking may have dropped that hold from whole after a lucky failure.
func (s *Search) firm(ctx context.Context, f Finding, whole engine.Plan, passing []engine.Trace) (engine.Plan, error) {
	var trials []trial.Trial
	for _, plan := range slices.Concat(withOneOf(f.Plan, whole), withOneOf(f.Plan, nudges(f.Failing.Trace, passing...))) {
		trials = append(trials, s.trialOf(plan, f.Failure))
	}
	// Luck fails any of them at times, so only those that have always failed go on.
	for round := 0; len(trials) > 0; round++ {
		if round == firmRounds || round >= 2 && len(trials) == 1 {
			return trials[0].Plan, nil
		}
		all, err := s.batch(ctx, trials, nil)
		if err != nil {
			return nil, err
		}
		trials = nil
		for _, r := range all {
			if r.Failed(f.Failure.ID) {
				trials = append(trials, r.Trial)
			}
		}
	}
	return nil, nil
}

// pare returns a confirmed race without the holds that lucky passes let stay, if it is
// confirmed without them too.
func (s *Search) pare(ctx context.Context, f Finding) (Finding, error) {
	var trials []trial.Trial
	for i := range f.Plan {
		without := s.trialOf(slices.Concat(f.Plan[:i], f.Plan[i+1:]), f.Failure)
		trials = append(trials, slices.Repeat([]trial.Trial{without}, pareRuns)...)
	}
	all, err := s.batch(ctx, trials, nil)
	if err != nil {
		return f, err
	}
	pared := f
	pared.Plan, pared.Counts = nil, stats.Counts{}
	for i, h := range f.Plan {
		if slices.ContainsFunc(all[i*pareRuns:][:pareRuns], func(r result) bool { return !r.Failed(f.Failure.ID) }) {
			pared.Plan = append(pared.Plan, h)
		}
	}
	if len(pared.Plan) == 0 || len(pared.Plan) == len(f.Plan) {
		return f, nil
	}
	if _, err := s.confirmRound(ctx, &pared); pared.Verdict != Race {
		return f, err
	}
	return pared, nil
}

// withOneOf returns the plan with each of the first few holds that are new to it.
func withOneOf(plan engine.Plan, holds []engine.Hold) (plans []engine.Plan) {
	for _, h := range holds {
		if !slices.ContainsFunc(plan, func(held engine.Hold) bool { return held.Matches(h.Site) }) && len(plans) < maxNudges {
			plans = append(plans, append(slices.Clone(plan), h))
		}
	}
	return plans
}

// nudges returns the holds that put a controller on the side of a test's call where the
// failing trace has it, and no passing one does. The earliest come first.
func nudges(failing engine.Trace, passing ...engine.Trace) (holds []engine.Hold) {
	times := make([]map[engine.Site]time.Duration, len(passing))
	for i, trace := range passing {
		times[i] = map[engine.Site]time.Duration{}
		for _, e := range courseOf(trace).passages {
			times[i][e.Site] = e.At
		}
	}
	// The later of a swapped pair is held. What its actor does next follows from that.
	moved := map[engine.Site]bool{}
	passages := courseOf(failing).passages
	for i, late := range passages {
		who := engine.Site{Actor: late.Actor, Start: late.Start, Resource: late.BaseResource()}
		for j := i - 1; j >= 0 && !moved[who] && late.At-passages[j].At < nearby; j-- {
			early := passages[j]
			if (early.Kind == engine.KindTest) == (late.Kind == engine.KindTest) || !early.IsWrite() && !late.IsWrite() {
				continue
			}
			if gap, ok := lead(times, late.Site, early.Site); ok {
				h := holdsAt(late, false)[0]
				h.For, moved[who] = rounded(gap+nudge), true
				holds = append(holds, h)
			}
		}
	}
	return holds
}

// lead returns by how much a passes before b at most, if it does so narrowly in every trace.
func lead(times []map[engine.Site]time.Duration, a, b engine.Site) (most time.Duration, ok bool) {
	for _, at := range times {
		first, passed := at[a]
		gap := at[b] - first
		if !passed || gap <= 0 || gap > nearby {
			return 0, false
		}
		most = max(most, gap)
	}
	return most, true
}
