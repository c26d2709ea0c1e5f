package model

import (
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Trace is what happened in a trial, in order of time.
type Trace []Event

// EventType says what an event records.
type EventType string

// The types of event.
const (
	// Passed is a hit of Point.
	Passed EventType = "passed"
	// Read is a controller's read from its cache.
	Read EventType = "read"
	// Held means that the plan's hold number Hold fired at Point and lasted Took. Ended says why it ended.
	Held EventType = "held"
	// Released ends the latest matching Held event. The runner merges the two.
	Released EventType = "released"
	// Requeued schedules a reconcile after Took. Outside a reconcile, it comes from an event handler.
	Requeued EventType = "requeued"
	// Changed is what a write did to an object, in Changes.
	Changed EventType = "changed"
	// ConsistentlyBegan begins a Consistently or a Never.
	ConsistentlyBegan EventType = "staying"
	// Resynced begins a resync, which requeues every reconciled object.
	Resynced EventType = "again"
	// Quiesced means that all actors became idle after a spec's body, unless Ended says that the limit was hit. One
	// comes before the resync and one after it.
	Quiesced EventType = "rested"
	// NodeBegan begins a Ginkgo node or a By, named by Text.
	NodeBegan EventType = "step"
	// SpecBegan begins the trial's own spec, in a trace that has other specs too.
	SpecBegan EventType = "spec"
	// Waiting begins a wait whose timeout is Took, or 0 if unknown. Text identifies the wait within the spec.
	Waiting EventType = "waiting"
	// Waited ends a wait that lasted Took. Ended says how.
	Waited EventType = "waited"
	// Violated is a broken invariant, named by Text.
	Violated EventType = "violated"
	// Leaked is the goroutines, in Text, that a stopped manager left behind.
	Leaked EventType = "leaked"
	// Truncated says that the trace reached its limit here.
	Truncated EventType = "truncated"
)

// Ending says why a hold or a wait ended.
type Ending string

// The endings of a hold. A hold that was still active when the trial ended has none.
const (
	Reached Ending = "reached"
	// GaveWay is a hold that was released early, because what it waited for could not happen first.
	GaveWay  Ending = "gave way"
	HitLimit Ending = "hit its limit"
)

// The endings of a wait.
const (
	Satisfied Ending = "satisfied"
	// Overtime is a wait that was satisfied after its timeout, with no starving to explain the delay.
	Overtime Ending = "overtime"
	// Expired is a wait that failed although its timeout was extended by the time that holds took.
	Expired Ending = "expired"
	// IdleTimedOut is a wait that was aborted by the idle timeout.
	IdleTimedOut Ending = "hopeless"
	// TimedOut is a wait that failed at a timeout that cannot be extended.
	TimedOut Ending = "timed out"
	// Left ends a hand-written wait, such as a loop. The engine cannot see whether it was satisfied.
	Left Ending = "left"
)

// Event is one line of a trace. It records only the names of objects and the fields that changed.
type Event struct {
	Type EventType     `json:"type"`
	At   time.Duration `json:"at"`
	Took time.Duration `json:"took,omitempty"`
	Point
	Object
	Changes []Change `json:"changes,omitempty"`
	// Code is the HTTP status of a call.
	Code int `json:"code,omitempty"`
	// Line is the source line as file:number: the spec's own, or that of a controller's call.
	Line string `json:"line,omitempty"`
	// Text depends on the type. For Changed, it lists the object's owners as Kind/name, separated by spaces. For a call
	// that the test makes through a helper, it is the helper's line.
	Text  string `json:"text,omitempty"`
	Hold  int    `json:"hold,omitempty"`
	Ended Ending `json:"ended,omitempty"`
	// Deadline is when the context of the test's call ends, on the clock of At.
	Deadline time.Duration `json:"deadline,omitempty"`
	// Reconcile numbers the reconcile that the event is part of.
	Reconcile int `json:"reconcile,omitempty"`
	// HappensAfter holds the trace indexes of the events that directly caused this one.
	HappensAfter []int `json:"ledBy,omitempty"`
	// NoOp marks a write that was refused, or changed nothing.
	NoOp bool `json:"futile,omitempty"`
	// OptimisticLock marks a patch of the test that has a resource version, and so can conflict as an update can.
	OptimisticLock bool `json:"optimisticLock,omitempty"`
	// Repeat marks a poll or retry of a hit that is already in the trace.
	Repeat bool `json:"repeat,omitempty"`
	// InWait marks a call that the test made during an Eventually or Consistently.
	InWait bool `json:"inWait,omitempty"`
	// Restartable marks a call from a manager that FaultRestart can restart.
	Restartable bool `json:"restartable,omitempty"`
}

// End is when a hold was released.
func (e Event) End() time.Duration { return e.At + e.Took }

// Sent is when a call was sent, since At is when it returned. For other events it is At.
func (e Event) Sent() time.Duration {
	if e.Type == Passed && e.IsCall() {
		return e.At - e.Took
	}
	return e.At
}

// IsHit reports whether the event is a hit of an injection point.
func (e Event) IsHit() bool { return e.Type == Passed || e.Type == Read }

// IsStep reports whether the event is the start of a step of the test.
func (e Event) IsStep() bool { return e.Type == Passed && e.Kind == KindStep }

// Accepted reports whether the event is a write that the API server accepted.
func (e Event) Accepted() bool {
	return e.Type == Passed && e.IsWrite() && e.Code >= http.StatusOK && e.Code < http.StatusMultipleChoices
}

// Conflicted reports whether the event is a write that was refused for a stale resourceVersion.
func (e Event) Conflicted() bool {
	return e.Type == Passed && e.IsWrite() && e.Code == http.StatusConflict && e.Verb != "create"
}

// Wrote reports whether the event is a write that changed something.
func (e Event) Wrote() bool { return e.Accepted() && !e.NoOp }

// Created reports whether the event is a write that made an object, as a create or a server-side apply does.
func (e Event) Created() bool {
	return e.Wrote() && (e.Verb == "create" || e.Code == http.StatusCreated)
}

// SameObject reports whether two events of one trace are about one object.
func (e Event) SameObject(o Event) bool {
	return e.Name != "" && e.Name == o.Name && e.Namespace == o.Namespace && e.Cluster == o.Cluster && e.GroupResource() == o.GroupResource()
}

// Fired reports whether the plan's hold number i fired.
func (t Trace) Fired(i int) bool {
	for _, e := range t {
		if e.Type == Held && e.Hold == i {
			return true
		}
	}
	return false
}

// Last returns the last event of a type.
func (t Trace) Last(typ EventType) (Event, bool) {
	for i := len(t) - 1; i >= 0; i-- {
		if t[i].Type == typ {
			return t[i], true
		}
	}
	return Event{}, false
}

// Object names an API object.
type Object struct {
	ObjectKind string `json:"objectKind,omitempty"`
	// Cluster numbers a process's API servers from 0, in order of first use. Another run may number them differently.
	Cluster    int    `json:"cluster,omitempty"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name,omitempty"`
	Version    string `json:"version,omitempty"`
	Finalizers int    `json:"finalizers,omitempty"`
	Deleting   bool   `json:"deleting,omitempty"`
	// Conditions lists the types of the true conditions. Only older reports, whose traces have no Changes, set it.
	Conditions []string `json:"conditions,omitempty"`
}

// SplitLine splits file:number. The number is 0 if there is none.
func SplitLine(place string) (file string, line int) {
	cut := strings.LastIndex(place, ":")
	line, _ = strconv.Atoi(place[cut+1:])
	return place[:max(cut, 0)], line
}
