package search

import (
	"slices"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

const (
	// ordersPerTrial is small, since each reversal makes the later ones less likely to apply.
	ordersPerTrial = 3
	// writesPerUpdate is how many of the writes nearest to an update are tried. The test needed earlier ones to get that far.
	writesPerUpdate = 2
)

// overtakeStragglers lets a deletion overtake each actor that was seen writing to a deleted object.
func overtakeStragglers(t traces) (plans []model.Plan) {
	t.Patience = maxPatience
	seen := map[[2]model.Point]bool{}
	for _, run := range t.runs {
		// Skip runs that starve: what a starved actor does after a deletion, it would normally have done long before.
		if slices.ContainsFunc(run.Plan, func(h model.Hold) bool { return h.Until.State != model.StateQuiet }) {
			continue
		}
		for _, d := range slices.Backward(causal.Deletions(run.Trace)) {
			for _, s := range causal.Stragglers(run.Trace, d) {
				if pair := [2]model.Point{s.Read.Uncounted(), s.Write.Uncounted()}; !seen[pair] {
					seen[pair] = true
					plans = append(plans, t.Overtake(s))
				}
			}
		}
	}
	return plans
}

// writeBetweenReadAndUpdate makes each of the test's writes conflict that has a resource version.
// That includes retried ones, whose retry may be broken.
func writeBetweenReadAndUpdate(t traces) (plans []model.Plan) {
	t.Patience = maxPatience
	for _, update := range t.control() {
		if update.Type != model.Passed || update.Kind != model.KindTest || update.Verb != "update" && !update.OptimisticLock || update.Repeat {
			continue
		}
		for _, write := range writesThatCouldConflict(t.runs, update) {
			plans = append(plans, t.Between(write, update))
		}
	}
	return plans
}

// writesThatCouldConflict returns other actors' last writes to the updated object, except those caused by the update.
func writesThatCouldConflict(runs judge.Evidence, update model.Event) (writes []model.Event) {
	for _, run := range runs {
		place := causal.Find(run.Trace, update)
		if place < 0 {
			continue
		}
		for i, e := range slices.Backward(run.Trace) {
			if !e.Wrote() || e.Kind == model.KindTest || !e.SameObject(run.Trace[place]) || e.Created() {
				continue
			}
			known := slices.ContainsFunc(writes, func(w model.Event) bool { return causal.HitName(w) == causal.HitName(e) })
			if !known && len(writes) < writesPerUpdate && !model.Ancestors(run.Trace, i)[place] {
				writes = append(writes, e)
			}
		}
	}
	return writes
}

// reverseOrders reverses each pair of concurrent hits, once per pair of injection points.
// An order seen only under a stage 1 plan is reversed on top of that plan.
func reverseOrders(t traces) (plans []model.Plan) {
	seen := map[[2]model.Point]bool{}
	for _, run := range t.runs {
		// An order seen only under jitter depends on that run's timing, which may not recur.
		if run.Round == judge.Jitter {
			continue
		}
		var orders []causal.Order
		for _, o := range causal.Concurrent(run.Trace) {
			first, then := pairPoint(o.First), pairPoint(o.Then)
			// Holding the test on top of another plan would only undo that plan.
			undoes := len(run.Plan) > 0 && o.First.Kind == model.KindTest
			if seen[[2]model.Point{first, then}] || undoes || starvingHasTried(t.runs, o) {
				continue
			}
			seen[[2]model.Point{first, then}] = true
			orders = append(orders, o)
		}
		// If a later run has the opposite order, reversing it would only restore this one.
		for _, o := range orders {
			seen[[2]model.Point{pairPoint(o.Then), pairPoint(o.First)}] = true
		}
		for _, batch := range batches(orders) {
			var plan model.Plan
			for _, o := range batch {
				plan = append(plan, t.ForceRead(o.Reversed(), run.Trace))
			}
			plans = append(plans, append(plan, run.Plan...))
		}
	}
	return plans
}

// pairPoint returns the key for deduplicating orders. Test writes stay distinct, since each is a separate step.
// Other hits are grouped by injection point.
func pairPoint(e model.Event) model.Point {
	if e.Kind == model.KindTest && e.IsWrite() {
		return causal.HitName(e)
	}
	return e.Uncounted()
}

// starvingHasTried reports whether starving already covered the reversal of an order with the test. Starving
// puts the test's reads first wherever possible, and shows whether the test waits for an object's creation.
// It may not put the test's writes first, since it releases one hit to reach a later one that the test needs.
func starvingHasTried(runs judge.Evidence, o causal.Order) bool {
	return o.Then.Kind == model.KindTest && slices.ContainsFunc(runs, func(run judge.Record) bool {
		starved := len(run.Plan) == 1 && run.Plan[0].Point == causal.ActorOf(o.First)
		return starved && (!o.Then.IsWrite() || o.First.Created() && o.Holds(run.Trace))
	})
}

// batches groups orders that can share a trial: those on different objects that do not overlap in time.
func batches(orders []causal.Order) (all [][]causal.Order) {
	for _, o := range orders {
		related := func(other causal.Order) bool {
			return o.First.SameObject(other.First) || o.First.Sent() < other.Then.At && other.First.Sent() < o.Then.At
		}
		i := slices.IndexFunc(all, func(batch []causal.Order) bool {
			return len(batch) < ordersPerTrial && !slices.ContainsFunc(batch, related)
		})
		if i < 0 {
			all = append(all, []causal.Order{o})
		} else {
			all[i] = append(all[i], o)
		}
	}
	return all
}

// injectFaults returns a plan for each fault that is possible at each controller write and watch event.
func injectFaults(t traces) (plans []model.Plan) {
	if !t.faults {
		return nil
	}
	for _, e := range t.control() {
		if e.Type != model.Passed || e.NoOp || causal.Incidental(e) {
			continue
		}
		for _, fault := range []model.Fault{model.FaultConflict, model.FaultError, model.FaultLost, model.FaultRestart, model.FaultRelist} {
			if fault.Reaches(e.Point, e.Restartable) {
				plans = append(plans, model.Plan{{Point: causal.HitName(e), Fault: fault}})
			}
		}
	}
	return plans
}
