package judge

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/unflake/unflake/internal/model"
)

func addJitter(s Evidence, draw int, fails bool) Evidence {
	plan := model.Plan{{Point: model.Point{Actor: "packer"}, For: model.Length(draw + 1)}}
	o := model.Outcome{Trace: model.Trace{{Type: model.Passed}, {Type: model.Held}}}
	if fails {
		o.Failure = &model.Failure{ID: "x"}
	}
	return s.Add(Query{Purpose: Explore, Round: Jitter, Stage: EndlessStage, Draw: draw, Trial: model.Trial{Plan: plan}}, o)
}

func TestALongHuntKeepsFewRecordsAndTraces(t *testing.T) {
	s := evidenceOf(runs{Query: control, outcomes: ".."})
	for draw := range 1000 {
		s = addJitter(s, draw, false)
	}
	if len(s) != 3 || s.Trials() != 1002 || s.Latest().Seq != 1002 {
		t.Errorf("%d records stand for %d trials, and the last is number %d", len(s), s.Trials(), s.Latest().Seq)
	}
	for draw := range 100 {
		s = addJitter(s, 1000+draw, true)
	}
	failing := s.Failing("x")
	if traced := failing.Count(func(r Record) bool { return r.Trace != nil }); len(failing) != 100 || traced != maxTracedFailures {
		t.Errorf("%d of %d failures have a trace", traced, len(failing))
	}
}

func TestAbsorbedPassesStillCount(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draws := make([]int, rapid.IntRange(1, 80).Draw(t, "trials"))
		for i := range draws {
			draws[i] = i
		}
		s, failed, first := evidenceOf(runs{Query: control, outcomes: ".."}), 0, 0
		for i, draw := range rapid.Permutation(draws).Draw(t, "order") {
			fails := rapid.Bool().Draw(t, "fails") || i == len(draws)-1
			if s = addJitter(s, draw, fails); fails {
				failed++
			}
			if failed == 1 && fails {
				first = i + 1
			}
		}
		f := s.Finding("x")
		if f.JitterRuns != len(draws) || f.JitterFailed != failed || f.TrialsToFirstFailure != first {
			t.Fatalf("got %d of %d, first in trial %d; want %d of %d, first in trial %d", f.JitterFailed, f.JitterRuns, f.TrialsToFirstFailure, failed, len(draws), first)
		}
		if s.Count(func(r Record) bool { return r.Draw == len(draws)-1 }) == 0 {
			t.Fatal("the highest draw is gone")
		}
	})
}
