package search

import (
	"slices"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

// pastAFailure names the round that looks for the races which an earlier one masks.
const pastAFailure = "past a failure"

// runPastFailures repeats each plan that covers a whole spec and has failed it, beginning after the statement that
// failed. A trial ends at its first failure, so the plan has not been tried on the rest of the spec.
func (in scenarioSearch) runPastFailures(priority Priority) {
	isLimited := func(h model.Hold) bool { return h.Timed() || h.Kind == model.KindStart || h.Point != h.Uncounted() }
	for _, r := range in.evidence.For(judge.Explore) {
		if r.Failure == nil || r.Trace == nil || len(r.Plan) == 0 || slices.ContainsFunc(r.Plan, isLimited) {
			continue
		}
		steps, failed := causal.StepSummariesOf(in.reference().Trace, in.reference().Took), r.StepSummaries().Final().Point()
		next := steps.Last(func(c causal.StepSummary) bool { return c.Point() == failed }) + 1
		// Nothing can come in the wrong order unless the test still writes.
		if next == 0 || !steps[next:].Sum().Wrote() || r.Failure.NonConvergence != "" {
			continue
		}
		plan := slices.Clone(r.Plan)
		for i := range plan {
			plan[i].From = steps[next].Point()
		}
		in.schedule(priority, 1, judge.Query{Purpose: judge.Explore, Round: pastAFailure, Stage: 3, Trial: in.exploratory(plan)})
	}
}
