package search

import (
	"slices"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
)

// maxPlans is how many failing plans are followed up for one failure, and maxPlansIfEndless how many with a budget, if
// no control has it. Each is a chance to be fooled.
const maxPlans, maxPlansIfEndless = 3, 8

// followUp takes a failure as far as it goes: to its shortest plan, a verdict, a remedy and a margin.
func (in scenarioSearch) followUp(id string) {
	showing := in.evidence.Showing(id)
	failure, unheld := *showing.First().Failure, len(showing.For(judge.Control))
	switch ignore := in.search.Ignore; {
	case failure.Late && unheld > 0:
		// Beside other trials, our own load may be to blame.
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
		// A failure that comes again and again by itself gets its verdict before its remedy.
		if unheld > 1 || in.reference().Seq == 0 {
			in.measureRate(Confirming, id)
		}
	}
	if in.reference().Seq == 0 || !in.measureTimeouts(showing) || !in.reproduce(id) {
		return
	}
	if !in.search.has(PhaseShrink) && in.isRace(id) || in.search.has(PhaseRemedy) && !in.findRemedy(id) {
		return
	}
	switch f := in.evidence.Finding(id); {
	case f.Verdict == judge.Slow:
		// A shorter delay may fail it in another way than by using up its time.
		in.measureMargin(Proving, f)
	case f.Verdict != judge.Race:
		// No plan brings it on, so it may need none.
		in.measureRate(Repeating, id)
	case in.search.has(PhaseMargin):
		in.measureMargin(Measuring, f)
	}
}

func (in scenarioSearch) isRace(id string) bool { return in.evidence.Finding(id).Verdict == judge.Race }

// measureTimeouts finds out how long each wait lasts that the holds may have used up, and reports whether that is done.
// From its step on, all that the test could be waiting for is held for much longer.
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

// reproduce looks for the shortest plan that brings a failure on reliably. It reports whether there is no more
// to do, unless another plan fails.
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
		// A weak plan needs many runs, so the other plans and a stronger one go first.
		worthIt := result == yes && len(plans[i]) > 0 && len(in.passesUnder(plans[i])) <= 1
		if result == pending || worthIt && !in.confirm(x.priority, confirming(id, plans[i])) {
			return false
		}
	}
	x.priority = Proving
	return (x.isReliable() || x.pursue(starts, plans)) && x.shrinkBest()
}

// isReliable reports whether a plan has failed each of its runs, and enough of them: more if another plan was weak.
func (x shrinker) isReliable() bool {
	best, significant := x.evidence.BestPlan(x.id)
	runs := x.evidence.For(judge.Confirm).Where(func(r judge.Record) bool { return r.About == x.id && r.Remedy == nil })
	chosen := len(runs.Passing()) > 0 && len(runs.Under(best.Plan)) < sureRuns
	return significant && len(x.passesUnder(best.Plan)) == 0 && !chosen
}

// pursue tries to make weak plans reliable, and else confirms them as they are. It reports whether that is done.
func (x shrinker) pursue(starts judge.Evidence, plans []model.Plan) (done bool) {
	if best, significant := x.evidence.BestPlan(x.id); significant && len(x.passesUnder(best.Plan)) == 0 {
		sure := confirming(x.id, best.Plan)
		sure.IdleTimeout = x.idleTimeout
		_, done = x.schedule(x.priority, sureRuns, sure)
		return done
	}
	for i, start := range starts {
		// What fails with no hold too may hang on no order at all.
		if i > 0 && len(x.evidence.For(judge.Control).Failing(x.id)) > 0 {
			break
		}
		if result := x.firstReliable(x.strongerThan(start, plans[i])); result != no {
			return result == yes
		}
	}
	return !slices.ContainsFunc(plans, func(plan model.Plan) bool {
		return len(plan) > 0 && !x.isRace(x.id) && !x.confirm(x.priority, confirming(x.id, plan))
	})
}

// shrinkBest takes out of a confirmed plan the holds that it can do without, and reports whether that is done.
func (x shrinker) shrinkBest() (done bool) {
	best, significant := x.evidence.BestPlan(x.id)
	switch {
	case !significant || len(x.passesUnder(best.Plan)) > 0:
		return true
	case len(best.Plan) == 1:
		// A delay of about a second always has a new second in it.
		return best.Plan.LongestDelay() <= time.Second/2 || x.firstReliable(acrossASecond(best)) != pending
	}
	shorter, result := x.shrink(best)
	if result != yes || len(shorter) == len(best.Plan) || len(x.passesUnder(shorter)) > 0 {
		return result != pending
	}
	return x.confirm(x.priority, confirming(x.id, shorter))
}

// starts returns a run of each of the first plans that had a failure by themselves. Those that need no shrinking come
// first, and a control last.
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

// failedPlans returns a run of each of the first plans that showed a failure.
func (in scenarioSearch) failedPlans(id string) judge.Evidence {
	return in.starts(id).Where(func(r judge.Record) bool { return len(r.Plan) > 0 })
}

// passesUnder returns the runs that passed while a plan was being confirmed.
func (in scenarioSearch) passesUnder(plan model.Plan) judge.Evidence {
	return in.evidence.For(judge.Confirm).Under(plan).Passing()
}
