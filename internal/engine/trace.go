package engine

import "time"

// Trace is what happened in a trial, in order of time.
type Trace []Event

// EventType says what an event records.
type EventType string

// The types of event.
const (
	// Passed is a passage through Site.
	Passed EventType = "passed"
	// Read is a controller's read from its cache.
	Read EventType = "read"
	// Held is the firing of the plan's hold number Hold at Site, for Took.
	Held EventType = "held"
	// Requeued is a reconcile that asked to run again after Took.
	Requeued EventType = "requeued"
	// Stepped is a step of the spec, named by Text.
	Stepped EventType = "step"
	// Waiting begins an Eventually whose timeout is Took.
	Waiting EventType = "waiting"
	// TimedOut ends an Eventually that failed after its timeout of Took.
	TimedOut EventType = "timed-out"
	// Overtime ends an Eventually that passed only after its timeout of Took.
	Overtime EventType = "overtime"
	// Violated is a broken invariant, named by Text.
	Violated EventType = "violated"
	// Leaked is the goroutines, in Text, that a stopped manager left behind.
	Leaked EventType = "leaked"
	// Truncated says that the trace reached its limit here.
	Truncated EventType = "truncated"
)

// Event is one line of a trace. It names objects and never holds their contents.
type Event struct {
	Type EventType     `json:"type"`
	At   time.Duration `json:"at"`
	Took time.Duration `json:"took,omitempty"`
	Site
	Object
	// Code is the HTTP status of a call.
	Code int `json:"code,omitempty"`
	// Line is the test's own source line, as file:number.
	Line string `json:"line,omitempty"`
	Text string `json:"text,omitempty"`
	Hold int    `json:"hold,omitempty"`
	// Repeat marks a poll or retry of a passage that is already in the trace.
	Repeat bool `json:"repeat,omitempty"`
	// InWait marks a call that the test made during an Eventually or Consistently.
	InWait bool `json:"inWait,omitempty"`
	// Early marks the start of a runnable that outlives the spec, which only a
	// fresh process can hold.
	Early bool `json:"early,omitempty"`
	// Restartable marks a call from a manager that FaultRestart can reach.
	Restartable bool `json:"restartable,omitempty"`
}

// End is when a hold was released.
func (e Event) End() time.Duration { return e.At + e.Took }

// Sent is when a call left, since it is recorded as it ends. For other events it is At.
func (e Event) Sent() time.Duration {
	if e.Type == Passed && e.IsCall() {
		return e.At - e.Took
	}
	return e.At
}

// SameObject reports whether two events of one trace are about one object.
func (e Event) SameObject(o Event) bool {
	return e.Name != "" && e.Name == o.Name && e.Namespace == o.Namespace && e.BaseResource() == o.BaseResource()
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
