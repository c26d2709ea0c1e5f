package explain

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
)

func TestOnlyASpecThatNeverPassesIsSaidToLackItsCRD(t *testing.T) {
	missing := model.Failure{Message: `no matches for kind "Certificate" in version "cert-manager.io/v1"`}
	for verdict, lacks := range map[judge.Verdict]bool{judge.Broken: true, judge.Flaky: false} {
		if cause := Finding(judge.Finding{Verdict: verdict, Failure: missing}).Cause; strings.Contains(cause, "lacks that CRD") != lacks {
			t.Errorf("%s: got %q", verdict, cause)
		}
	}
}

func TestAPlanIsPutIntoWords(t *testing.T) {
	idle, waiting := model.Until{State: model.StateQuiet}, model.Until{State: model.StateWaiting}
	for want, hold := range map[string]model.Hold{
		"the start of each controller is delayed until all else is idle, after the manager's 2nd start": {Point: model.Point{Kind: model.KindStart, Start: 2}, Until: idle},
		"each API call by the test is delayed until the controllers are idle":                           {Point: model.Point{Kind: model.KindTest, When: model.Before}, Until: idle},
		"each watch event for roles on its way to the manager's cache is delayed until the test waits":  {Point: model.Point{Kind: model.KindWatch, Resource: "roles"}, Until: waiting},
	} {
		if got := FailsWhen(model.Plan{hold}); got != want {
			t.Errorf("got %q", got)
		}
	}
}

func TestAnObjectWithAGeneratedNameHasOneNameInAFinding(t *testing.T) {
	step := model.Step{Name: "It: read() #1", Line: "a_test.go:2"}
	cluster := model.Point{Kind: model.KindTest, Actor: model.ActorTest, Verb: "get", Resource: "clusters", Ordinal: 1}
	ready := model.Postcondition{Resource: "clusters", Kind: "Cluster", Name: "test-other", Ordinal: 1, Change: model.Change{Path: "status.ready", Value: "true"}}
	f := judge.Finding{Verdict: judge.Race, Failure: model.Failure{At: 3}}
	f.Remedy, f.Failing.Failure = model.Remedy{{Kind: model.RemedyWait, At: step, Postconditions: []model.Postcondition{ready}}}, &f.Failure
	f.Failing.Trace = model.Trace{
		{Type: model.Passed, At: 1, Point: step.Point()},
		{Type: model.Passed, At: 2, Code: http.StatusOK, Point: cluster, Object: model.Object{ObjectKind: "Cluster", Namespace: "ns", Name: "test-this"}},
	}
	if got := fmt.Sprint(Finding(f)); strings.Contains(got, "test-other") || !strings.Contains(got, "wait until Cluster ns/test-this has status.ready = true") {
		t.Errorf("got %s", got)
	}
}

func TestALateTestIsToldAtItsLongestDelay(t *testing.T) {
	r := run{Finding: judge.Finding{Plan: model.Plan{{Point: model.Point{Kind: model.KindTest}, Until: model.Until{State: model.StateDrained}}}}}
	var now time.Duration
	for i, length := range []time.Duration{10, 90, 20, 200} {
		call := model.Point{Kind: model.KindTest, Actor: model.ActorTest, Verb: "update", Nth: i + 1}
		r.trace = append(r.trace, model.Event{Type: model.Held, Point: call, At: now, Took: length}, model.Event{Type: model.Passed, Point: call, At: now + length + 1})
		now += length + 2
	}
	r.Failure.At = now - 100 // the last delay is in the teardown
	if _, call := r.longestDelayOfTheTest(); call.Nth != 2 {
		t.Errorf("got %+v", call)
	}
}

func TestAStaleReadIsToldIfTheControllerNeverLooksAgain(t *testing.T) {
	reconcile := model.Event{Type: model.Passed, At: 1, Reconcile: 1, Point: model.Point{Kind: model.KindReconcile, Actor: "packer"}, Object: model.Object{Name: "order"}}
	read := model.Event{Type: model.Read, At: 2, Reconcile: 1, Point: model.Point{Kind: model.KindRead, Actor: "packer", Verb: "get", Resource: "namespaces"}}
	for at, want := range map[time.Duration]bool{3: false, 5: true} {
		again := reconcile
		again.At, again.Reconcile = at, 2
		f := judge.Finding{Verdict: judge.Race, Failure: model.Failure{At: 4}}
		f.MissedChange.Reconcile, f.MissedChange.Read = reconcile, read
		f.Failing.Failure, f.Failing.Trace = &f.Failure, model.Trace{reconcile, read, again}
		if story := fmt.Sprint(runOf(f).story()); strings.Contains(story, "from its cache, and gets NotFound") != want {
			t.Errorf("with another reconcile at %d, the story is %s", at, story)
		}
	}
}
