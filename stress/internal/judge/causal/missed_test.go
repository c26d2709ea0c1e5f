package causal

import (
	"testing"
	"time"

	"github.com/unflake/unflake/internal/model"
)

func TestAMissedWakeUpIsLaidToTheActorThatWasLate(t *testing.T) {
	by := func(actor string, kind model.Kind, resource string) model.Point {
		return model.Point{Actor: actor, Kind: kind, Resource: resource}
	}
	queue, pool := model.Object{Name: "queue", Version: "2"}, model.Object{Name: "pool", Version: "1"}
	for writer, want := range map[string]string{"pools": "queue", "bystander": "pool"} {
		trace := model.Trace{
			{Type: model.Held, Point: by("pools", model.KindHandler, "pools"), Object: pool, Took: 3},
			{Type: model.Passed, Point: by("jobs", model.KindReconcile, ""), Reconcile: 1},
			{Type: model.Read, Point: by("jobs", model.KindRead, "queues"), Object: queue, Reconcile: 1},
			{Type: model.Passed, Point: by("pools", model.KindHandler, "pools"), Object: pool},
			{Type: model.Changed, Point: by(writer, "", "queues"), Object: queue},
			{Type: model.Passed, Point: by("", model.KindWatch, "queues"), Object: queue},
			{Type: model.Resynced},
			{Type: model.Passed, Point: by("jobs", model.KindReconcile, ""), Reconcile: 2},
			{Type: model.Read, Point: by("jobs", model.KindRead, "pools"), Object: pool, Reconcile: 2},
		}
		for i := range trace {
			trace[i].At = time.Duration(i)
		}
		if got := MissedChangeOf(trace, 2); got.Read.Name != want || (got.Late.Type != "") != (want == "pool") {
			t.Errorf("with the queue changed by %s, got %+v", writer, got)
		}
	}
}

func TestAReadIsStaleIfItsChangeWaitsBehindAHeldEvent(t *testing.T) {
	things, parent, child := model.Point{Resource: "things"}, model.Object{Name: "parent"}, model.Object{Name: "child"}
	for changedAt, stale := range map[time.Duration]bool{1: false, 3: true, 5: false} {
		trace := model.Trace{
			{At: 2, Type: model.Held, Point: model.Point{Kind: model.KindWatch, Resource: "things"}, Object: parent, Took: 9},
			{At: changedAt, Type: model.Changed, Point: things, Object: child},
			{At: 4, Type: model.Read, Point: things, Object: child},
		}
		if got := StaleRead(trace, 9); (got.Change.Name == "child") != stale {
			t.Errorf("with the change at %d, got %+v", changedAt, got)
		}
	}
}

func TestASecondReconcileThatRemovesTheLastFinalizerMakesTheObjectGo(t *testing.T) {
	pools, pool := model.Point{Kind: model.KindRequest, Verb: "update", Resource: "pools"}, model.Object{Name: "pool", Version: "2"}
	trace := model.Trace{
		{At: 1, Type: model.Changed, Point: pools, Object: pool, Changes: []model.Change{{Path: "metadata.deletionGracePeriodSeconds", Value: model.Set}}},
		{At: 2, Type: model.Resynced},
		{At: 3, Type: model.Passed, Point: model.Point{Kind: model.KindReconcile}, Reconcile: 1},
		{At: 5, Type: model.Changed, Point: pools, Object: pool, Changes: []model.Change{{Value: model.Gone}}},
		{At: 6, Took: 2, Type: model.Passed, Point: pools, Object: pool, Code: 200, Reconcile: 1},
	}
	if got := MissedChangeOf(trace, 1).Corrected; got.At != 5 {
		t.Errorf("got %+v", got)
	}
}

func TestAStaleReadBeforeTheStepAtWhichDrainingHelpsHasNotDecided(t *testing.T) {
	things, thing, step := model.Point{Resource: "things"}, model.Object{Name: "thing"}, model.Step{Name: "go on"}
	trace := model.Trace{
		{Type: model.Held, Point: model.Point{Kind: model.KindWatch, Resource: "things"}, Object: model.Object{Name: "other"}, Took: 99},
		{Type: model.Changed, Point: things, Object: thing},
		{Type: model.Read, Point: things, Object: thing},
		{Type: model.Changed, Point: things, Object: thing},
		{Type: model.Passed, Point: step.Point()},
		{Type: model.Read, Point: things, Object: thing},
		{Type: model.Changed, Point: things, Object: thing},
		{Type: model.Read, Point: things, Object: thing},
	}
	for i := range trace {
		trace[i].At = time.Duration(i)
	}
	if got := StaleReadFrom(trace, step, 99); got.Read.At != 5 || got.Change.At != 3 {
		t.Errorf("got %+v", got)
	}
}
