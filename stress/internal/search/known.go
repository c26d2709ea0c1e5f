package search

import (
	"slices"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
)

const (
	// replays is how many passes show that a plan which nearly always failed no longer does.
	replays = 3
	// flakyGoneAfter is how many passes bound a failure's rate below 5%.
	flakyGoneAfter = 59
)

// Known is a finding of an earlier hunt.
type Known struct {
	ID, FailureID, Node string
	Verdict             judge.Verdict
	Plan                model.Plan
	IdlePeriod          model.IdlePeriod
	model.Scenario
}

// scenarioOf returns the scenario in which to replay k. If k names no predecessors, the spec's usual ones apply if they are few.
func (s *Search) scenarioOf(k Known) model.Scenario {
	if len(k.After)+len(k.HeldAfter) == 0 && !k.Unobserved && len(s.Own.After) <= fewPredecessors {
		return s.Own
	}
	return k.Scenario
}

// recheckKnown replays the earlier findings that belong to this scenario.
func (in scenarioSearch) recheckKnown() {
	for _, k := range in.search.Known {
		switch {
		case judge.ScenarioKey(in.search.scenarioOf(k)) != judge.ScenarioKey(in.scenario):
		case len(k.Plan) > 0:
			in.schedule(Confirming, replays, judge.Query{Purpose: judge.Confirm, About: k.FailureID, Trial: model.Trial{Plan: k.Plan, Options: model.Options{IdlePeriod: k.IdlePeriod}}})
		case k.Verdict == judge.Flaky && len(in.evidence.Failing(k.FailureID)) == 0:
			in.scheduleControls(Repeating, flakyGoneAfter)
		}
	}
}

// Gone reports whether enough trials have passed to show that a known failure is gone.
// If its plan no longer matches the spec, that takes rounds 1 and 2.
func (s *Search) Gone(k Known, all judge.Evidence) bool {
	if len(all.Failing(k.FailureID)) > 0 {
		return false
	}
	in := all.In(s.scenarioOf(k))
	passed := in.Under(k.Plan).Passing().Count(judge.Record.AllFired)
	switch {
	case k.Verdict == judge.Flaky:
		return passed >= flakyGoneAfter
	case len(k.Plan) == 0:
		return passed >= firstControls
	}
	return passed >= replays || k.Node == "" && slices.Contains(in.CompleteStages(), 2)
}
