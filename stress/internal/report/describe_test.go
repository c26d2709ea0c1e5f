package report

import (
	"testing"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
)

func TestAFactIsMarkedAndKeptOnlyOnItsOwnObject(t *testing.T) {
	var r judge.Record
	change := model.Change{Path: "data.lock", Value: "open"}
	for _, name := range []string{"neighbour", "item"} {
		r.Trace = append(r.Trace, model.Event{Type: model.Changed, Point: model.Point{Resource: "configmaps"}, Object: model.Object{Name: name}, Changes: []model.Change{change}})
	}
	postconditions := []model.Postcondition{{Resource: "configmaps", Name: "item", Change: change}}
	run := runOf(r, postconditions)
	run.mark(model.Step{}, postconditions)
	if run.Swapped.Late != 1 || run.Trace[0].Changes[0].Value == "open" || run.Trace[1].Changes[0] != change {
		t.Errorf("got the mark %d in %+v", run.Swapped.Late, run.Trace)
	}
}
