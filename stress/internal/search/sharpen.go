package search

import (
	"slices"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

// sharpen is for a failure whose first plan is weak. It looks for the order that this leaves to chance, and
// confirms the plan with that forced too.
func (in inquiry) sharpen(id string) answer {
	weak := in.failedPlans(id).First().Plan
	if len(weak) == 0 || !in.isWeak(weak) {
		return no
	}
	failing := in.evidence.Showing(id).Under(weak).First()
	passing := in.evidence.For(judge.Confirm).Under(weak).Passing().First()
	free := slices.DeleteFunc(actorsOf(passing.Trace), func(actor model.Site) bool {
		return slices.ContainsFunc(weak, func(h model.Hold) bool { return h.Site == actor })
	})
	var plans []model.Plan
	for _, o := range causal.Differences(failing.Trace, passing.Trace, free) {
		force := model.Plan{in.forcing().Force(o)}
		if o.First.Kind == model.KindTest {
			force = in.forcing().CauseThrough(o, failing.Trace).Force
		}
		plans = append(plans, slices.Concat(force, weak))
	}
	return in.narrowToAny(id, plans, maxPlans, func(i int, _ judge.Record) answer {
		switch {
		case in.isWeak(plans[i]):
			return no
		case in.confirm(Proving, id, plans[i]):
			return yes
		}
		return pending
	})
}
