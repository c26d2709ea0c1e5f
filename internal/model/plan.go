package model

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Plan is the holds of one trial. A control has none. Where several passages could go on,
// that of the earliest hold does.
type Plan []Hold

func (p Plan) String() string {
	holds := make([]string, len(p))
	for i, h := range p {
		holds[i] = h.String()
	}
	return strings.Join(holds, "; ")
}

// HasFault reports whether the plan invents an error.
func (p Plan) HasFault() bool {
	return slices.ContainsFunc(p, func(h Hold) bool { return h.Fault != "" })
}

// HasTimed reports whether any hold ends after a length of time.
func (p Plan) HasTimed() bool { return slices.ContainsFunc(p, Hold.Timed) }

// LongestDelay is the length of the longest timed hold, or 0.
func (p Plan) LongestDelay() (longest time.Duration) {
	for _, h := range p {
		if h.Timed() {
			longest = max(longest, time.Duration(h.For))
		}
	}
	return longest
}

// AwaitsSecond reports whether a hold ends with a whole second, so that no order and no length is what matters.
func (p Plan) AwaitsSecond() bool {
	return slices.ContainsFunc(p, func(h Hold) bool { return h.Until.State == StateSecond })
}

// Hold is a site and what it waits for or, with Fault, what goes wrong there.
type Hold struct {
	Point
	// From, if set, is the passage from which on the hold applies.
	From  Point `json:"from,omitzero"`
	Until Until `json:"until,omitzero"`
	// Postcondition is what StateFact waits for.
	Postcondition Postcondition `json:"fact,omitzero"`
	// Patience is how long the test must have been waiting before a passage goes on for its sake.
	Patience Length `json:"patience,omitempty"`
	// For is the hold's length or, with Until, its limit.
	For   Length `json:"for,omitempty"`
	Fault Fault  `json:"fault,omitempty"`
	// Target is the source line of the read for StateLive, and the controller for StateWatched.
	Target string `json:"target,omitempty"`
}

// Timed reports whether the hold ends after a length of time.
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
	// StateWaiting is the test polling in vain while all else is quiet.
	StateWaiting State = "waiting"
	// StateNeeded is StateWaiting, but outlasts a Consistently, which may serve as a sleep for another object.
	StateNeeded State = "needed"
	// StateQuiet is all other actors having nothing to do.
	StateQuiet State = "quiet"

	// StateSecond is the next whole second of the wall clock having begun. Timestamps in Kubernetes have no fraction.
	StateSecond State = "second"
	// StateDrained is all being quiet after what is held has gone on, one passage at a time.
	StateDrained State = "settled"
	// StatePostcondition is the hold's fact being true. The test waits for it as in an Eventually.
	StatePostcondition State = "fact"
	// StateResynced is the second reconcile having been made: before the step if the hold says so, and
	// else whenever a wait in it is stuck.
	StateResynced State = "reconciled"
	// StateRetried holds nothing. A write of the step that is refused is made again.
	StateRetried State = "retried"
	// StateRetriedOnConflict is StateRetried for a conflict alone, since the spec may expect any other refusal.
	StateRetriedOnConflict State = "retriedOnConflict"
)

// These states change what a controller does. Experiments use them, and a stored plan cannot.
const (
	// StateLive sends a cached read to the API server.
	StateLive State = "live"
	// StateWatched requeues a controller's objects after each event of a watch.
	StateWatched State = "watched"
	// StateWithheld keeps a write back until the spec's body has ended, whatever the test waits for.
	StateWithheld State = "withheld"
)

// StepStates is the states that only a hold on a step or on a call of the test can wait for.
var StepStates = []State{StateDrained, StatePostcondition, StateResynced, StateRetried, StateRetriedOnConflict}

// Until is what ends a hold: a state or a passage. A call has passed once it is answered
// or, with When set to Before, once its actor has come to it.
type Until struct {
	State State
	Hit   Point
}

func (u Until) String() string { return string(u.State) + u.Hit.String() }

// Hint is for the error about a value that is none.
func (Until) Hint() string { return "a state such as waiting or quiet, or a site" }

// MarshalJSON writes a state as a word and a passage as an object.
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

// Fault is an error that did not happen. It strikes once in a trial.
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

// Hint is for the error about a value that is none.
func (Length) Hint() string { return "a length such as 500ms" }

// MarshalText implements encoding.TextMarshaler.
func (l Length) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (l *Length) UnmarshalText(text []byte) error {
	d, err := time.ParseDuration(string(text))
	*l = Length(d)
	return err
}

// HoldsServer reports whether the plan needs a plane whose API server can be made to lag.
func (p Plan) HoldsServer() bool {
	return slices.ContainsFunc(p, func(h Hold) bool { return h.Kind == KindServer || h.Actor == ActorServer })
}

// Reaches reports whether the fault could really happen at the passage. None
// reaches a call that is not known to be a controller's.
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

// DefaultPatience outlasts a few round trips to the API server, so that the free actors go first.
const DefaultPatience = 150 * time.Millisecond
