package causal

import (
	"net/http"
	"testing"

	"github.com/unflake/unflake/internal/model"
)

func TestWhatAnEarlierSpecLeaves(t *testing.T) {
	packer := func(kind model.Kind, reconcile int) model.Event {
		return model.Event{Type: model.Passed, Point: model.Point{Kind: kind, Actor: "packer", Manager: 1, Start: 1}, Reconcile: reconcile}
	}
	start, began, box := packer(model.KindStart, 0), model.Event{Type: model.SpecBegan}, model.Object{Name: "box"}
	write := packer(model.KindRequest, 1)
	write.Verb, write.Code = "patch", http.StatusOK
	became := func(value string) model.Event {
		return model.Event{Type: model.Changed, Point: model.Point{Actor: model.ActorTest, Resource: "boxes"}, Object: box, Changes: []model.Change{{Value: value}}}
	}
	list := model.Event{Type: model.Passed, Point: model.Point{Kind: model.KindTest, Verb: "list", Resource: "boxes"}}
	for name, c := range map[string]struct {
		failing, alone model.Trace
		want           LeftoverKind
	}{
		"an object":                       {model.Trace{became(model.There), began, list}, nil, LeftObject},
		"an object that is gone again":    {model.Trace{became(model.There), became(model.Gone), began, list}, nil, LeftMemory},
		"a manager whose write is unseen": {model.Trace{start, began, packer(model.KindReconcile, 1)}, nil, LeftManager},
		"the suite's own manager":         {model.Trace{start, began, packer(model.KindReconcile, 1)}, model.Trace{start}, LeftMemory},
		"a reconcile":                     {model.Trace{start, packer(model.KindReconcile, 1), began, write}, model.Trace{start}, LeftReconcile},
	} {
		if got := LeftoverOf(c.failing, c.alone, 0).Kind; got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
