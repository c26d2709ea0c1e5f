package search

import (
	"slices"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/stats"
)

// maxRuns can confirm a plan that fails two times in five.
const maxRuns = 4 * judge.Runs

// confirmNonConvergence needs no remedy, since no timing of the test's is to blame.
func (in scenarioSearch) confirmNonConvergence(id string) {
	priority := Confirming
	// A bug that shows in many specs is confirmed in the others with the time that is left.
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
		// One run with a long rest decides whether the others are worth their time.
		first, ran := in.schedule(priority, 1, q)
		if !ran {
			return
		}
		if first[0].Failed(id) && (!in.knowsUsualEnd(priority, *r.Failure) || !in.confirm(priority, q)) {
			return
		}
	}
}

// knowsUsualEnd gives the controls as long a rest as the runs that they are to differ from. The other
// failures at rest are likelier after a short one, so for those the usual controls do.
func (in scenarioSearch) knowsUsualEnd(priority Priority, f model.Failure) bool {
	if f.NonConvergence != model.LastingDifference {
		return true
	}
	_, complete := in.schedule(priority, judge.Runs, judge.Query{Purpose: judge.Control, Trial: model.Trial{Options: model.Options{IdlePeriod: model.LongIdlePeriod}}})
	return complete
}

// measureRate runs controls until a failure has shown in one, twice in all, and not for lending's sake.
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
	// Where only plans have had the failure, more jitter is likelier to show it again.
	spent := 2 * repeatTime
	if len(controls.Failing(id)) > 0 {
		spent = 8 * repeatTime
	}
	in.scheduleControls(Repeating, min(len(controls)+judge.Runs, in.affordable(spent)))
}

// tryAlone runs controls with no other trial beside them, one after another, until one has the failure or should have.
func (in scenarioSearch) tryAlone(priority Priority, id string) {
	beside := in.evidence.For(judge.Control).Where(func(r judge.Record) bool { return r.Beside })
	failed := len(beside.Failing(id))
	if failed == 0 || in.evidence.FailsAlone(id) {
		return
	}
	q := judge.Query{Purpose: judge.Control, Trial: model.Trial{Alone: true}}
	results, _ := in.schedule(priority, 0, q)
	if len(results) >= judge.BaselineRuns {
		priority = Repeating
	}
	// After five times the runs that one failure took, a miss has a chance of 1 in 150.
	if len(results) < max(judge.BaselineRuns, min(5*len(beside)/failed, in.affordable(8*repeatTime))) {
		in.schedule(priority, len(results)+1, q)
	}
}

// tryNewPlanes runs a question on unused planes until lending is ruled out, and reports whether that is done.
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

// confirm runs a plan and as many controls until the counts are clear, and reports whether they are.
func (in scenarioSearch) confirm(priority Priority, q judge.Query) bool {
	id, plan := q.About, q.Plan
	showing, done := in.evidence.Showing(id), in.evidence.For(judge.Confirm).Under(plan)
	// Once one run has sat out the wait in vain, the others need not.
	if slices.ContainsFunc(showing, func(r judge.Record) bool { return !r.CutShort && r.Purpose == judge.Confirm }) {
		q.IdleTimeout = in.idleTimeout
	}
	decided := true
	onUnused := done.Count(func(r judge.Record) bool { return r.UnusedPlane })
	if onUnused == 0 && !judge.IsNotDueToReuse(showing, id) {
		// A new plane takes longest, so it goes first, and is one of the runs.
		unused := q
		unused.UnusedPlane = true
		in.schedule(priority, 1, unused)
		onUnused, decided = 1, false
	}
	// The first run may have to sit a wait out, and is left to do so for the others.
	if len(done) == 0 && showing.First().CutShort {
		in.schedule(priority, 1, q)
		in.scheduleControls(priority, judge.Runs)
		return false
	}
	c := in.evidence.CountsOf(plan, id)
	for runs := judge.Runs; ; runs += judge.Runs {
		_, ran := in.schedule(priority, runs-onUnused, q)
		if controlled := in.scheduleControls(priority, runs); !ran || !controlled || !decided {
			return false
		}
		if judge.Significant(c) {
			return in.tryNewPlanes(priority, append(showing, done.Passing()...), id, q)
		}
		// Runs that have begun to come in are all waited for, or the first few passes would end them.
		if !isPromising(c) && c.Runs <= runs || runs >= maxRuns {
			return true
		}
	}
}

// isPromising reports whether a plan may yet fail two times in five, and twice as often as the controls.
// It is allowed one failure too few, or one in five of the plans that fail half of their runs would be lost.
func isPromising(c stats.Counts) bool {
	return 5*(c.Failed+1) >= 2*c.Runs && c.Failed*c.ControlRuns > 2*c.ControlFailed*c.Runs
}
