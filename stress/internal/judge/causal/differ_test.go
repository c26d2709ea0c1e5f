package causal

import (
	"net/http"
	"testing"

	"github.com/unflake/unflake/internal/model"
)

func TestTheStartsOfOneManagerDifferAsOne(t *testing.T) {
	write := model.Event{Type: model.Passed, Site: model.Site{Kind: model.KindTest, Actor: model.ActorTest, Verb: "create", Resource: "things", Nth: 1}, Code: http.StatusCreated}
	var starts model.Trace
	var actors []model.Site
	for _, name := range []string{"a", "b"} {
		starts = append(starts, model.Event{Type: model.Passed, Site: model.Site{Kind: model.KindStart, Manager: 1, Start: 2, Actor: name}})
		actors = append(actors, model.Site{Manager: 1, Actor: name})
	}
	orders := Differences(append(model.Trace{write}, starts...), append(starts, write), actors)
	if len(orders) != 1 || orders[0].First.Site != write.Site || orders[0].Then.Site != (model.Site{Kind: model.KindStart, Manager: 1, Start: 2}) {
		t.Errorf("got %+v", orders)
	}
}
