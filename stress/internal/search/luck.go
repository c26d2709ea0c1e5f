package search

import (
	"context"
	"slices"
	"time"

	"github.com/unflake/unflake/internal/engine"
	"github.com/unflake/unflake/stress/internal/trial"
)

const (
	// maxNudges is how many lucky orders are tried for one failure.
	maxNudges = 4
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
	plans := []engine.Plan{plan}
	for _, h := range nudges(failing, all[0].Trace, all[1].Trace) {
		if !slices.ContainsFunc(plan, func(held engine.Hold) bool { return held.Matches(h.Site) }) && len(plans) <= maxNudges {
			plans = append(plans, append(slices.Clone(plan), h))
		}
	}
	again, err := s.anyFails(ctx, plans, f)
	if again == nil {
		return nil, err
	}
	return again.Plan, nil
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
