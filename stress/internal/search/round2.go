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
	// writesPerUpdate is the writes nearest to an update. Earlier ones were needed to get there.
	writesPerUpdate = 2
)

// overtakeStragglers lets a deletion overtake each actor that has been seen to write to a deleted object.
func overtakeStragglers(t traces) (plans []model.Plan) {
	t.Patience = maxPatience
	seen := map[[2]model.Point]bool{}
	for _, run := range t.runs {
		// What a starved actor does after a deletion, it has long done without that plan.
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

// writeBetweenReadAndUpdate gives each of the test's updates a conflict. A retry around one may not work.
func writeBetweenReadAndUpdate(t traces) (plans []model.Plan) {
	for _, update := range t.control() {
		if update.Type != model.Passed || update.Kind != model.KindTest || update.Verb != "update" || update.Repeat {
			continue
		}
		for _, write := range writesThatCouldConflict(t.runs, update) {
			plans = append(plans, t.Between(write, update))
		}
	}
	return plans
}

// writesThatCouldConflict returns the others' last writes to the object that the update did not lead to.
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

// reverseOrders reverses each order that nothing enforces, once for each pair of sites. An order that
// shows only under a plan of stage 1 is reversed under that plan.
func reverseOrders(t traces) (plans []model.Plan) {
	seen := map[[2]model.Point]bool{}
	for _, run := range t.runs {
		// An order that shows only under jitter would need that plan's timing again.
		if run.Round == judge.Jitter {
			continue
		}
		var orders []causal.Order
		for _, o := range causal.Concurrent(run.Trace) {
			first, then := pairPoint(o.First), pairPoint(o.Then)
			// To hold the test under such a plan would only undo that plan.
			undoes := len(run.Plan) > 0 && o.First.Kind == model.KindTest
			if seen[[2]model.Point{first, then}] || undoes || starvingHasTried(t.runs, o) {
				continue
			}
			seen[[2]model.Point{first, then}] = true
			orders = append(orders, o)
		}
		// In a later run the opposite order is the control's own, turned round.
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

// pairPoint tells the test's writes apart, since each is a step of its own, and not a controller's.
func pairPoint(e model.Event) model.Point {
	if e.Kind == model.KindTest && e.IsWrite() {
		return causal.HitName(e)
	}
	return e.Uncounted()
}

// starvingHasTried reports whether a starved actor has shown all that an order with the test can. It puts
// the test's reads first wherever that can be, and shows whether the test waits for an object to be made.
// It does not put the test's writes first: it lets one step go to get at another that is needed.
func starvingHasTried(runs judge.Evidence, o causal.Order) bool {
	return o.Then.Kind == model.KindTest && slices.ContainsFunc(runs, func(run judge.Record) bool {
		starved := len(run.Plan) == 1 && run.Plan[0].Point == causal.ActorOf(o.First)
		return starved && (!o.Then.IsWrite() || o.First.Created() && o.Holds(run.Trace))
	})
}

// batches joins orders that are about different objects at different times.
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

// starvePastConsistently is for a Consistently that the spec goes on from. Round 1 gives way in the middle of
// one, so that it sees what comes late.
func starvePastConsistently(t traces) (plans []model.Plan) {
	stays := slices.IndexFunc(t.control(), func(e model.Event) bool { return e.Type == model.ConsistentlyBegan })
	if stays < 0 || !slices.ContainsFunc(t.control()[stays:], model.Event.IsStep) {
		return nil
	}
	for _, actor := range actorsOf(t.control()) {
		plans = append(plans, model.Plan{t.Until(actor, model.Until{State: model.StateNeeded})})
	}
	return plans
}

// injectFaults strikes each of the controllers' writes, and each watch, with each fault that could happen there.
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
