package engine

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

type answer string

func (a answer) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(string(a)))}, nil
}

func recording(plan Plan) (*Engine, *Trace) {
	e, trace := New(), &Trace{}
	e.emit = func(m Message) { *trace = append(*trace, *m.Event) }
	e.Begin(plan)
	return e, trace
}

func TestHeldWatchLosesNothingAndDelaysDoNotAddUp(t *testing.T) {
	const events, hold = 2000, 100 * time.Millisecond
	var stream strings.Builder
	for i := range events {
		fmt.Fprintf(&stream, `{"type":"ADDED","object":{"kind":"Pod","metadata":{"name":"p%d","resourceVersion":"%d"}}}`+"\n", i, i)
	}
	e, trace := recording(Plan{{Site: Site{Kind: KindWatch}, For: Length(hold)}})
	req, _ := http.NewRequest(http.MethodGet, "https://127.0.0.1/api/v1/pods?watch=true", nil)
	began := time.Now()
	resp, err := e.watch(managerOf(e.NewManager(context.Background())), "pods", req, answer(stream.String()))
	if err != nil {
		t.Fatal(err)
	}
	got, err := io.ReadAll(resp.Body)
	if took := time.Since(began); err != nil || string(got) != stream.String() || took < hold || took > events*hold/2 {
		t.Errorf("got %d of %d bytes in %s: %v", len(got), stream.Len(), took, err)
	}
	if last, _ := trace.Last(Passed); last.Nth != events || last.Name != "p1999" {
		t.Errorf("the last passage is %+v", last)
	}
}

func TestFaultsReachOnlyControllersAndOnlyOnce(t *testing.T) {
	e, _ := recording(Plan{{Fault: FaultConflict}})
	base := e.NewManager(context.Background())
	controller := e.Runnable(base, "c", true)(base)
	for i, c := range []struct {
		ctx  context.Context
		want int
	}{{base, 200}, {controller, 409}, {controller, 200}} {
		req, _ := http.NewRequestWithContext(c.ctx, http.MethodPut, "https://127.0.0.1/api/v1/namespaces/n/pods/p/status", nil)
		if resp, err := e.Transport(base, answer("{}")).RoundTrip(req); err != nil || resp.StatusCode != c.want {
			t.Errorf("call %d: got %v, %v; want %d", i, resp, err, c.want)
		}
	}
}

func TestTraceIsBounded(t *testing.T) {
	e, trace := recording(nil)
	for range 3 * maxEvents {
		e.record(Event{Type: Passed})
	}
	if _, said := trace.Last(Truncated); len(*trace) > maxEvents+1 || !said {
		t.Errorf("got %d events, truncation noted: %t", len(*trace), said)
	}
}

func TestDescribeTakesAnyBytes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		body := append([]byte("k8s\x00"), rapid.SliceOf(rapid.ByteRange(0, 40)).Draw(t, "message")...)
		if o := describe(body); !strings.Contains(string(body), o.Name) {
			t.Fatalf("invented the name %q", o.Name)
		}
	})
}

func TestAHeldCallIsNoLeak(t *testing.T) {
	e, _ := recording(Plan{{For: Length(LeakGrace + time.Second)}})
	label := Labelled(context.Background(), func(ctx context.Context) {
		go e.hold(ctx, Site{Kind: KindRequest}, Object{}, time.Now())
	})
	if left, _ := AwaitExit(label); len(left) > 0 {
		t.Errorf("got the leak %s", left[0].Text)
	}
}
