package search

import (
	"slices"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

const (
	// guesses is how many of a plan's holds are first tried alone. One of the three likeliest is usually enough.
	guesses = 3
	// rateRuns is how many runs of the whole plan estimate how often it passes by chance.
	rateRuns = 2
	// maxCandidates limits the plans tried while removing holds. A plan of 30 holds, of which two matter, takes about 20.
	maxCandidates = 30
	// maxUntimed is the most holds that are converted to event-based ones. More would interfere with each other.
	maxUntimed = 2
	// sureRuns consecutive failures show that a plan is reliable.
	// A plan that fails three runs in five gets there by chance once in 165 times, against once in 13 for five runs.
	sureRuns = 2 * judge.Runs
)

// shrinker reduces the plans of one failure.
type shrinker struct {
	scenarioSearch
	id       string
	priority Priority
	// idlePeriod is set for a non-convergence failure.
	idlePeriod model.IdlePeriod
}

// shrink uses delta debugging to minimize the plan of a failing run. It answers no if the failure does not recur.
func (x shrinker) shrink(start judge.Record) (model.Plan, answer) {
	suspects := causal.Suspects(start.Trace, start.Failure.At)
	single, guessed := x.guess(start.Plan, suspects[:min(len(suspects), guesses)])
	if guessed == yes {
		return single, yes
	}
	// Keep the plan's order if any hold is event-based, since it decides which hold is released first.
	if slices.ContainsFunc(start.Plan, func(h model.Hold) bool { return !h.Timed() }) {
		slices.Sort(suspects)
	}
	var plan model.Plan
	for _, i := range suspects {
		plan = append(plan, start.Plan[i])
	}
	failed := rateRuns
	if start.Purpose != judge.Confirm && len(plan) > 0 {
		runs, complete := x.schedule(x.priority, rateRuns, x.trying(plan))
		if failed = len(x.own(runs)); !complete && guessed == no {
			return nil, pending
		}
	}
	switch {
	case guessed == pending:
		return nil, pending
	case failed == 0 || len(plan) == 0:
		return plan, no
	}
	plan, result := minimize(plan, maxCandidates, func(candidates []model.Plan) (model.Plan, answer) {
		return x.firstToFail(candidates, 1+rateRuns-failed)
	})
	if result == pending {
		return nil, pending
	}
	return x.untimed(plan)
}

// guess tries some holds of a plan alone, each twice as long and as an event-based hold. It prefers the latter.
func (x shrinker) guess(plan model.Plan, holds []int) (model.Plan, answer) {
	var timed, untimed []model.Plan
	for _, i := range holds {
		timed = append(timed, scaled(plan[i:i+1], 2))
		if single := x.forcing().Untimed(plan[i : i+1]); x.isWorthConfirming(single) {
			untimed = append(untimed, single)
		}
	}
	best, result := x.firstToFail(untimed, 1)
	if result == yes {
		return best, yes
	}
	best, timedResult := x.firstToFail(timed, 1)
	if result == pending {
		return nil, pending
	}
	return best, timedResult
}

// minimize is delta debugging, for a plan's holds and for a spec's predecessors. It removes ever smaller chunks of a list,
// until none can go or it has tried limit candidates.
func minimize[List ~[]E, E any](list List, limit int, firstToFail func(candidates []List) (List, answer)) (List, answer) {
	for parts, tested := 2, 0; len(list) > 1 && tested < limit; {
		var candidates []List
		for part := parts - 1; part >= 0; part-- {
			candidates = append(candidates, slices.Concat(list[:len(list)*part/parts], list[len(list)*(part+1)/parts:]))
		}
		tested += parts
		switch shorter, result := firstToFail(candidates); {
		case result == pending:
			return nil, pending
		case result == yes:
			list, parts = shorter, max(parts-1, 2)
		case parts == len(list):
			return list, yes
		default:
			parts = min(2*parts, len(list))
		}
	}
	return list, yes
}

// untimed replaces a plan's timed holds with event-based ones, if those also fail the spec.
func (x shrinker) untimed(plan model.Plan) (model.Plan, answer) {
	if len(plan) > maxUntimed || !plan.HasTimed() {
		return plan, yes
	}
	untimed := x.forcing().Untimed(plan)
	switch runs, complete := x.schedule(x.priority, 1, x.trying(untimed)); {
	case len(x.own(runs)) < len(runs), len(x.passesUnder(untimed)) > 0:
		return plan, yes
	case complete:
		return untimed, yes
	}
	return nil, pending
}

// firstToFail runs the candidates in parallel, and returns the first one to fail.
func (x shrinker) firstToFail(candidates []model.Plan, tries int) (model.Plan, answer) {
	var runs judge.Evidence
	for _, plan := range candidates {
		results, _ := x.schedule(x.priority, 0, x.trying(plan))
		runs = append(runs, results...)
	}
	if first := x.own(runs).First(); first.Seq > 0 {
		return first.Plan, yes
	}
	result := no
	for _, plan := range candidates {
		if _, complete := x.schedule(x.priority, tries, x.trying(plan)); !complete {
			result = pending
		}
	}
	return nil, result
}

// trying returns the query for a candidate plan. It avoids fast polling, since the failure may depend on the poll interval.
func (x shrinker) trying(plan model.Plan) judge.Query {
	return judge.Query{Purpose: judge.Shrink, About: x.id, Trial: model.Trial{Plan: plan, Options: model.Options{IdleTimeout: x.idleTimeout, IdlePeriod: x.idlePeriod}}}
}

func (x shrinker) own(runs judge.Evidence) judge.Evidence {
	return runs.Failing(x.id).Where(func(r judge.Record) bool { return !x.evidence.IsSlow(r) })
}

// scaled returns the plan with the length of each timed hold multiplied by factor.
func scaled(plan model.Plan, factor float64) model.Plan {
	plan = slices.Clone(plan)
	for i, h := range plan {
		if h.Timed() {
			plan[i].For = model.Length(max(time.Duration(factor*float64(h.For)).Round(time.Millisecond), time.Millisecond))
		}
	}
	return plan
}

// firstReliable tries the candidates until it finds one that always fails.
func (x shrinker) firstReliable(candidates []model.Plan) answer {
	var promising []model.Plan
	tried := true
	for _, plan := range candidates {
		if len(x.passesUnder(plan)) > 0 {
			continue
		}
		results, ran := x.schedule(x.priority, 1, x.trying(plan))
		if tried = tried && ran; len(x.own(results)) == len(results) {
			promising = append(promising, plan)
		}
		// One failure is often luck, so each candidate that has had one gets its next runs at once.
		if ran && len(x.own(results)) == len(results) {
			x.schedule(x.priority, rateRuns, x.trying(plan))
		}
	}
	switch {
	case !tried:
		return pending
	case len(promising) == 0:
		return no
	}
	sure := confirming(x.id, promising[0])
	if _, again := x.schedule(x.priority, rateRuns, x.trying(sure.Plan)); !again || !x.confirm(x.priority, sure) {
		return pending
	}
	sure.IdleTimeout = x.idleTimeout
	if _, complete := x.schedule(x.priority, sureRuns, sure); !complete {
		return pending
	}
	return yes
}

// strongerThan returns plans that may force what an unreliable or empty plan leaves to chance: the write behind a conflict,
// longer holds, each order that differs between a failing and a passing run, and a second boundary between two writes.
func (x shrinker) strongerThan(start judge.Record, weak model.Plan) (plans []model.Plan) {
	failing := append(x.evidence.For(judge.Confirm).Under(weak).Failing(x.id), start)[0]
	passing := append(x.evidence.For(judge.Confirm).Under(weak).Passing(), x.reference())[0]
	plans = forceConflicts(x.forcing(), failing.Trace)
	if weak.HasTimed() {
		plans = append(plans, scaled(weak, 2))
	}
	free := slices.DeleteFunc(actorsOf(passing.Trace), func(actor model.Point) bool {
		return slices.ContainsFunc(weak, func(h model.Hold) bool { return h.Point == actor })
	})
	for _, force := range slices.Concat(forceDifferences(x.forcing(), failing.Trace, passing.Trace, free), forceReversals(x.forcing(), failing.Trace, passing.Trace)) {
		plans = append(plans, slices.Concat(force, weak))
	}
	return append(plans, acrossASecond(failing)...)
}

// acrossASecond returns plans that test whether a second boundary between two writes causes the failure.
// Waiting for the next second takes half a second on average, so a plain delay of that length is tried first.
func acrossASecond(failing judge.Record) []model.Plan {
	write := causal.FirstInNewSecond(failing.Trace, failing.Second, failing.Failure.At)
	if write.Type == "" {
		return nil
	}
	timed := model.Hold{Point: causal.HoldPoint(write), For: model.Length(time.Second / 2)}
	return []model.Plan{{timed}, {{Point: timed.Point, Until: model.Until{State: model.StateSecond}, For: model.Length(time.Second)}}}
}
