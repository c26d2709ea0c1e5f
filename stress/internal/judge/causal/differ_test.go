package causal

import (
	"net/http"
	"testing"
	"time"

	"github.com/unflake/unflake/internal/model"
)

func TestTheStartsOfOneManagerDifferAsOne(t *testing.T) {
	write := model.Event{Type: model.Passed, Point: model.Point{Kind: model.KindTest, Actor: model.ActorTest, Verb: "create", Resource: "things", Nth: 1}, Code: http.StatusCreated}
	var starts model.Trace
	var actors []model.Point
	for _, name := range []string{"a", "b"} {
		starts = append(starts, model.Event{Type: model.Passed, Point: model.Point{Kind: model.KindStart, Manager: 1, Start: 2, Actor: name}})
		actors = append(actors, model.Point{Manager: 1, Actor: name})
	}
	orders := Differences(append(model.Trace{write}, starts...), append(starts, write), actors)
	if len(orders) != 1 || orders[0].First.Point != write.Point || orders[0].Then.Point != (model.Point{Kind: model.KindStart, Manager: 1, Start: 2}) {
		t.Errorf("got %+v", orders)
	}
}

func TestOnlyTheWritesThatAStepSeesAreWithheld(t *testing.T) {
	call := func(at time.Duration, kind model.Kind, verb, name string) model.Event {
		point := model.Point{Kind: kind, Actor: "keeper", Verb: verb, Resource: "things", Nth: int(at)}
		if kind == model.KindTest {
			point.Actor = model.ActorTest
		}
		return model.Event{Type: model.Passed, At: at, Code: http.StatusOK, Point: point, Object: model.Object{Name: name}}
	}
	step := func(at time.Duration, name string) model.Event {
		return model.Event{Type: model.Passed, At: at, Point: model.Point{Kind: model.KindStep, Actor: model.ActorTest, Step: name}}
	}
	trace := model.Trace{
		call(1, model.KindRequest, "patch", "read"), call(2, model.KindRequest, "patch", "other"),
		step(3, "get"), call(4, model.KindTest, "get", "read"), call(5, model.KindRequest, "patch", "read"), step(6, "assert"),
	}
	if got := WritesSeenIn(trace, func(s model.Step) bool { return s.Name == "assert" }); len(got) != 1 || got[0].At != 1 {
		t.Errorf("got %v", got)
	}
}
