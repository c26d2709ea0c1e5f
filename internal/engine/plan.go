package engine

import (
	"fmt"
	"time"
)

// Plan is the holds of one trial. A control has none.
type Plan []Hold

// Hold is a site and how long it waits or, with Fault, what goes wrong there.
type Hold struct {
	Site
	For   Length `json:"for,omitempty"`
	Fault Fault  `json:"fault,omitempty"`
}

func (h Hold) String() string {
	if h.Fault != "" {
		return fmt.Sprintf("%s: fault %s", h.Site, h.Fault)
	}
	return fmt.Sprintf("%s: %s", h.Site, h.For)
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

// MarshalText implements encoding.TextMarshaler.
func (l Length) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (l *Length) UnmarshalText(text []byte) error {
	d, err := time.ParseDuration(string(text))
	*l = Length(d)
	return err
}
