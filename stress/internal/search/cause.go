package search

import (
	"slices"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

const (
	// maxSuspects is how many orders, or held passages, are tried for one failure.
	maxSuspects = 8
	// atOnce is how many of those are tried side by side. The first few mostly have the cause.
	atOnce = 3
	// narrowRuns failures in a row show that a smaller plan is as good, and not lucky.
	narrowRuns = 2
)

// answer is the result of an experiment that may still be running.
type answer int

const (
	pending answer = iota
	yes
	no
)

// findCause narrows a failure to the orders that decide it and proves them. It reports whether it has
// got as far as it can.
func (in inquiry) findCause(id string) bool {
	failing := in.firstFailing(id)
	suspects, known := in.search.suspects[failing.Seq]
	if !known {
		suspects = in.forcing().Suspects(runOf(failing), in.reference().Trace)
		in.search.suspects[failing.Seq] = suspects
	}
	if proved := in.proveAny(id, suspects); proved != no {
		return proved == yes
	}
	// No order on one object decides. Find the hold that does, then its passage, then what must overtake that.
	shrunk, done := in.shrink(id, failing)
	if !done {
		return false
	}
	if len(shrunk.Plan) > 1 {
		return in.proveTogether(id, shrunk) != pending
	}
	return in.narrowToPassage(id, shrunk) != pending
}

// firstFailing prefers a run of the plan that was confirmed first, since that plan is known to matter.
func (in inquiry) firstFailing(id string) judge.Record {
	showing := in.evidence.Showing(id)
	// A spec that fails before its first call has none.
	if traced := showing.Where(func(r judge.Record) bool { return r.Trace != nil }); len(traced) > 0 {
		showing = traced
	}
	for _, r := range showing.For(judge.Confirm).Distinct() {
		if judge.Significant(in.evidence.CountsOf(r.Plan, id)) && len(showing.For(judge.Narrow).Under(r.Plan)) == 0 {
			return r
		}
	}
	return showing.First()
}

func runOf(r judge.Record) causal.Run { return causal.Run{Trace: r.Trace, FailedAt: r.Failure.At} }

// fails tries a smaller plan. With yes it returns a run that failed.
func (in inquiry) fails(id string, plan model.Plan) (judge.Record, answer) {
	q := judge.Question{Purpose: judge.Narrow, About: id, Trial: in.looking(plan)}
	for runs := 1; runs <= narrowRuns; runs++ {
		answers, complete := in.want(Proving, runs, q)
		switch {
		case len(answers.Failing(id)) < len(answers) || slices.ContainsFunc(answers, in.evidence.IsSlow):
			return judge.Record{}, no
		case !complete:
			return judge.Record{}, pending
		case runs == narrowRuns:
			return answers.First(), yes
		}
	}
	return judge.Record{}, no
}

// narrowToAny tries smaller plans, a few side by side. It follows up those that fail in their order,
// until one leads somewhere or that many have not.
func (in inquiry) narrowToAny(id string, plans []model.Plan, most int, followUp func(plan int, failing judge.Record) answer) answer {
	open, followed := 0, 0
	for i, plan := range plans[:min(len(plans), maxSuspects)] {
		run, result := in.fails(id, plan)
		if result == yes && open == 0 {
			followed++
			result = followUp(i, run)
			if result != no || followed == most {
				return result
			}
		}
		if result != no {
			open++
		}
		if open == atOnce {
			break
		}
	}
	if open > 0 {
		return pending
	}
	return no
}

// proveAny proves the first of the suspects that can be.
func (in inquiry) proveAny(id string, suspects []*causal.Cause) answer {
	var plans []model.Plan
	for _, cause := range suspects {
		plans = append(plans, cause.Force)
	}
	return in.narrowToAny(id, plans, maxPlans, func(i int, _ judge.Record) answer { return in.prove(id, suspects[i]) })
}

// prove runs the experiment both ways. One reversed run goes first, since it rules out most wrong suspects.
func (in inquiry) prove(id string, cause *causal.Cause) answer {
	q := judge.Question{Purpose: judge.Reverse, About: id, Cause: cause, Trial: model.Trial{Plan: cause.Reverse}}
	reversed, _ := in.want(Proving, 1, q)
	switch {
	case len(reversed) == 0:
		return pending
	case in.evidence.Proves(cause, id):
		return yes
	case len(reversed.Failing(id)) > 0, in.isWeak(cause.Force):
		return no
	}
	// A run may end in another race of the spec, which says nothing about this one.
	_, ran := in.want(Proving, min(judge.Runs+len(reversed)-len(reversed.Passing()), 2*judge.Runs), q)
	switch confirmed := in.confirm(Proving, id, cause.Force); {
	case !ran || !confirmed:
		return pending
	case in.evidence.Proves(cause, id):
		return yes
	}
	return no
}

// shrink drops the holds that a failure does not need, and returns a run of what is left.
func (in inquiry) shrink(id string, failing judge.Record) (shrunk judge.Record, done bool) {
	if len(failing.Plan) > 2 {
		// The first hold is the one that a round is about.
		if run, result := in.fails(id, failing.Plan[:1]); result != no {
			return run, result == yes
		}
	}
	for i := len(failing.Plan) - 1; i >= 0 && len(failing.Plan) > 1; i-- {
		switch run, result := in.fails(id, slices.Delete(slices.Clone(failing.Plan), i, i+1)); result {
		case pending:
			return failing, false
		case yes:
			failing = run
		}
	}
	return failing, true
}

// proveTogether handles a failure that needs several holds. Each passage that they held is an order of the cause.
func (in inquiry) proveTogether(id string, failing judge.Record) answer {
	for i, h := range failing.Plan {
		for _, o := range causal.OvertakenIn(runOf(failing)) {
			overtaker := slices.IndexFunc(o.By, func(e model.Event) bool { return causal.Name(e) == h.Until.Passage })
			if causal.Holdable(o.Held) != h.Site || overtaker < 0 {
				continue
			}
			cause := in.forcing().CauseOf(causal.Order{First: o.By[overtaker], Then: o.Held}, failing.Trace)
			cause.Force = failing.Plan
			cause.Reverse = slices.Concat(cause.Reverse, failing.Plan[:i], failing.Plan[i+1:])
			if result := in.prove(id, cause); result != no {
				return result
			}
		}
	}
	if in.confirm(Proving, id, failing.Plan) {
		return no
	}
	return pending
}

// narrowToPassage finds one passage of a hold that is enough.
func (in inquiry) narrowToPassage(id string, failing judge.Record) answer {
	timing := in.forcing()
	overtaken := causal.OvertakenIn(runOf(failing))
	// What the test did meanwhile matters more than what the other controllers did.
	slices.SortStableFunc(overtaken, func(a, b causal.Overtaken) int { return testWrites(b) - testWrites(a) })
	var plans []model.Plan
	for _, o := range overtaken {
		hold := timing.Starve(causal.Holdable(o.Held))
		if o.Held.Kind == model.KindTest {
			hold = timing.Last(hold.Site)
		}
		plans = append(plans, model.Plan{hold})
	}
	return in.narrowToAny(id, plans, 1, func(_ int, run judge.Record) answer { return in.narrowToOrder(id, run) })
}

func testWrites(o causal.Overtaken) int {
	if slices.ContainsFunc(o.By, func(e model.Event) bool { return e.Kind == model.KindTest && e.Wrote() }) {
		return 1
	}
	return 0
}

// narrowToOrder finds what must overtake the passage that a run held: a write of the test, or else anything.
func (in inquiry) narrowToOrder(id string, failing judge.Record) answer {
	var throughWrites, direct []*causal.Cause
	for _, o := range causal.OvertakenIn(runOf(failing)) {
		for _, e := range o.By {
			order := causal.Order{First: e, Then: o.Held}
			direct = append(direct, in.forcing().CauseOf(order, failing.Trace))
			if e.Kind == model.KindTest && e.Wrote() {
				throughWrites = append(throughWrites, in.forcing().CauseThrough(order, failing.Trace))
			}
		}
	}
	for _, causes := range [][]*causal.Cause{throughWrites, direct} {
		if result := in.proveEarliest(id, causes); result != no {
			return result
		}
	}
	if cause := in.forcing().CauseUnseen(runOf(failing), failing.Plan); cause != nil {
		if result := in.prove(id, cause); result != no {
			return result
		}
	}
	if in.confirm(Proving, id, failing.Plan) {
		return no
	}
	return pending
}

// proveEarliest bisects for the first of the causes that fails. Each holds for longer than the one before.
func (in inquiry) proveEarliest(id string, causes []*causal.Cause) answer {
	low, high := 0, len(causes)
	for low < high {
		middle := (low + high) / 2
		switch _, result := in.fails(id, causes[middle].Force); result {
		case pending:
			return pending
		case yes:
			high = middle
		case no:
			low = middle + 1
		}
	}
	// The first that is enough at times may not be always.
	return in.proveAny(id, causes[low:min(low+maxPlans, len(causes))])
}
