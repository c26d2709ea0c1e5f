package search

import (
	"testing"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
)

func TestAFewFailuresBesideOtherTrialsAreFollowedUpToTheCollision(t *testing.T) {
	control, collided := judge.Query{Purpose: judge.Control}, model.Outcome{Beside: true, NewPlane: true, Failure: &model.Failure{ID: "x"}}
	evidence := judge.Evidence{}.Add(control, model.Outcome{}).Add(control, model.Outcome{})
	for range 3 {
		evidence = evidence.Add(control, model.Outcome{Beside: true}).Add(control, collided)
	}
	for s := New(Config{}); evidence.Collision().Cause == ""; {
		next := s.Next(evidence)
		switch {
		case len(next) == 0:
			t.Fatalf("the search ends after %d trials, with no collision", len(evidence))
		case next[0].Alone:
			evidence = evidence.Add(next[0].Query, model.Outcome{})
		default:
			evidence = evidence.Add(next[0].Query, collided)
		}
	}
}
