package engine

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/unflake/unflake/internal/engine/wire"

	corev1 "k8s.io/api/core/v1"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"pgregory.net/rapid"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/unflake/unflake/internal/model"
)

type answer string

func (a answer) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(string(a)))}, nil
}

func recording(plan model.Plan) (*Engine, *model.Trace) {
	e, trace := New(), &model.Trace{}
	e.emit = func(m model.Message) { *trace = append(*trace, *m.Event) }
	e.Begin(plan)
	return e, trace
}

// send makes a call that succeeds.
func send(ctx context.Context, e *Engine, method, path string) {
	req, _ := http.NewRequestWithContext(ctx, method, "https://127.0.0.1"+path, nil)
	_, _ = e.Transport(context.Background(), answer("{}")).RoundTrip(req)
}

func TestHeldWatchLosesNothingAndDelaysDoNotAddUp(t *testing.T) {
	const events, hold = 2000, time.Second
	var stream strings.Builder
	for i := range events {
		fmt.Fprintf(&stream, `{"type":"ADDED","object":{"kind":"Pod","metadata":{"name":"p%d","resourceVersion":"%d"}}}`+"\n", i, i)
	}
	e, trace := recording(model.Plan{{Point: model.Point{Kind: model.KindWatch}, For: model.Length(hold)}})
	req, _ := http.NewRequest(http.MethodGet, "https://127.0.0.1/api/v1/pods?watch=true", nil)
	resp, err := e.watch(managerOf(e.NewManager(context.Background())), model.Point{Resource: "pods"}, req, answer(stream.String()))
	if err != nil {
		t.Fatal(err)
	}
	got, err := io.ReadAll(resp.Body)
	if err != nil || string(got) != stream.String() {
		t.Errorf("got %d of %d bytes: %v", len(got), stream.Len(), err)
	}
	// Each hold counts from when its event arrived, and the stream is read ahead while the first is held.
	var holds model.Trace
	for _, ev := range *trace {
		if ev.Type == model.Held {
			holds = append(holds, ev)
		}
	}
	final, _ := trace.Last(model.Passed)
	if len(holds) != events || final.At < holds[events-1].End() || !slices.ContainsFunc(holds[1:], func(ev model.Event) bool { return ev.At < holds[0].End() }) {
		t.Errorf("got %d holds, of which the first two are %+v", len(holds), holds[:2])
	}
	if last, _ := trace.Last(model.Passed); last.Nth != events || last.Name != "p1999" {
		t.Errorf("the last passage is %+v", last)
	}
}

func TestFaultsReachOnlyControllersAndOnlyOnce(t *testing.T) {
	e, _ := recording(model.Plan{{Fault: model.FaultConflict}})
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

func TestALongTraceKeepsWhatVerdictsRestOn(t *testing.T) {
	e, trace := recording(model.Plan{{Point: model.Point{Kind: model.KindStart}, For: 1}})
	for range 3 * maxEvents {
		e.record(model.Event{Type: model.Passed})
	}
	e.hold(context.Background(), model.Point{Kind: model.KindStart}, model.Object{}, time.Now())
	e.Violation("never", "", "", "", "", "")
	_, said := trace.Last(model.Truncated)
	if _, violated := trace.Last(model.Violated); len(*trace) > maxEvents+3 || !said || !violated || !trace.Fired(0) {
		t.Errorf("got %d events; truncation noted: %t, violation: %t, hold: %t", len(*trace), said, violated, trace.Fired(0))
	}
}

func TestDescribeReadsWhatTheAPIServerWrites(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[a-z0-9.-]{1,200}`)
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
			Name: text.Draw(t, "name"), Namespace: text.Draw(t, "namespace"), ResourceVersion: text.Draw(t, "version"),
			Generation: rapid.Int64().Draw(t, "generation"), Finalizers: rapid.SliceOfN(text, 0, 3).Draw(t, "finalizers"),
		}}
		if rapid.Bool().Draw(t, "deleting") {
			pod.DeletionTimestamp = &metav1.Time{Time: time.Unix(1, 0)}
		}
		want := model.Object{ObjectKind: "Pod", Namespace: pod.Namespace, Name: pod.Name, Version: pod.ResourceVersion, Finalizers: len(pod.Finalizers), Deleting: pod.DeletionTimestamp != nil}
		for _, format := range []string{runtime.ContentTypeJSON, runtime.ContentTypeProtobuf} {
			info, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), format)
			body, err := runtime.Encode(scheme.Codecs.EncoderForVersion(info.Serializer, corev1.SchemeGroupVersion), pod)
			if got := wire.ObjectOf(body); err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("%s: got %+v, %v", format, got, err)
			}
			if cut := wire.ObjectOf(body[:rapid.IntRange(0, len(body)).Draw(t, "length")]); cut.Name != "" && cut.Name != pod.Name {
				t.Fatalf("%s, cut off: got the name %q", format, cut.Name)
			}
		}
	})
}

func TestTwoGroupsWithOnePluralAreTwoPoints(t *testing.T) {
	e, trace := recording(model.Plan{{Point: model.Point{Group: "b.example.com", Resource: "things", When: model.Before}, For: 1}})
	for _, path := range []string{"/api/v1/things/x", "/apis/a.example.com/v1/namespaces/n/things/x", "/apis/b.example.com/v1/things/x"} {
		send(context.Background(), e, http.MethodGet, path)
	}
	var got []string
	for _, ev := range *trace {
		got = append(got, string(ev.Type)+" "+ev.Hit().String())
	}
	want := []string{"passed test get things #1", "passed test get things.a.example.com #1", "held test before get things.b.example.com #1", "passed test get things.b.example.com #1"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAHeldCallIsNoLeak(t *testing.T) {
	const long = model.Length(LeakGrace + time.Second)
	for name, plan := range map[string]model.Plan{"timed": {{Point: model.Point{Kind: model.KindRequest, When: model.Before}, For: long}}, "starved": starveWrites(long)} {
		t.Run(name, func(t *testing.T) {
			e, trace := recording(plan)
			label := Labelled(context.Background(), func(context.Context) { startWriter(e, 1) })
			if left, _ := AwaitExit(label); len(left) > 0 {
				t.Errorf("got the leak %s", left[0].Text)
			}
			if held := endings(e, trace, model.Held); len(held) != 1 {
				t.Errorf("%d calls were held", len(held))
			}
		})
	}
}

func TestAHandMadeControllerIsNamedForItsType(t *testing.T) {
	for function, want := range map[string]string{
		"example.com/a/jobs.NewController": "jobs.Controller", "example.com/a/jobs.NewControllerWithClock.func1": "jobs.Controller",
		"example.com/a/jobs.(*Controller).sync": "jobs.Controller", "example.com/a/jobs.(*Queue[...]).Run": "jobs.Queue", "jobs.New": "jobs",
	} {
		if got := ownerOf(function); got != want {
			t.Errorf("%s: got %q, want %q", function, got, want)
		}
	}
}

func TestAListEndsARelistFault(t *testing.T) {
	e, point := New(), model.Point{Resource: "pods"}
	e.unmanaged.broken["pods"] = true
	e.endRelist(e.unmanaged, point)
	req, _ := http.NewRequest(http.MethodGet, "https://127.0.0.1/api/v1/pods?watch=true", nil)
	if resp, err := e.watch(e.unmanaged, point, req, answer("")); err != nil || resp.StatusCode != http.StatusOK {
		t.Errorf("the next watch got %+v, %v", resp, err)
	}
}

func TestAPatchWithAResourceVersionHasAnOptimisticLock(t *testing.T) {
	for body, want := range map[string]bool{`{"metadata":{"resourceVersion":"7"}}`: true, `{"spec":{"resourceVersion":"7"}}`: false, `[{"op":"add"}]`: false} {
		e, trace := recording(nil)
		req, _ := http.NewRequest(http.MethodPatch, "https://127.0.0.1/api/v1/namespaces/n/pods/p", strings.NewReader(body))
		if _, err := e.Transport(context.Background(), answer("{}")).RoundTrip(req); err != nil {
			t.Fatal(err)
		}
		if last, _ := trace.Last(model.Passed); last.OptimisticLock != want {
			t.Errorf("%s: got %+v", body, last)
		}
	}
}

func TestOneNameInTwoClustersIsTwoObjects(t *testing.T) {
	var trace model.Trace
	e := Local(model.Part{}, codec, func(m model.Message) { trace = append(trace, *m.Event) })
	for _, address := range []string{"127.0.0.1:1", "127.0.0.1:2"} {
		req, _ := http.NewRequest(http.MethodPut, "https://"+address+"/api/v1/namespaces/n/pods/p", nil)
		same := answer(`{"kind":"Pod","metadata":{"namespace":"n","name":"p","resourceVersion":"7"},"status":{"phase":"Running"}}`)
		if _, err := e.Transport(context.Background(), same).RoundTrip(req); err != nil {
			t.Fatal(err)
		}
	}
	changes := slices.DeleteFunc(slices.Clone(trace), func(ev model.Event) bool { return ev.Type != model.Changed })
	if len(changes) != 2 || changes[0].SameObject(changes[1]) || changes[0].Ordinal == changes[1].Ordinal {
		t.Errorf("got the changes %+v", changes)
	}
	if last, _ := trace.Last(model.Passed); !last.Wrote() {
		t.Errorf("the second write counts as futile: %+v", last)
	}
}

func TestOnlyALongDelayThatBringsAReconcileSoonerIsTraced(t *testing.T) {
	e, trace := recording(nil)
	base := e.NewManager(context.Background())
	controller := e.Runnable(base, "c", true)(base)
	for _, delay := range []time.Duration{time.Hour, 2 * time.Hour, time.Minute, time.Second} {
		e.Delayed(controller, "", "it", delay)
	}
	var traced []time.Duration
	for _, ev := range *trace {
		if ev.Type == model.Requeued && ev.Actor == "c" && ev.Name == "it" {
			traced = append(traced, ev.Took)
		}
	}
	if !slices.Equal(traced, []time.Duration{time.Hour, time.Minute}) {
		t.Errorf("got %v", traced)
	}
}

func TestADeleteEventHasAVerbAndIsCountedWithTheOthers(t *testing.T) {
	e, trace := recording(model.Plan{{Point: model.Point{Kind: model.KindWatch, Verb: "delete"}, For: 1}})
	var stream strings.Builder
	for _, change := range []string{"ADDED", "MODIFIED", "DELETED"} {
		fmt.Fprintf(&stream, `{"type":%q,"object":{"kind":"Pod","metadata":{"name":"p"}}}`+"\n", change)
	}
	req, _ := http.NewRequest(http.MethodGet, "https://127.0.0.1/api/v1/pods?watch=true", nil)
	resp, err := e.watch(managerOf(e.NewManager(context.Background())), model.Point{Resource: "pods"}, req, answer(stream.String()))
	if err != nil {
		t.Fatal(err)
	}
	_, _ = io.Copy(io.Discard, resp.Body)
	if held := slices.DeleteFunc(*trace, func(ev model.Event) bool { return ev.Type != model.Held }); len(held) != 1 || held[0].Time != 3 {
		t.Errorf("got the holds %+v", held)
	}
}

var codec = Codec{AsJSON: func([]byte) []byte { return nil }, MergePatch: jsonpatch.CreateMergePatch}
