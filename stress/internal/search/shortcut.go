package search

import (
	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
)

// hasShortcut reports whether the spec is first searched without its predecessors.
func (s *Search) hasShortcut() bool { return s.Ordered && len(s.Own.After) > fewPredecessors }

// FirstControl returns the control with which the search begins, which is the quickest that is likely to pass.
func (s *Search) FirstControl() judge.Query {
	if s.hasShortcut() {
		return s.QueryIn(judge.Query{Purpose: judge.Control}, model.Scenario{}, judge.Shortcut)
	}
	return s.QueryIn(judge.Query{Purpose: judge.Control}, s.Own, "")
}

// isRefutedInOrder replays a shortcut's race after the spec's predecessors, which may have set up what the spec needs.
// One failure there settles it. It reports whether the race has been refuted.
func (in scenarioSearch) isRefutedInOrder(all judge.Evidence, id string) bool {
	if in.role != judge.Shortcut {
		return false
	}
	own := in
	own.scenario, own.role, own.evidence = in.search.Own, "", all.In(in.search.Own)
	best, _ := in.evidence.BestPlan(id)
	if tried := own.evidence.RunsInOrder(id); len(own.evidence.Failing(id)) == 0 {
		runs := 1
		if len(tried) > 0 {
			runs = judge.Runs
		}
		// The runs of a plan that has since been shrunk count too.
		own.schedule(Proving, runs-len(tried)+len(tried.Under(best.Plan)), confirming(id, best.Plan))
	}
	return own.evidence.RefutesShortcut(id, in.evidence.CountsOf(best.Plan, id))
}
