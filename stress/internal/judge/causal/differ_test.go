package causal

import (
	"net/http"
	"testing"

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
