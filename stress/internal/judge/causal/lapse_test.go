package causal

import (
	"testing"
	"time"

	"github.com/unflake/unflake/internal/model"
)

func TestAMissedWakeUpIsLaidToTheActorThatWasLate(t *testing.T) {
	by := func(actor string, kind model.Kind, resource string) model.Site {
		return model.Site{Actor: actor, Kind: kind, Resource: resource}
	}
	queue, pool := model.Object{Name: "queue", Version: "2"}, model.Object{Name: "pool", Version: "1"}
	for writer, want := range map[string]string{"pools": "queue", "bystander": "pool"} {
		trace := model.Trace{
			{Type: model.Held, Site: by("pools", model.KindHandler, "pools"), Object: pool, Took: 3},
			{Type: model.Passed, Site: by("jobs", model.KindReconcile, ""), Reconcile: 1},
			{Type: model.Read, Site: by("jobs", model.KindRead, "queues"), Object: queue, Reconcile: 1},
			{Type: model.Passed, Site: by("pools", model.KindHandler, "pools"), Object: pool},
			{Type: model.Changed, Site: by(writer, "", "queues"), Object: queue},
			{Type: model.Passed, Site: by("", model.KindWatch, "queues"), Object: queue},
			{Type: model.Again},
			{Type: model.Passed, Site: by("jobs", model.KindReconcile, ""), Reconcile: 2},
			{Type: model.Read, Site: by("jobs", model.KindRead, "pools"), Object: pool, Reconcile: 2},
		}
		for i := range trace {
			trace[i].At = time.Duration(i)
		}
		if got := LapseOf(trace, 2); got.Read.Name != want || (got.Late.Type != "") != (want == "pool") {
			t.Errorf("with the queue changed by %s, got %+v", writer, got)
		}
	}
}

func TestAReadIsStaleIfItsChangeWaitsBehindAHeldEvent(t *testing.T) {
	things, parent, child := model.Site{Resource: "things"}, model.Object{Name: "parent"}, model.Object{Name: "child"}
	for changedAt, stale := range map[time.Duration]bool{1: false, 3: true, 5: false} {
		trace := model.Trace{
			{At: 2, Type: model.Held, Site: model.Site{Kind: model.KindWatch, Resource: "things"}, Object: parent, Took: 9},
			{At: changedAt, Type: model.Changed, Site: things, Object: child},
			{At: 4, Type: model.Read, Site: things, Object: child},
		}
		if got := StaleRead(trace, 9); (got.Truth.Name == "child") != stale {
			t.Errorf("with the change at %d, got %+v", changedAt, got)
		}
	}
}

func TestASecondReconcileThatRemovesTheLastFinalizerMakesTheObjectGo(t *testing.T) {
	pools, pool := model.Site{Kind: model.KindRequest, Verb: "update", Resource: "pools"}, model.Object{Name: "pool", Version: "2"}
	trace := model.Trace{
		{At: 1, Type: model.Changed, Site: pools, Object: pool, Changes: []model.Change{{Path: "metadata.deletionGracePeriodSeconds", Value: model.Set}}},
		{At: 2, Type: model.Again},
		{At: 3, Type: model.Passed, Site: model.Site{Kind: model.KindReconcile}, Reconcile: 1},
		{At: 5, Type: model.Changed, Site: pools, Object: pool, Changes: []model.Change{{Value: model.Gone}}},
		{At: 6, Took: 2, Type: model.Passed, Site: pools, Object: pool, Code: 200, Reconcile: 1},
	}
	if got := LapseOf(trace, 1).Mended; got.At != 5 {
		t.Errorf("got %+v", got)
	}
}

func TestAStaleReadBeforeTheStepAtWhichSettlingHelpsHasNotDecided(t *testing.T) {
	things, thing, step := model.Site{Resource: "things"}, model.Object{Name: "thing"}, model.Step{Name: "go on"}
	trace := model.Trace{
		{Type: model.Held, Site: model.Site{Kind: model.KindWatch, Resource: "things"}, Object: model.Object{Name: "other"}, Took: 99},
		{Type: model.Changed, Site: things, Object: thing},
		{Type: model.Read, Site: things, Object: thing},
		{Type: model.Changed, Site: things, Object: thing},
		{Type: model.Passed, Site: step.Site()},
		{Type: model.Read, Site: things, Object: thing},
		{Type: model.Changed, Site: things, Object: thing},
		{Type: model.Read, Site: things, Object: thing},
	}
	for i := range trace {
		trace[i].At = time.Duration(i)
	}
	if got := StaleReadFrom(trace, step, 99); got.Read.At != 5 || got.Truth.At != 3 {
		t.Errorf("got %+v", got)
	}
}
