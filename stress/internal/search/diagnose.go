package search

import (
	"slices"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

// resyncRuns makes it a chance of 1 in 1,000 that every run misses the race, for a plan that misses one in ten.
const resyncRuns = 3

// diagnose tests whether a controller is to blame for a race with no remedy, and what would repair the controller.
// drainAt is the step at which draining rescues the spec, if any.
func (x remedySearch) diagnose(drainAt model.Step) (done bool) {
	if x.requeueRescues(drainAt) == pending {
		return false
	}
	f := x.evidence.Finding(x.id)
	if f.Blame != judge.BlameController {
		return true
	}
	var repairs []model.Hold
	stale := causal.StaleReads(x.failing.Trace, x.failing.Failure.At)
	for _, missedChange := range stale[:min(len(stale), maxTries)] {
		repairs = append(repairs, x.forcing().Live(missedChange.Read))
	}
	if f.MissedWakeUp && f.MissedChange.Read.Type != "" {
		repairs = append(repairs, x.forcing().Watch(f.MissedChange.Read))
	}
	done = true
	for _, repair := range repairs {
		done = x.tryRepair(repair) && done
	}
	return done
}

// requeueRescues answers yes if the spec passes once every object is reconciled again.
func (x remedySearch) requeueRescues(drainAt model.Step) answer {
	q, possible := x.resync(nil)
	if !possible {
		return no
	}
	q.Remedy = model.Remedy{{At: drainAt}}
	if rescued := x.tryResync(q); rescued != no {
		return rescued
	}
	if _, ran := x.schedule(Proving, judge.DiagnosisRuns, q); !ran {
		return pending
	}
	return no
}

// tryResync answers yes if the resync in q rescues the spec. A run that passes without the resync's help shows
// nothing, since on a busy machine a plan can miss its race, so it is repeated.
func (x remedySearch) tryResync(q judge.Query) answer {
	for _, runs := range []int{1, resyncRuns} {
		results, ran := x.schedule(Proving, runs, q)
		switch {
		case slices.ContainsFunc(results, func(r judge.Record) bool { return r.RescuedByResync(x.failing) }):
			return yes
		case slices.ContainsFunc(results, func(r judge.Record) bool { return !r.Rescues(x.failing) }):
			return no
		case !ran:
			return pending
		}
	}
	return no
}

// tryRepair runs the plan with a change to a controller until it fails or the counts are conclusive.
// It reports whether it is done.
func (x remedySearch) tryRepair(repair model.Hold) (done bool) {
	q := judge.Query{Purpose: judge.Repair, About: x.id, Trial: x.exploratory(append(slices.Clone(x.base), repair))}
	q.LastStep = x.failed
	for runs := 1; runs <= maxRuns && !x.evidence.Repairs(q.Plan, x.failing); runs += judge.RepairRuns - 1 {
		results, ran := x.schedule(Proving, runs, q)
		if slices.ContainsFunc(results, func(r judge.Record) bool { return !r.Rescues(x.failing) || !r.Fired[len(x.base)] }) {
			return true
		} else if !ran {
			return false
		}
	}
	return true
}

// resync returns a query that requeues every object where the spec would fail: during the failing
// wait, or else before the read that feeds the assertion.
func (x remedySearch) resync(earlierEdits model.Plan) (q judge.Query, possible bool) {
	at := len(x.steps) - 1
	hold := x.stepHold(x.steps[at].Step, model.StateResynced)
	if !x.steps[at].Waits {
		at = max(x.steps.Last(causal.StepSummary.Wrote)+1, x.steps.Last(func(c causal.StepSummary) bool { return c.Calls > 0 }))
		if at == len(x.steps) {
			return q, false // the failing step is a write, so there is no stale state to correct
		}
		hold = x.stepHold(x.steps[at].Step, model.StateResynced)
		hold.When = model.Before
	}
	q = judge.Query{Purpose: judge.Diagnose, About: x.id, Trial: x.exploratory(slices.Concat(x.base, earlierEdits, model.Plan{hold}))}
	q.LastStep = x.failed
	return q, true
}
