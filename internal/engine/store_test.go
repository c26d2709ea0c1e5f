package engine

import (
	"io"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// reply is an API server that always gives the same response.
type reply struct {
	code int
	body string
}

func (r reply) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := answer(r.body).RoundTrip(req)
	resp.StatusCode = r.code
	return resp, err
}

const thing = `{"kind":"Thing","metadata":{"name":"x","resourceVersion":"1"}}`

func withPostconditions() (*Engine, *model.Trace) {
	e, trace := recording(nil)
	e.store = newObjectStore(Codec{})
	e.store.AsJSON = func([]byte) []byte { return nil }
	return e, trace
}

func apply(t *testing.T, e *Engine) {
	req, _ := http.NewRequest(http.MethodPatch, "https://127.0.0.1/api/v1/things/x", nil)
	if _, err := e.Transport(t.Context(), reply{http.StatusCreated, thing}).RoundTrip(req); err != nil {
		t.Fatal(err)
	}
}

func TestAnAppliedObjectIsThere(t *testing.T) {
	e, trace := withPostconditions()
	apply(t, e)
	if change, _ := trace.Last(model.Changed); !slices.Equal(change.Changes, []model.Change{{Value: model.There}}) {
		t.Errorf("got %v", change.Changes)
	}
	if write, _ := trace.Last(model.Passed); !write.Created() {
		t.Errorf("got %+v", write)
	}
}

func TestAnObjectThatStopsMatchingASelectorIsNotGone(t *testing.T) {
	for query, want := range map[string]string{"": model.Gone, "&labelSelector=a": model.There, "&fieldSelector=a": model.There} {
		e, _ := withPostconditions()
		apply(t, e)
		req, _ := http.NewRequest(http.MethodGet, "https://127.0.0.1/api/v1/things?watch=true"+query, nil)
		resp, err := e.watch(e.unmanaged, model.Point{Resource: "things"}, req, answer(`{"type":"DELETED","object":`+thing+"}\n"))
		if err == nil {
			_, err = io.ReadAll(resp.Body)
		}
		if err != nil || !e.isTrue(model.Postcondition{Resource: "things", Name: "x", Change: model.Change{Value: want}}) {
			t.Errorf("with %q, it is not %s: %v", query, want, err)
		}
	}
}

func TestOnlyAPriorityQueueForgetsATimedRequeue(t *testing.T) {
	for _, priorityQueue := range []bool{true, false} {
		e, trace := recording(nil)
		base := e.NewManager(t.Context())
		reconciledAgain := false
		for _, requeueAfter := range []time.Duration{time.Hour, 0} {
			_, done := e.Reconcile(e.Runnable(base, "writer", true)(base), "n", "x", priorityQueue, func() { reconciledAgain = true })
			done(requeueAfter, false)
		}
		e.ReconcileAgain()
		if requeue, _ := trace.Last(model.Requeued); reconciledAgain != priorityQueue || (requeue.Reconcile == 1) != priorityQueue {
			t.Errorf("with a priority queue %t: reconciled again %t, and reconcile %d has the last requeue", priorityQueue, reconciledAgain, requeue.Reconcile)
		}
	}
}
