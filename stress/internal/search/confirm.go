package search

import (
	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/stats"
)

// maxRuns is enough to confirm a plan that fails two runs in five.
const maxRuns = 4 * judge.Runs

// confirmNonConvergence confirms a non-convergence failure. It seeks no remedy, since the test's timing is not at fault.
func (in scenarioSearch) confirmNonConvergence(id string) {
	priority := Confirming
	// If another spec has already confirmed this bug, confirm it here only with leftover time.
	if in.search.IsConfirmedElsewhere != nil && in.search.IsConfirmedElsewhere(id) {
		priority = Repeating
	}
	for _, r := range in.failedPlans(id) {
		if in.isRace(id) {
			return
		}
		q, result := confirming(id, r.Plan), yes
		if r.Plan.HasTimed() && r.Purpose != judge.Confirm {
			q.Plan, result = shrinker{in, id, priority, model.ShortIdlePeriod}.shrink(r)
		}
		if result == pending {
			return
		} else if result == no {
			continue
		}
		q.IdlePeriod = model.LongIdlePeriod
		// One run with the long idle period decides whether more runs are worthwhile.
		first, ran := in.schedule(priority, 1, q)
		if !ran {
			return
		}
		if first[0].Failed(id) && (!in.knowsUsualEnd(priority, *r.Failure) || !in.confirm(priority, q)) {
			return
		}
	}
}

// knowsUsualEnd schedules controls with the long idle period, to compare final states fairly, and reports whether they are done.
// Other kinds of non-convergence are likelier after a short idle period, so the usual controls suffice for them.
func (in scenarioSearch) knowsUsualEnd(priority Priority, f model.Failure) bool {
	if f.NonConvergence != model.LastingDifference {
		return true
	}
	_, complete := in.schedule(priority, judge.Runs, judge.Query{Purpose: judge.Control, Trial: model.Trial{Options: model.Options{IdlePeriod: model.LongIdlePeriod}}})
	return complete
}

// measureRate runs controls until the failure has occurred in a control and twice overall, and control plane reuse is ruled out.
func (in scenarioSearch) measureRate(priority Priority, id string) {
	controls := in.evidence.For(judge.Control)
	if in.isFinding(id) {
		return
	}
	if len(controls.Failing(id)) > 0 && len(in.evidence.Showing(id)) > 1 {
		in.tryNewPlanes(min(priority, Proving), controls, id, judge.Query{Purpose: judge.Control})
		in.tryAlone(min(priority, Proving), id)
		return
	}
	// Spend less on controls if only plans have had the failure, since more jitter is likelier to reproduce it.
	spent := 2 * repeatTime
	if len(controls.Failing(id)) > 0 {
		spent = 8 * repeatTime
	}
	in.scheduleControls(Repeating, min(len(controls)+judge.Runs, in.affordable(spent)))
}

// tryAlone runs controls with no parallel trials until one has the failure, or enough have passed to rule it out.
func (in scenarioSearch) tryAlone(priority Priority, id string) {
	beside := in.evidence.For(judge.Control).Where(func(r judge.Record) bool { return r.Beside })
	failed := len(beside.Failing(id))
	if failed == 0 || in.evidence.FailsAlone(id) {
		return
	}
	// Each such run idles the other workers. One under a failing plan can show that the failure needs no other trial.
	if plans := in.failedPlans(id); len(plans) > 0 {
		q := shrinker{scenarioSearch: in, id: id}.trying(plans[0].Plan)
		q.Alone = true
		if _, ran := in.schedule(priority, 1, q); !ran {
			return
		}
	}
	q := judge.Query{Purpose: judge.Control, Trial: model.Trial{Alone: true}}
	results, _ := in.schedule(priority, 0, q)
	if len(results) >= judge.BaselineRuns || in.evidence.FailsAloneUnderAPlan(id) {
		priority = Repeating
	}
	// With five times the average runs per failure, the chance of missing it is 1 in 150.
	if len(results) < max(judge.BaselineRuns, min(5*len(beside)/failed, in.affordable(8*repeatTime))) {
		in.schedule(priority, len(results)+1, q)
	} else if !in.evidence.FailsAloneUnderAPlan(id) && !beside.Failing(id).First().Failure.Late {
		// It passes alone, but a few failures beside other trials are too few to show a collision.
		in.scheduleControls(priority, len(results)+maxRuns)
	}
}

// tryNewPlanes runs q on unused control planes to rule out reuse as the cause, and reports whether it is done.
func (in scenarioSearch) tryNewPlanes(priority Priority, runs judge.Evidence, id string, q judge.Query) bool {
	if judge.IsNotDueToReuse(runs, id) {
		return true
	}
	q.UnusedPlane = true
	results, _ := in.schedule(priority, 1, q)
	if len(results) == 0 {
		return false
	}
	_, complete := in.schedule(priority, judge.NewPlaneRuns, q)
	return complete
}

func confirming(id string, plan model.Plan) judge.Query {
	return judge.Query{Purpose: judge.Confirm, About: id, Trial: model.Trial{Plan: plan}}
}

// confirm runs a plan and as many controls until the counts are conclusive, and reports whether it is done.
func (in scenarioSearch) confirm(priority Priority, q judge.Query) bool {
	id, plan := q.About, q.Plan
	showing, done := in.evidence.Showing(id), in.evidence.For(judge.Confirm).Under(plan)
	counted, awaited := done.Count(func(r judge.Record) bool { return r.UnusedPlane || r.FullTimeout }), false
	// The run with the wait's full timeout and the one on a new control plane take longest, so they start first.
	startFirst := func(special judge.Query) {
		if _, ran := in.schedule(priority, 1, special); !ran {
			counted, awaited = counted+1, true
		}
	}
	failsInFull := in.evidence.FailsWithFullTimeout(id)
	if showing.First().CutShort && !failsInFull {
		full := q
		full.FullTimeout = true
		// If that run has passed, those that were cut short do not count yet.
		if startFirst(full); !awaited {
			counted -= done.Failing(id).Count(func(r judge.Record) bool { return r.CutShort })
		}
	}
	if failsInFull || awaited {
		q.IdleTimeout = in.idleTimeout
	}
	if unused := q; !judge.IsNotDueToReuse(showing, id) {
		unused.UnusedPlane = true
		startFirst(unused)
	}
	c := in.evidence.CountsOf(plan, id)
	for runs := judge.Runs; ; runs += judge.Runs {
		_, ran := in.schedule(priority, runs-counted, q)
		if controlled := in.scheduleControls(priority, runs); !ran || !controlled || awaited {
			return false
		}
		if judge.Significant(c) {
			return in.tryNewPlanes(priority, append(showing, done.Passing()...), id, q)
		}
		// Finish a batch that has started, or its first few passes would end it early.
		if !isPromising(c) && c.Runs <= runs || runs >= maxRuns {
			return true
		}
	}
}

// isPromising reports whether a plan may still fail two runs in five, and twice as often as the controls.
// It allows one failure too few; otherwise a fifth of the plans that fail half their runs would be dropped.
func isPromising(c stats.Counts) bool {
	return 5*(c.Failed+1) >= 2*c.Runs && c.Failed*c.ControlRuns > 2*c.ControlFailed*c.Runs
}
