package search

import (
	"testing"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

func TestAPollInsideAPollIsNoFurtherEdit(t *testing.T) {
	read, check := model.Step{Name: "read"}, model.Step{Name: "check"}
	x := remedySearch{steps: causal.StepSummaries{{Step: read}, {Step: check}}}
	wide, narrow := model.Edit{Kind: model.RemedyPoll, At: read, Through: check}, model.Edit{Kind: model.RemedyPoll, At: check, Through: check}
	if !x.repeats(model.Remedy{wide}, narrow) {
		t.Error("a poll of the check alone is added to one of the read and the check")
	}
	if x.repeats(model.Remedy{narrow}, wide) {
		t.Error("a poll cannot be widened")
	}
}
