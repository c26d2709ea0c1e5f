package search

import (
	"slices"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
)

// maxPlans limits the failing plans followed up per failure, since each one risks a false positive.
// maxPlansIfEndless is the limit in a hunt with a time budget, if no control has the failure.
const maxPlans, maxPlansIfEndless = 3, 8

// followUp schedules the next trials for a failure, working toward its shortest plan, verdict, remedy and margin.
func (in scenarioSearch) followUp(id string) {
	showing := in.evidence.Showing(id)
	failure, unheld := *showing.First().Failure, len(showing.For(judge.Control))
	switch ignore := in.search.Ignore; {
	case failure.Late && unheld > 0:
		// Load from parallel trials may have caused the timeout.
		if in.tryAlone(Proving, id); in.evidence.FailsAlone(id) {
			in.measureRate(Confirming, id)
		}
		return
	case ignore != nil && ignore(failure):
		return
	case failure.NonConvergence != "":
		in.confirmNonConvergence(id)
		return
	case unheld > 0 && in.role != judge.Shortcut:
		in.scheduleControls(Confirming, judge.BaselineRuns)
		// If the failure recurs without holds, reach its verdict before seeking a remedy.
		if unheld > 1 || in.reference().Seq == 0 {
			in.measureRate(Confirming, id)
		}
	}
	if in.reference().Seq == 0 || !in.measureTimeouts(showing) {
		return
	}
	// A plan needs dozens of runs to stand out from controls that mostly fail, while a remedy needs few.
	if in.search.has(PhaseRemedy) && in.failsMostControls(id) && !in.findRemedy(id) {
		return
	}
	reproduced := in.reproduce(id)
	if !reproduced && !in.hasShortPlan(id) || !in.search.has(PhaseShrink) && in.isRace(id) {
		return
	}
	if in.search.has(PhaseRemedy) && !in.findRemedy(id) || !reproduced {
		return
	}
	switch f := in.evidence.Finding(id); {
	case f.Verdict == judge.Slow:
		// A shorter delay may fail the spec without using up a timeout.
		in.measureMargin(Proving, f)
	case f.Verdict != judge.Race:
		// No plan reproduces the failure, so it may occur without holds.
		in.measureRate(Repeating, id)
	case in.search.has(PhaseMargin):
		in.measureMargin(Measuring, f)
	}
}

func (in scenarioSearch) failsMostControls(id string) bool {
	c := in.evidence.CountsOf(nil, id)
	return c.Runs >= judge.BaselineRuns && 2*c.Failed > c.Runs
}

// hasShortPlan reports whether the best plan is unlikely to be replaced, so that the search for a remedy need not wait.
func (in scenarioSearch) hasShortPlan(id string) bool {
	best, significant := in.evidence.BestPlan(id)
	return significant && len(best.Plan) <= maxUntimed && len(in.passesUnder(best.Plan)) == 0
}

func (in scenarioSearch) isRace(id string) bool { return in.evidence.VerdictOf(id) == judge.Race }

// measureTimeouts measures the timeout of each wait that holds may have used up, and reports whether it is done.
// From the wait's step on, it holds everything that the test could be waiting for, for much longer than the wait took.
func (in scenarioSearch) measureTimeouts(failing judge.Evidence) (done bool) {
	undecided := failing.Where(func(r judge.Record) bool { return in.evidence.ReasonOf(r) == judge.Undecided }).First()
	if undecided.Seq == 0 {
		return true
	}
	w := undecided.ShortenedWait
	plan := slices.DeleteFunc(slices.Clone(undecided.Plan), func(h model.Hold) bool { return h.Kind == model.KindTest || h.Kind == model.KindStep })
	for _, kind := range []model.Kind{model.KindWatch, model.KindHandler, model.KindReconcile, model.KindRequest} {
		plan = append(plan, model.Hold{Point: model.Point{Kind: kind}.At(model.Before), From: w.Step, For: model.Length(w.Length*5/2 + time.Second)})
	}
	in.schedule(Confirming, 1, judge.Query{Purpose: judge.Timeout, About: undecided.Failure.ID, Trial: model.Trial{Plan: plan}})
	return false
}

// reproduce looks for the shortest plan that causes a failure reliably.
// It reports whether it is done, at least until another plan fails.
func (in scenarioSearch) reproduce(id string) (done bool) {
	x := shrinker{scenarioSearch: in, id: id, priority: Confirming}
	if in.isRace(id) {
		if x.priority = Proving; !in.search.has(PhaseShrink) {
			return true
		}
	}
	starts := in.starts(id)
	plans := make([]model.Plan, len(starts))
	for i, start := range starts {
		if x.isReliable() {
			break
		}
		result := yes
		if plans[i] = start.Plan; start.Plan.HasTimed() && start.Purpose != judge.Confirm {
			plans[i], result = x.shrink(start)
		}
		worthIt := result == yes && in.isWorthConfirming(plans[i])
		if result == pending || worthIt && !in.confirm(x.priority, confirming(id, plans[i])) {
			return false
		}
	}
	x.priority = Proving
	return (x.isReliable() || x.pursue(starts, plans)) && x.shrinkBest()
}

// isWorthConfirming is false for a plan that often passes. That needs many runs, so other plans and stronger variants go first.
func (in scenarioSearch) isWorthConfirming(plan model.Plan) bool {
	return len(plan) > 0 && len(in.passesUnder(plan)) <= 1
}

// isReliable reports whether the best plan has failed in all of enough runs. It needs sureRuns if another plan has passed.
func (x shrinker) isReliable() bool {
	best, significant := x.evidence.BestPlan(x.id)
	runs := x.evidence.For(judge.Confirm).Where(func(r judge.Record) bool { return r.About == x.id && r.Remedy == nil })
	chosen := len(runs.Passing()) > 0 && len(runs.Under(best.Plan)) < sureRuns
	return significant && len(x.passesUnder(best.Plan)) == 0 && !chosen
}

// pursue tries to make unreliable plans reliable, and otherwise confirms them as they are. It reports whether it is done.
func (x shrinker) pursue(starts judge.Evidence, plans []model.Plan) (done bool) {
	if best, significant := x.evidence.BestPlan(x.id); significant && len(x.passesUnder(best.Plan)) == 0 {
		sure := confirming(x.id, best.Plan)
		sure.IdleTimeout = x.idleTimeout
		_, done = x.schedule(x.priority, sureRuns, sure)
		return done
	}
	// The verdict does not wait for a stronger plan, but its trials come second.
	done = !slices.ContainsFunc(plans, func(plan model.Plan) bool {
		return len(plan) > 0 && !x.isRace(x.id) && !x.confirm(Measuring, confirming(x.id, plan))
	})
	for i, start := range starts {
		// A failure that also occurs without holds may not depend on any order, so try only the first plan.
		if i > 0 && len(x.evidence.For(judge.Control).Failing(x.id)) > 0 {
			break
		}
		if result := x.firstReliable(x.strongerThan(start, plans[i])); result != no {
			return result == yes
		}
	}
	return done
}

// shrinkBest removes unneeded holds from the best confirmed plan, and reports whether it is done.
func (x shrinker) shrinkBest() (done bool) {
	best, significant := x.evidence.BestPlan(x.id)
	switch {
	case !significant || len(x.passesUnder(best.Plan)) > 0:
		return true
	case len(best.Plan) == 1:
		// A delay of about a second always crosses a second boundary, which may be the real cause.
		return best.Plan.LongestDelay() <= time.Second/2 || x.firstReliable(acrossASecond(best)) != pending
	}
	shorter, result := x.shrink(best)
	if result != yes || len(shorter) == len(best.Plan) || len(x.passesUnder(shorter)) > 0 {
		return result != pending
	}
	return x.confirm(x.priority, confirming(x.id, shorter))
}

// starts returns one run for each of the first plans that had the failure and were not derived while following it up.
// Plans that need no shrinking come first, and a control comes last.
func (in scenarioSearch) starts(id string) judge.Evidence {
	seemedSlow := in.evidence.IsSlow(in.evidence.Showing(id).First())
	runs := in.evidence.Own(id).Where(func(r judge.Record) bool {
		first := in.evidence.Under(r.Plan).First()
		derived := first.About == id && first.Purpose != judge.Confirm && (first.Purpose != judge.Margin || !seemedSlow)
		return !derived && r.Remedy == nil && r.Trace != nil
	}).Distinct()
	cost := func(r judge.Record) int {
		return slices.Index([]bool{len(r.Plan) > 0 && !r.Plan.HasTimed(), len(r.Plan) > 0, true}, true)
	}
	slices.SortStableFunc(runs, func(a, b judge.Record) int { return cost(a) - cost(b) })
	if in.search.has(PhaseRound3) && len(runs.For(judge.Control)) == 0 && !in.isRace(id) {
		return runs[:min(len(runs), maxPlansIfEndless)]
	}
	return runs[:min(len(runs), maxPlans)]
}

// failedPlans is like starts, but omits the control.
func (in scenarioSearch) failedPlans(id string) judge.Evidence {
	return in.starts(id).Where(func(r judge.Record) bool { return len(r.Plan) > 0 })
}

// passesUnder returns the plan's confirming runs that passed.
func (in scenarioSearch) passesUnder(plan model.Plan) judge.Evidence {
	return in.evidence.For(judge.Confirm).Under(plan).Passing()
}
