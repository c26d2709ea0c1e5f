package search

import (
	"testing"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
)

func TestASpecThatFailsAloneRunsAfterItsPredecessorsBeforeAnythingElse(t *testing.T) {
	s := New(Config{Predecessors: []string{"first"}})
	var evidence judge.Spec
	for range firstControls {
		evidence = evidence.Add(judge.Question{Purpose: judge.Control}, model.Outcome{Failure: &model.Failure{ID: "x"}})
	}
	next := s.Next(evidence)
	if len(next) != 1 || next[0].Role != judge.Needed {
		t.Fatalf("got %+v", next)
	}
	for range firstControls {
		evidence = evidence.Add(next[0].Question, model.Outcome{Failure: &model.Failure{ID: "x"}})
	}
	if next = s.Next(evidence); len(next) == 0 || next[0].Tier != Confirming || len(next[0].After) > 0 {
		t.Errorf("once it has failed there too, got %+v", next)
	}
}
