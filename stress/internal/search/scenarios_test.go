package search

import (
	"testing"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

func TestASpecThatFailsAloneRunsAfterItsPredecessorsBeforeAnythingElse(t *testing.T) {
	s := New(Config{Predecessors: []string{"first"}})
	var evidence judge.Evidence
	for range firstControls {
		evidence = evidence.Add(judge.Query{Purpose: judge.Control}, model.Outcome{Failure: &model.Failure{ID: "x"}})
	}
	next := s.Next(evidence)
	if len(next) != 1 || next[0].Role != judge.Needed {
		t.Fatalf("got %+v", next)
	}
	for range firstControls {
		evidence = evidence.Add(next[0].Query, model.Outcome{Failure: &model.Failure{ID: "x"}})
	}
	if next = s.Next(evidence); len(next) == 0 || next[0].Priority != Confirming || len(next[0].After) > 0 {
		t.Errorf("once it has failed there too, got %+v", next)
	}
}

func TestOnlyControlsAndLooksOfASpecByItselfComeToRest(t *testing.T) {
	s, leftovers := New(Config{Converge: true}), model.Scenario{HeldAfter: []string{"earlier"}}
	for _, c := range []struct {
		purpose  judge.Purpose
		scenario model.Scenario
		want     model.IdlePeriod
	}{
		{judge.Control, model.Scenario{}, model.ShortIdlePeriod},
		{judge.Explore, model.Scenario{After: []string{"earlier"}}, model.ShortIdlePeriod},
		{judge.Explore, leftovers, 0},
		{judge.Confirm, model.Scenario{}, 0},
		{judge.Prove, model.Scenario{}, 0},
	} {
		if got := s.QueryIn(judge.Query{Purpose: c.purpose}, c.scenario, "").IdlePeriod; got != c.want {
			t.Errorf("%s in %v rests for %d, want %d", c.purpose, c.scenario, got, c.want)
		}
	}
}

func TestALastingDifferenceIsConfirmedAgainstControlsThatRestAsLong(t *testing.T) {
	plan := model.Plan{causal.Timing{}.Starve(model.Point{Actor: "c"})}
	for nonConvergence, want := range map[model.NonConvergence]judge.Purpose{model.LastingDifference: judge.Control, model.MissedWakeUp: judge.Confirm} {
		failed, again := model.Outcome{Failure: &model.Failure{ID: "x", NonConvergence: nonConvergence}, NewPlane: true, Trace: model.Trace{}}, confirming("x", plan)
		again.IdlePeriod = model.LongIdlePeriod
		evidence := judge.Evidence{}.Add(judge.Query{Purpose: judge.Explore, Trial: model.Trial{Plan: plan}}, failed).Add(again, failed)
		var next []Proposal
		scenarioSearch{search: New(Config{Converge: true}), evidence: evidence, proposals: &next}.confirmNonConvergence("x")
		if len(next) == 0 || next[0].Purpose != want || next[0].IdlePeriod != model.LongIdlePeriod {
			t.Errorf("%s: got %+v", nonConvergence, next)
		}
	}
}

func TestASpecThatFailedAloneByChanceGoesOnWithoutItsPredecessors(t *testing.T) {
	s, failed := New(Config{Predecessors: []string{"first"}}), model.Outcome{Failure: &model.Failure{ID: "x"}}
	alone := judge.Query{Purpose: judge.Control}
	after := s.QueryIn(alone, model.Scenario{After: s.Predecessors}, judge.Needed)
	evidence := judge.Evidence{}.Add(alone, failed).Add(alone, failed).Add(after, model.Outcome{}).Add(after, failed)
	if next := s.Next(evidence); len(next[0].After) > 0 {
		t.Errorf("got %+v, want more controls alone", next[0])
	}
	for _, p := range s.Next(evidence.Add(alone, model.Outcome{})) {
		if len(p.After) > 0 {
			t.Errorf("once it has passed alone, got %+v", p)
		}
	}
}

func TestManyPredecessorsRunOnlyAfterSeveralFailuresAlone(t *testing.T) {
	s, failed := New(Config{Predecessors: []string{"first", "second", "third"}}), model.Outcome{Failure: &model.Failure{ID: "x"}}
	var evidence judge.Evidence
	for range judge.Runs {
		next := s.Next(evidence)
		if len(next[0].After) > 0 {
			t.Fatalf("after %d failures, got %+v", len(evidence), next[0])
		}
		evidence = evidence.Add(next[0].Query, failed)
	}
	if next := s.Next(evidence); len(next) != 1 || next[0].Role != judge.Needed {
		t.Errorf("got %+v", next)
	}
}

func TestTheScenariosOfASpecTakeTurnsInRound2(t *testing.T) {
	s := New(Config{Phases: Phases{PhaseRound1, PhaseRound2}})
	s.Neighbours = []string{"earlier"}
	write := model.Event{Type: model.Passed, Point: model.Point{Kind: model.KindRequest, Actor: "c", Resource: "pods", Verb: "update", Nth: 1}}
	var evidence judge.Evidence
	var alone, afterTheNeighbour int
	for next := s.Next(evidence); alone+afterTheNeighbour < 10; next = s.Next(evidence) {
		evidence = evidence.Add(next[0].Query, model.Outcome{Trace: model.Trace{write}})
		if p := next[0]; p.Purpose == judge.Explore && p.Role == judge.Extra {
			afterTheNeighbour++
		} else if p.Stage == 2 {
			alone++
		}
	}
	if alone != afterTheNeighbour {
		t.Errorf("got %d trials alone and %d after the neighbour", alone, afterTheNeighbour)
	}
}
