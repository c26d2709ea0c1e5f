package search

import (
	"slices"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
)

// fewPredecessors is how many predecessors cost less than a second search. A spec with more is first searched without them.
const fewPredecessors = 2

// scenarios returns the scenarios to search: the spec's own, and any others that the evidence calls for.
func (s *Search) scenarios(all judge.Evidence, proposals *[]Proposal) (searches []scenarioSearch) {
	add := func(scenario model.Scenario, role judge.Role, earliest Priority, rounds bool) scenarioSearch {
		in := scenarioSearch{search: s, scenario: scenario, role: role, evidence: all.In(scenario), earliest: earliest, rounds: rounds, proposals: proposals}
		if !slices.ContainsFunc(searches, func(o scenarioSearch) bool { return judge.ScenarioKey(o.scenario) == judge.ScenarioKey(scenario) }) {
			searches = append(searches, in)
		}
		return in
	}

	earliest := Confirming
	if s.hasShortcut() && !add(model.Scenario{}, judge.Shortcut, Confirming, true).failsAlone() {
		earliest = Repeating
	}
	own := add(s.Own, "", earliest, true)
	for _, after := range [][]string{s.Predecessors, slices.Concat(s.EarlierTests, s.Predecessors)} {
		if len(after) == 0 || len(s.Own.After)+len(s.Own.HeldAfter) > 0 || !own.failsAlone() {
			continue
		}
		// A frequent flake fails its first controls too. A few more cost far less than many predecessors do.
		if len(after) > fewPredecessors && len(own.evidence.For(judge.Control)) < judge.Runs {
			own.scheduleControls(Controls, judge.Runs)
			return nil
		}
		// A spec must run after its predecessors before it can be called broken.
		needed := add(model.Scenario{After: after}, judge.Needed, Confirming, true)
		// If it fails in the same way there too, its first controls alone may have failed by chance.
		controls, alone := needed.evidence.For(judge.Control), own.evidence.For(judge.Control)
		inDoubt := len(controls.Failing(alone.First().Failure.ID)) > 0 && len(alone) < judge.BaselineRuns
		if needed.reference().Seq > 0 && !inDoubt || len(controls) < firstControls {
			own, searches = needed, []scenarioSearch{needed}
		}
	}
	if s.RaceDetector {
		unobserved := own.scenario
		unobserved.Unobserved = true
		add(unobserved, judge.Extra, Confirming, false)
	}
	for _, scenario := range own.afterPolluters(all) {
		add(scenario, judge.Extra, Confirming, true)
	}
	if own.doneWithRound1() {
		for _, scenario := range s.extraScenarios(own) {
			add(scenario, judge.Extra, Round2, true)
		}
	}
	for _, k := range s.Known {
		add(s.scenarioOf(k), judge.Extra, Confirming, false)
	}
	for _, in := range searches {
		in.compareWithAlone(own)
	}
	return searches
}

// extraScenarios returns the scenarios in which other specs could affect this one.
func (s *Search) extraScenarios(own scenarioSearch) (scenarios []model.Scenario) {
	// The spec that ran just before may leave work that is still going on.
	if n := len(s.RanBefore); n > 0 && !own.hasFoundAll() && !slices.Contains(own.scenario.After, s.RanBefore[n-1]) {
		scenarios = append(scenarios, own.heldAfter(s.RanBefore[n-1:]))
	}
	if n := len(own.scenario.After); n > 0 && len(own.scenario.HeldAfter) == 0 && usesWhatItDidNotMake(own.reference().Trace) {
		scenarios = append(scenarios, model.Scenario{After: own.scenario.After[:n-1], HeldAfter: own.scenario.After[n-1:]})
	}
	if s.Subtest && len(own.scenario.After) == 0 && usesWhatItDidNotMake(own.reference().Trace) {
		scenarios = append(scenarios, model.Scenario{HeldAfter: s.Predecessors})
	}
	for _, neighbour := range s.Neighbours {
		scenarios = append(scenarios, model.Scenario{HeldAfter: []string{neighbour}})
	}
	return scenarios
}

// failsAlone reports whether the first controls of this scenario have run and every control has failed.
func (in scenarioSearch) failsAlone() bool {
	controls := in.evidence.For(judge.Control)
	return len(controls) >= firstControls && controls.Count(func(r judge.Record) bool { return r.Failure != nil }) == len(controls)
}

func (in scenarioSearch) doneWithRound1() bool {
	alone := in.reference().NoOtherActors && len(in.evidence.For(judge.Control)) >= firstControls
	return alone || slices.Contains(in.evidence.CompleteStages(), 1)
}

// trialsInRound2 counts the scenario's exploratory trials that had the priority of round 2.
func (in scenarioSearch) trialsInRound2() int {
	return in.evidence.Count(func(r judge.Record) bool { return r.Stage == 2 || r.Stage == 1 && in.earliest == Round2 })
}

// usesWhatItDidNotMake reports whether the test touches an object that existed before the spec began.
func usesWhatItDidNotMake(trace model.Trace) bool {
	made := map[string]bool{}
	for _, e := range trace {
		if e.Created() {
			made[e.GroupResource()+"/"+e.Namespace+"/"+e.Name] = true
		}
	}
	return slices.ContainsFunc(trace, func(e model.Event) bool {
		older := !made[e.GroupResource()+"/"+e.Namespace+"/"+e.Name] && !made["namespaces//"+e.Namespace]
		return e.Type == model.Passed && e.Kind == model.KindTest && older
	})
}
