package search

import (
	"math"
	"slices"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
)

const (
	// orderRuns is how often a list of specs is run again after the spec has failed behind it. Each run may take minutes.
	orderRuns = 2
	// maxUnreached bounds the extra runs for those in which another spec failed first, as one of two parallel tests does.
	maxUnreached = 6
	// maxTraced is the most predecessors that run under the spec's plan. The trace of more would be cut off.
	maxTraced = 3
)

// afterPolluters shrinks each list of other specs after which the spec has failed, and returns the scenarios that
// remain. in is the spec's own scenario.
func (in scenarioSearch) afterPolluters(all judge.Evidence) (scenarios []model.Scenario) {
	// A pass in the shortcut will do, since this run and a control after many predecessors may each take minutes.
	if len(in.search.RanBefore) > 0 && len(all.For(judge.Control).Passing()) > 0 {
		in.after(all, in.search.RanBefore).schedule(Controls, 1, judge.Query{Purpose: judge.Explore, Round: judge.SpecOrder})
	}
	if in.reference().Seq == 0 {
		return nil
	}
	whole := all.Where(func(r judge.Record) bool {
		return r.Round == judge.SpecOrder || r.Role == judge.Extra && r.Purpose == judge.Control && len(in.others(r.HeldAfter)) > 1
	})
	for _, id := range whole.Failures() {
		first := whole.Failing(id).First()
		// The spec needs no other to fail in this way.
		if len(in.evidence.For(judge.Control).Failing(id)) > 0 || first.Failure.Node != "" {
			continue
		}
		if polluters, result := in.shrinkSuspects(all, id, in.others(slices.Concat(first.After, first.HeldAfter))); result == yes {
			scenarios = append(scenarios, in.heldAfter(polluters))
		}
	}
	return scenarios
}

// shrinkSuspects returns the fewest specs after which a failure recurs. It answers no if it does not recur after all of them.
func (in scenarioSearch) shrinkSuspects(all judge.Evidence, id string, suspects []string) ([]string, answer) {
	firstToFail := func(tries int) func([][]string) ([]string, answer) {
		return func(candidates [][]string) ([]string, answer) {
			var failing judge.Evidence
			for _, specs := range candidates {
				results, _ := in.after(all, specs).schedule(Confirming, 0, in.tryingOrder(id))
				failing = append(failing, results.Failing(id)...)
			}
			if first := failing.First(); first.Seq > 0 {
				return in.others(first.After), yes
			}
			result := no
			for _, specs := range candidates {
				if !in.after(all, specs).runUntilReached(tries, in.tryingOrder(id)) {
					result = pending
				}
			}
			return nil, result
		}
	}
	if len(suspects) == 0 {
		return nil, no
	}
	if _, result := firstToFail(orderRuns)([][]string{suspects}); result != yes {
		return nil, result
	}
	again, _ := in.after(all, suspects).schedule(Confirming, 0, in.tryingOrder(id))
	// If the whole list has let the spec pass, so may the part that matters. There is no limit, since any spec that is left is blamed.
	return minimize(suspects, math.MaxInt, firstToFail(min(orderRuns, 1+len(again.Passing()))))
}

func (in scenarioSearch) tryingOrder(id string) judge.Query {
	return judge.Query{Purpose: judge.Shrink, About: id}
}

// runUntilReached schedules q until the spec has run that many times, and reports whether it has.
func (in scenarioSearch) runUntilReached(runs int, q judge.Query) (done bool) {
	results, _ := in.schedule(Confirming, 0, q)
	unreached := len(results) - results.Count(judge.Record.ReachedSpec)
	_, done = in.schedule(Confirming, runs+min(unreached, maxUnreached), q)
	return done
}

// others returns the specs that are not among the spec's own predecessors.
func (in scenarioSearch) others(specs []string) []string {
	return slices.DeleteFunc(slices.Clone(specs), func(name string) bool {
		return slices.Contains(in.scenario.After, name) || slices.Contains(in.scenario.HeldAfter, name)
	})
}

// after returns the search in which other specs run before those of the spec's own scenario.
func (in scenarioSearch) after(all judge.Evidence, specs []string) scenarioSearch {
	in.scenario.After = slices.Concat(in.others(specs), in.scenario.After)
	in.role, in.evidence = judge.Suspects, all.In(in.scenario)
	return in
}

// heldAfter returns the scenario in which other specs run first, and are traced and delayed along with the spec.
func (in scenarioSearch) heldAfter(specs []string) model.Scenario {
	untraced := max(0, len(specs)-maxTraced)
	return model.Scenario{After: specs[:untraced:untraced], HeldAfter: slices.Concat(specs[untraced:], in.scenario.After, in.scenario.HeldAfter)}
}

// compareWithAlone runs controls with and without the other specs of a scenario, until they show whether those matter.
func (in scenarioSearch) compareWithAlone(own scenarioSearch) {
	if in.role != judge.Extra || in.scenario.Unobserved || own.reference().Seq == 0 {
		return
	}
	controls := in.evidence.For(judge.Control)
	// Of two parallel tests, the other may be the one to fail in the first few runs.
	if len(controls) > 0 && len(controls) <= maxUnreached && controls.Count(judge.Record.ReachedSpec) == 0 {
		in.scheduleControls(Confirming, len(controls)+1)
	}
	for _, id := range controls.Failures() {
		c := in.evidence.AgainstAlone(own.evidence, id)
		if judge.Significant(c) || c.ControlFailed > 0 {
			continue
		}
		if own.scheduleControls(Confirming, max(judge.BaselineRuns, c.Runs)) && len(controls) >= judge.BaselineRuns {
			in.scheduleControls(Confirming, min(len(controls)+judge.Runs, maxRuns))
		}
	}
}
