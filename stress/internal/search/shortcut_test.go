package search

import (
	"testing"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
)

func TestARaceMustAlsoOccurAfterTheSpecsPredecessors(t *testing.T) {
	write := model.Event{Type: model.Passed, Point: model.Point{Kind: model.KindRequest, Actor: "c", Resource: "pods", Verb: "update", Nth: 1}}
	for name, c := range map[string]struct {
		failsInOrder, firesInOrder bool
		want                       judge.Verdict
		runsInOrder                int
	}{
		"it fails there too":           {true, true, judge.Race, 1},
		"it passes there":              {false, true, judge.Clean, judge.Runs},
		"its hold does not fire there": {false, false, judge.Race, judge.Runs},
	} {
		own := model.Scenario{After: []string{"first", "second", "third"}}
		s := New(Config{Ordered: true, Own: own, Phases: Phases{PhaseRound1}})
		var evidence judge.Evidence
		for next := s.Next(evidence); len(next) > 0; next = s.Next(evidence) {
			q, o := next[0].Query, model.Outcome{NewPlane: true, Trace: model.Trace{write}}
			starved, inOrder := len(q.Plan) == 1 && q.Plan[0].Actor == "c" && !q.Plan.HasTimed(), len(q.After) > 0
			for i := range q.Plan {
				if !starved || !inOrder || c.firesInOrder {
					o.Trace = append(o.Trace, model.Event{Type: model.Held, Hold: i})
				}
			}
			if starved && (!inOrder || c.failsInOrder) {
				o.Failure = &model.Failure{ID: "x"}
			}
			evidence = evidence.Add(q, o)
		}
		if got, runs := judge.Judge(evidence).Verdict, len(evidence.In(own).RunsInOrder("x")); got != c.want || runs != c.runsInOrder {
			t.Errorf("%s: got %s after %d runs in order", name, got, runs)
		}
	}
}

func TestTheOrderOfCIDoesNotWaitForAControlAfterManyPredecessors(t *testing.T) {
	s := New(Config{Ordered: true, Own: model.Scenario{After: []string{"first", "second", "third"}}})
	s.RanBefore = []string{"other", "first", "second", "third"}
	first := s.FirstControl()
	if next := s.Next(nil); len(first.After) > 0 || next[0].Key() != first.Key() || next[0].Role != first.Role {
		t.Fatalf("the first control is %+v, and the search begins with %+v", first, next[0])
	}
	passed := judge.Evidence{}.Add(first, model.Outcome{}).Add(first, model.Outcome{})
	if next := s.Next(passed); next[0].Round != judge.SpecOrder || len(next[0].After) != len(s.RanBefore) {
		t.Errorf("got %+v", next[0])
	}
}
