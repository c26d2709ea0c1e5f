package model

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Plan is the holds of one trial. A control has none. If several held hits could be released, the one whose hold is
// listed first is.
type Plan []Hold

func (p Plan) String() string {
	holds := make([]string, len(p))
	for i, h := range p {
		holds[i] = h.String()
	}
	return strings.Join(holds, "; ")
}

// HasFault reports whether the plan injects a fault.
func (p Plan) HasFault() bool {
	return slices.ContainsFunc(p, func(h Hold) bool { return h.Fault != "" })
}

// HasTimed reports whether any hold ends after a fixed duration.
func (p Plan) HasTimed() bool { return slices.ContainsFunc(p, Hold.Timed) }

// DelaysOnlyTheTest reports whether there are holds, and all are on the test's own calls and steps.
func (p Plan) DelaysOnlyTheTest() bool {
	return len(p) > 0 && !slices.ContainsFunc(p, func(h Hold) bool { return h.Kind != KindTest && h.Kind != KindStep })
}

// LongestDelay is the length of the longest timed hold, or 0.
func (p Plan) LongestDelay() (longest time.Duration) {
	for _, h := range p {
		if h.Timed() {
			longest = max(longest, time.Duration(h.For))
		}
	}
	return longest
}

// AwaitsSecond reports whether a hold waits for the next wall-clock second. If so, what matters is crossing that
// boundary, not an order or a length.
func (p Plan) AwaitsSecond() bool {
	return slices.ContainsFunc(p, func(h Hold) bool { return h.Until.State == StateSecond })
}

// Hold is an injected delay: an injection point and what it waits for. With Fault, it injects an error there instead.
type Hold struct {
	Point
	// From, if set, is the hit that activates the hold.
	From  Point `json:"from,omitzero"`
	Until Until `json:"until,omitzero"`
	// Postcondition is what StatePostcondition waits for.
	Postcondition Postcondition `json:"fact,omitzero"`
	// Patience is how long the test must have been waiting before a held hit is released to unblock it.
	Patience Length `json:"patience,omitempty"`
	// For is the hold's length or, with Until, its limit.
	For   Length `json:"for,omitempty"`
	Fault Fault  `json:"fault,omitempty"`
	// Target is the source line of the read for StateLive, and the controller for StateWatched.
	Target string `json:"target,omitempty"`
}

// Timed reports whether the hold ends after a fixed duration.
func (h Hold) Timed() bool { return h.Fault == "" && h.Until == Until{} }

func (h Hold) String() string {
	switch {
	case h.Fault != "":
		return fmt.Sprintf("%s: fault %s", h.Point, h.Fault)
	case h.Timed():
		return fmt.Sprintf("%s: %s", h.Point, h.For)
	}
	text := fmt.Sprintf("%s: until %s", h.Point, h.Until)
	if h.Postcondition != (Postcondition{}) {
		text += " " + h.Postcondition.String()
	}
	if h.From != (Point{}) {
		text += ", from " + h.From.String()
	}
	return text
}

// State is a state of the whole trial.
type State string

// The states that a hold can wait for.
const (
	// StateWaiting means that the test is polling without success while all other actors are idle.
	StateWaiting State = "waiting"
	// StateNeeded is StateWaiting, but also lasts through a Consistently, which a spec may use as a sleep for another object.
	StateNeeded State = "needed"
	// StateQuiet means that all other actors are idle.
	StateQuiet State = "quiet"

	// StateSecond means that the next wall-clock second has begun. Kubernetes timestamps have no fraction of a second.
	StateSecond State = "second"
	// StateDrained means that the held hits have been released, one at a time, and all actors are idle.
	StateDrained State = "settled"
	// StatePostcondition means that the hold's Postcondition is true. The test waits for it as it would in an Eventually.
	StatePostcondition State = "fact"
	// StateResynced requeues every reconciled object: before the step if When is Before, and otherwise whenever a wait
	// in the step is stuck.
	StateResynced State = "reconciled"
	// StateRetried delays nothing. It retries any write in the step that the API server refuses.
	StateRetried State = "retried"
	// StateRetriedOnConflict is StateRetried for conflicts only, since the spec may expect any other refusal.
	StateRetriedOnConflict State = "retriedOnConflict"
)

// These states change what a controller does. Experiments use them, and a stored plan cannot.
const (
	// StateLive sends a cached read to the API server.
	StateLive State = "live"
	// StateWatched requeues a controller's objects after each event of a watch.
	StateWatched State = "watched"
	// StateWithheld blocks a write until the spec's body has ended, even if the test waits for it.
	StateWithheld State = "withheld"
)

// StepStates lists the states that are valid only for a hold on a step or on one of the test's calls.
var StepStates = []State{StateDrained, StatePostcondition, StateResynced, StateRetried, StateRetriedOnConflict}

// Until is what ends a hold: a state or a hit. An API call counts as hit once its response arrives or, if When is
// Before, once its actor is about to send it.
type Until struct {
	State State
	Hit   Point
}

func (u Until) String() string { return string(u.State) + u.Hit.String() }

// Hint describes the valid values, for the error about an invalid one.
func (Until) Hint() string { return "a state such as waiting or quiet, or an injection point" }

// MarshalJSON writes a state as a string and a hit as an object.
func (u Until) MarshalJSON() ([]byte, error) {
	if u.State != "" {
		return json.Marshal(u.State)
	}
	return json.Marshal(u.Hit)
}

// UnmarshalJSON implements json.Unmarshaler.
func (u *Until) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte(`"`)) {
		return json.Unmarshal(data, &u.State)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(&u.Hit)
}

// Fault is an injected error. It fires at most once in a trial.
type Fault string

// The faults.
const (
	FaultConflict Fault = "conflict"
	FaultError    Fault = "error"
	FaultLost     Fault = "lost-answer"
	FaultRelist   Fault = "relist"
	FaultRestart  Fault = "restart"
)

// Length is a duration that is stored as people write it: "1.5s".
type Length time.Duration

func (l Length) String() string { return time.Duration(l).String() }

// Hint describes the valid values, for the error about an invalid one.
func (Length) Hint() string { return "a length such as 500ms" }

// MarshalText implements encoding.TextMarshaler.
func (l Length) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (l *Length) UnmarshalText(text []byte) error {
	d, err := time.ParseDuration(string(text))
	*l = Length(d)
	return err
}

// HoldsServer reports whether the plan needs a control plane whose API server can be made to lag.
func (p Plan) HoldsServer() bool {
	return slices.ContainsFunc(p, func(h Hold) bool { return h.Kind == KindServer || h.Actor == ActorServer })
}

// Reaches reports whether the fault could really happen at the hit. No fault applies to a call unless the call is known
// to be a controller's.
func (f Fault) Reaches(hit Point, restartable bool) bool {
	if f == FaultRelist {
		return hit.Kind == KindWatch
	}
	if hit.Kind != KindRequest || hit.Actor == ActorBackground || !hit.IsWrite() {
		return false
	}
	switch f {
	case FaultConflict:
		return hit.Verb == "update"
	case FaultRestart:
		return restartable
	default:
		return true
	}
}

// DefaultPatience outlasts a few round trips to the API server, so that the actors that are not held go first.
const DefaultPatience = 150 * time.Millisecond
