package search

import (
	"slices"
	"strings"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

const (
	// startGap lets one controller receive its first events before the next one starts.
	startGap = 15 * time.Millisecond
	// minStartOrders is how many start orders are tried even if no controller is active in the control.
	minStartOrders = 2
	// maxStarved is how many actors round 1 starves individually. Few suites have more active in one spec.
	maxStarved = 12
)

// starveEachActor returns plans that each let one actor run only when the test is blocked on it.
// Actors beyond the maxStarved busiest are split into two random halves, and each half is starved together.
func starveEachActor(t traces) (plans []model.Plan) {
	var rest model.Plan
	for _, actor := range actorsOf(t.control()) {
		if len(plans) < maxStarved {
			plans = append(plans, model.Plan{t.Starve(actor)})
		} else {
			rest = append(rest, t.Starve(actor))
		}
	}
	t.rand.Shuffle(len(rest), func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
	return slices.AppendSeq(plans, slices.Chunk(rest, max(1, (len(rest)+1)/2)))
}

// actorsOf returns the actors in a trace other than the test, busiest first.
func actorsOf(trace model.Trace) (actors []model.Point) {
	weights := map[model.Point]int{}
	for _, e := range trace {
		if !e.IsHit() || e.Actor == model.ActorTest || e.Kind == model.KindStart || causal.Incidental(e) {
			continue
		}
		actor := causal.ActorOf(e)
		if _, known := weights[actor]; !known {
			actors = append(actors, actor)
			weights[actor] = 0
		}
		if e.Wrote() || e.Kind == model.KindWatch {
			weights[actor]++
		}
	}
	// Starving does not hold cached reads, so a webhook that only reads has nothing to hold.
	actors = slices.DeleteFunc(actors, func(actor model.Point) bool {
		return !slices.ContainsFunc(trace, func(e model.Event) bool { return e.IsHit() && actor.Matches(e.Point) })
	})
	slices.SortStableFunc(actors, func(a, b model.Point) int { return weights[b] - weights[a] })
	return actors
}

// testGoesLast returns plans that let all other actors finish before each of the test's calls, or after each of its writes.
func testGoesLast(t traces) []model.Plan {
	before := model.Plan{t.Last(model.Point{Kind: model.KindTest, When: model.Before})}
	var after model.Plan
	for _, e := range t.control() {
		hold := t.Last(model.Point{Kind: model.KindTest, Verb: e.Verb, When: model.After})
		if e.Kind == model.KindTest && e.Wrote() && !slices.Contains(after, hold) {
			after = append(after, hold)
		}
	}
	if len(after) == 0 {
		return []model.Plan{before}
	}
	return []model.Plan{before, after}
}

// learnOfLastDeletionLate keeps the last of several objects that the test deletes together in a cache for a while.
// Starving the watch reaches that state only once the test is at its next wait. The "overtake" round builds on this run.
func learnOfLastDeletionLate(t traces) []model.Plan {
	var plan model.Plan
	for _, d := range causal.Deletions(t.control()) {
		if d.Closes {
			plan = append(plan, t.LearnLate(d)...)
		}
	}
	if plan == nil {
		return nil
	}
	return []model.Plan{plan}
}

// someStartOrders samples the start orders, since running all would double round 1. Starving also starts a controller last.
func someStartOrders(t traces) []model.Plan {
	plans := randomStartOrders(t)
	t.rand.Shuffle(len(plans), func(i, j int) { plans[i], plans[j] = plans[j], plans[i] })
	return plans[:min(len(plans), minStartOrders)]
}

// patientStartOrders keeps the last controller from starting for longer than round 1 does. With that one missing, the others may
// satisfy the test's wait only after a timer that a control never waits for. A start is held once, so this costs little.
func patientStartOrders(t traces) []model.Plan {
	t.Patience = maxPatience
	return randomStartOrders(t)
}

// randomStartOrders starts the runnables in seeded random orders.
// Each active runnable is last in one plan, where it starts only when the test waits for it.
func randomStartOrders(t traces) (plans []model.Plan) {
	var starts, last []model.Point
	acting := actorsOf(t.control())
	for _, e := range t.control() {
		if e.Type != model.Passed || e.Kind != model.KindStart || slices.Contains(starts, e.Point) {
			continue
		}
		starts = append(starts, e.Point)
		if slices.Contains(acting, causal.ActorOf(e)) {
			last = append(last, e.Point)
		}
	}
	// Sort, because the trace's order is nondeterministic and the plans must depend only on the seed.
	byName := func(a, b model.Point) int { return strings.Compare(a.String(), b.String()) }
	slices.SortFunc(starts, byName)
	slices.SortFunc(last, byName)
	for len(starts) > 0 && len(last) < minStartOrders {
		last = append(last, starts[t.rand.IntN(len(starts))])
	}
	for _, latest := range last {
		plan := model.Plan{t.Starve(latest)}
		for place, i := range t.rand.Perm(len(starts)) {
			if starts[i] != latest && place > 0 {
				plan = append(plan, model.Hold{Point: starts[i], For: model.Length(time.Duration(place) * startGap)})
			}
		}
		plans = append(plans, plan)
	}
	return plans
}
