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
