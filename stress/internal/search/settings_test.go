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

func TestOnlyControlsAndLooksOfASpecByItselfComeToRest(t *testing.T) {
	s, leftovers := New(Config{Converge: true}), model.Setting{Steps: []string{"earlier"}}
	for _, c := range []struct {
		purpose judge.Purpose
		setting model.Setting
		want    model.Rest
	}{
		{judge.Control, model.Setting{}, model.ShortRest},
		{judge.Look, model.Setting{After: []string{"earlier"}}, model.ShortRest},
		{judge.Look, leftovers, 0},
		{judge.Confirm, model.Setting{}, 0},
		{judge.Prove, model.Setting{}, 0},
	} {
		if got := s.Asking(judge.Question{Purpose: c.purpose}, c.setting, "").Rest; got != c.want {
			t.Errorf("%s in %v rests for %d, want %d", c.purpose, c.setting, got, c.want)
		}
	}
}

func TestALastingDifferenceIsConfirmedAgainstControlsThatRestAsLong(t *testing.T) {
	plan := model.Plan{{Site: model.Site{Actor: "c"}}}
	for unrest, want := range map[model.Unrest]judge.Purpose{model.LastingDifference: judge.Control, model.MissedWakeUp: judge.Confirm} {
		failed, again := model.Outcome{Failure: &model.Failure{ID: "x", AtRest: unrest}, NewPlane: true, Trace: model.Trace{}}, confirming("x", plan)
		again.Rest = model.LongRest
		evidence := judge.Spec{}.Add(judge.Question{Purpose: judge.Look, Trial: model.Trial{Plan: plan}}, failed).Add(again, failed)
		var next []Proposal
		inquiry{search: New(Config{Converge: true}), evidence: evidence, proposals: &next}.confirmAtRest("x")
		if len(next) == 0 || next[0].Purpose != want || next[0].Rest != model.LongRest {
			t.Errorf("%s: got %+v", unrest, next)
		}
	}
}
