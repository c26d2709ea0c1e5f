package search

import (
	"slices"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

// These functions turn what a failing run did by chance into plans that force it.

// maxOrders is how many orders of each kind are forced, nearest to the failure first.
const maxOrders = 4

// forceRecordedOrders returns plans for the orders in which the failure in CI differs from the control.
func forceRecordedOrders(t traces) []model.Plan {
	if t.recorded == nil {
		return nil
	}
	t.Patience = maxPatience
	return slices.Concat(
		forceConflicts(t.Timing, t.recorded), forceReversals(t.Timing, t.recorded, t.control()),
		forceDifferences(t.Timing, t.recorded, t.control(), actorsOf(t.control())))
}

// forceConflicts puts each write that made an update of the test conflict before that update again.
func forceConflicts(t causal.Timing, failing model.Trace) (plans []model.Plan) {
	for _, update := range failing {
		if update.Kind != model.KindTest || !update.Conflicted() || update.Repeat {
			continue
		}
		for _, write := range writesThatCouldConflict(judge.Evidence{{Outcome: model.Outcome{Trace: failing}}}, update) {
			plans = append(plans, t.Between(write, update))
		}
	}
	return plans
}

// forceDifferences puts the actors' hits on the side of the test's writes that they were on in the failing run.
func forceDifferences(t causal.Timing, failing, passing model.Trace, actors []model.Point) (plans []model.Plan) {
	differences := causal.Differences(failing, passing, actors)
	for _, o := range differences[:min(len(differences), maxOrders)] {
		if o.First.Kind == model.KindTest {
			plans = append(plans, t.ForceThrough(o))
		} else {
			plans = append(plans, model.Plan{t.Force(o)})
		}
	}
	return plans
}

// forceReversals gives hits of one object the order that they had in the failing run.
func forceReversals(t causal.Timing, failing, passing model.Trace) (plans []model.Plan) {
	reversals := causal.Reversals(failing, passing)
	for _, o := range reversals[:min(len(reversals), maxOrders)] {
		plans = append(plans, model.Plan{t.ForceRead(o, passing)})
	}
	return plans
}
