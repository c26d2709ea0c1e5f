package causal

import (
	"testing"
	"time"

	"github.com/unflake/unflake/internal/model"
)

func changed(actor string, at time.Duration, version string, c model.Change) model.Event {
	e := model.Event{Type: model.Changed, At: at, Point: model.Point{Actor: actor, Resource: "items"}, Object: model.Object{Name: "it", Version: version}, Changes: []model.Change{c}}
	if actor != model.ActorTest {
		e.Reconcile = 1
	}
	return e
}

func TestOnlyAWriteFromAnOlderVersionIsAnOverwrite(t *testing.T) {
	for read, want := range map[string]bool{"1": true, "2": false} {
		trace := model.Trace{
			{Type: model.Read, At: 1, Point: model.Point{Kind: model.KindRead, Verb: "get", Resource: "items"}, Object: model.Object{Name: "it", Version: read}, Reconcile: 1},
			changed(model.ActorTest, 2, "2", model.Change{Path: "data.note", Value: "mine"}),
			changed("packer", 3, "3", model.Change{Path: "data.note"}),
		}
		if got := Overwrite(trace, 4).Actor == "packer"; got != want {
			t.Errorf("after a read of version %s: got %t", read, got)
		}
	}
}

func TestAPollForWhatTheTestHasAskedToGoIsNoWorkaround(t *testing.T) {
	step := model.Step{Name: "read", Nth: 1}
	call := func(verb string, at time.Duration) model.Event {
		return model.Event{Type: model.Passed, At: at, Point: model.Point{Kind: model.KindTest, Verb: verb, Resource: "items"}, Object: model.Object{Name: "it"}}
	}
	for name, c := range map[string]struct {
		wroteAt time.Duration
		change  model.Change
		want    bool
	}{
		"made and taken back unasked":    {1, model.Change{Value: model.Gone}, true},
		"removed after a write":          {3, model.Change{Value: model.Gone}, false},
		"the poll waits for a new value": {1, model.Change{Path: "status.ready", Value: "true"}, false},
	} {
		trace := model.Trace{
			call("patch", c.wroteAt), changed("issuer", 2, "1", model.Change{Value: model.There}),
			{Type: model.Passed, At: 4, Point: step.Point()}, {Type: model.Held, At: 4, Took: 2, Point: step.Point()},
			changed("issuer", 5, "2", c.change), call("get", 7),
		}
		if got := OnlyUndone(trace, step, step).Actor == "issuer"; got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
