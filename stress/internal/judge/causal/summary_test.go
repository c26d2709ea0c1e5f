package causal

import (
	"testing"

	"github.com/unflake/unflake/internal/model"
)

func TestACleanUpIsNoPartOfTheLastStep(t *testing.T) {
	step := model.Event{Type: model.Passed, Point: model.Point{Actor: model.ActorTest, Kind: model.KindStep, Step: "check", Nth: 1}}
	write := func(line string) model.Event {
		return model.Event{Type: model.Passed, Point: model.Point{Actor: model.ActorTest, Kind: model.KindTest, Verb: "delete"}, Line: line}
	}
	for name, c := range map[string]struct {
		trace model.Trace
		want  bool
	}{
		"a write of the step":  {model.Trace{step, write("a_test.go:1")}, true},
		"a write after a By":   {model.Trace{step, {Type: model.NodeBegan, Line: "a_test.go:1"}, write("a_test.go:1")}, true},
		"a DeferCleanup":       {model.Trace{step, {Type: model.NodeBegan}, write("a_test.go:9")}, false},
		"a library's clean-up": {model.Trace{step, write("")}, false},
	} {
		if got := TestWritesBetween(c.trace, model.StepOf(step), model.StepOf(step)); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
