// Package trial is the vocabulary between the search, which asks for trials, and
// the workers, which run them.
package trial

import (
	"time"

	"github.com/unflake/unflake/internal/engine"
)

// Trial is one run of one spec under one plan.
type Trial struct {
	Plan engine.Plan
	// After is the specs to run first, with nothing held.
	After []string
	// Fresh asks for a process that has run no trial yet.
	Fresh bool
	// Last asks for the suite's teardown too, which ends the process.
	Last bool
	// Alone asks that no other trial runs meanwhile.
	Alone bool
	// Urgent is set while a failure is followed up. Other trials then give way.
	Urgent bool
	// Withdrawn is closed once the trial is not worth starting.
	Withdrawn <-chan struct{}
}

// Outcome is how a trial went. With no Failure and neither Slow nor Skipped, it passed.
type Outcome struct {
	Failure *Failure
	// Slow is set if the holds used up a timeout. The holds that ended after SlowFrom did.
	Slow     bool
	SlowFrom time.Duration
	// Skipped is why the spec did not run.
	Skipped string
	// Fresh is set if this was the first trial of its process.
	Fresh bool
	// Shared is set if the spec began with objects that its whole container uses.
	Shared bool
	// Took is when it ended, on the clock of its trace.
	Took  time.Duration
	Trace engine.Trace
	Log   string
}

// Failed reports whether the trial ended in the failure with that ID.
func (o Outcome) Failed(id string) bool { return o.Failure != nil && o.Failure.ID == id }

// Passed reports whether the spec ran and passed in time.
func (o Outcome) Passed() bool { return o.Failure == nil && !o.Slow && o.Skipped == "" }

// Unfired returns the holds of plan that did not fire.
func (o Outcome) Unfired(plan engine.Plan) engine.Plan {
	var unfired engine.Plan
	for i, h := range plan {
		if !o.Trace.Fired(i) {
			unfired = append(unfired, h)
		}
	}
	return unfired
}

// Failure is a spec's or a suite's failure.
type Failure struct {
	// ID is the same for the same assertion at the same call site, wherever its lines move.
	ID string
	// Lines is the call site as file:number, innermost first.
	Lines []string
	// Statement is the source at Lines[0], without its layout.
	Statement string
	// Says is one line of Message.
	Says    string
	Message string
	// Node names the suite-level node that failed, and is empty for a spec's failure.
	Node string
	// Timeout is the length of the wait that ran out, if one did.
	Timeout time.Duration
	At      time.Duration
}

// Line is the failure's own line, or "".
func (f Failure) Line() string {
	if len(f.Lines) == 0 {
		return ""
	}
	return f.Lines[0]
}
