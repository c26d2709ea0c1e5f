package model

import "time"

// Trial is one run of one spec under one plan.
type Trial struct {
	Plan Plan `json:"plan,omitempty"`
	Scenario
	Options
	// Alone asks that no other trial runs beside it.
	Alone bool `json:"askedAlone,omitempty"`
	// UnusedPlane asks for a control plane that no earlier trial has used.
	UnusedPlane bool `json:"unusedPlane,omitempty"`
}

// Options is how the engine runs a trial, besides its plan.
type Options struct {
	// FastPolling lets the spec poll more often than it asks to. Such a trial is exploratory, and confirms nothing.
	FastPolling bool `json:"looking,omitempty"`
	// IdleTimeout, if set, is how long the controllers must be idle before a wait is aborted.
	IdleTimeout time.Duration `json:"hopeless,omitempty"`
	IdlePeriod  IdlePeriod    `json:"rest,omitempty"`
	// LastStep, if set, is the last step of interest. The trial ends as Skipped once the spec is past it, or is stuck
	// there in a wait that cannot be aborted.
	LastStep Point `json:"lastStep,omitzero"`
}

// IdlePeriod is how long all actors must be idle after a spec's body before the resync. With 0, there is no resync.
type IdlePeriod time.Duration

// The idle periods. The engine cannot see a controller's own timers, so only the long period, which outlasts the usual
// timers, confirms anything.
const (
	ShortIdlePeriod = IdlePeriod(DefaultPatience)
	LongIdlePeriod  = IdlePeriod(2 * time.Second)
)

// Why a trial with a LastStep is skipped.
const (
	PastLastStep    = "it got past the step in question"
	StuckInLastStep = "it was stuck in the step in question"
)

// PredecessorFailed begins the reason for a skip when an earlier spec in the trial fails. The failure belongs to that
// earlier spec, so the trial says nothing about its own.
const PredecessorFailed = "an earlier spec failed: "

// Scenario says which specs run first, and whether the engine observes the run.
type Scenario struct {
	// After lists the specs that run first, with nothing held.
	After []string `json:"after,omitempty"`
	// HeldAfter lists the specs that run next, under the plan.
	HeldAfter []string `json:"steps,omitempty"`
	// Unobserved runs the spec with nothing held or traced. The race detector treats the engine's locks as
	// synchronization, so only such a run shows every data race that go test -race would.
	Unobserved bool `json:"unobserved,omitempty"`
}

// Outcome is how a trial went. With no Failure, and unless it was Skipped, it passed.
type Outcome struct {
	Failure *Failure `json:"failure,omitempty"`
	// Skipped is why the spec did not run.
	Skipped string `json:"skipped,omitempty"`
	// ShortenedWait is the wait that failed, if holds used up part of its timeout and the timeout was not extended.
	ShortenedWait *Wait `json:"pressed,omitempty"`
	// CutShort marks a failure in a wait that was aborted by the idle timeout.
	CutShort bool `json:"cutShort,omitempty"`
	// NewPlane is set if no earlier trial had used this trial's control planes.
	NewPlane bool `json:"newPlane,omitempty"`
	// Beside is set if another trial ran at the same time.
	Beside bool `json:"beside,omitempty"`
	// WroteFiles is set if files were created or removed in the package's folder during the trial, or if the spec is
	// known to change the checkout.
	WroteFiles bool `json:"wroteFiles,omitempty"`
	// OpenWatch is a resource that was still watched when the suite stopped its control plane.
	OpenWatch string `json:"openWatch,omitempty"`
	// FailedSpecs has the failure of each spec that failed in the trial's process, if that ran several.
	FailedSpecs map[string]*Failure `json:"-"`
	// Statements counts how often each statement ran, in a build that instruments statements.
	Statements map[string]int `json:"-"`
	// Writes lists the writes of the trial's process, if the runner asked for them.
	Writes []Write `json:"-"`
	// Holdings lists the objects that the spec's variables referred to, in a build that records them.
	Holdings []Holding `json:"-"`
	// Controllers names the controllers that the trial's process created, in order.
	Controllers []string `json:"-"`
	// Began is when the spec began and Took is when the trial ended, both on the trace's clock.
	Began time.Duration `json:"began"`
	Took  time.Duration `json:"took"`
	// Second is when the wall clock first reached a whole second, on the trace's clock.
	Second time.Duration `json:"-"`
	Trace  Trace         `json:"-"`
	Log    string        `json:"-"`
	// Mask removes the values of the trial's Secrets from other text, such as the spec's source.
	Mask func(string) string `json:"-"`
}

// Wait is a wait of the test that may have run out of time.
type Wait struct {
	// ID is empty for a deadline that spans several waits, and for a step that is only suspected to be a wait.
	ID     string        `json:"id"`
	Length time.Duration `json:"length"`
	// Held is how much of Length passed while something was held.
	Held time.Duration `json:"held"`
	// RanOut is set if the wait is known to have ended at its timeout.
	RanOut bool `json:"ranOut,omitempty"`
	// Step is the step that contains the wait.
	Step Point `json:"step,omitzero"`
}

// Failed reports whether the trial ended in the failure with that ID.
func (o Outcome) Failed(id string) bool { return o.Failure != nil && o.Failure.ID == id }

// Passed reports whether the spec ran and passed.
func (o Outcome) Passed() bool { return o.Failure == nil && o.Skipped == "" }

// Unfired returns the holds of plan that did not fire.
func (o Outcome) Unfired(plan Plan) Plan {
	var unfired Plan
	for i, h := range plan {
		if !o.Trace.Fired(i) {
			unfired = append(unfired, h)
		}
	}
	return unfired
}

// Failure is a spec's or a suite's failure.
type Failure struct {
	// ID identifies an assertion and its call site, and stays the same when lines move.
	ID string `json:"id"`
	// Lines is the call site as file:number, innermost first.
	Lines []string `json:"lines,omitempty"`
	// Raised is the line that panicked, if the stack has no test code.
	Raised string `json:"-"`
	// Statement is the source at Lines[0], without its formatting.
	Statement string `json:"-"`
	// Says is one line of Message.
	Says    string `json:"says"`
	Message string `json:"-"`
	// Late marks a wait that needed more than its timeout with nothing held. go test would have failed there.
	Late bool `json:"late,omitempty"`
	// OutOfTime is set if the test framework ended the spec at a time limit.
	OutOfTime bool `json:"outOfTime,omitempty"`
	// Abrupt marks a failure that does not come from an assertion, such as a panic.
	Abrupt bool `json:"abrupt,omitempty"`
	// Outside marks a crash, a data race or a broken invariant that is not in the test's own code.
	Outside bool `json:"outside,omitempty"`
	// OnOtherGoroutine marks a failure on a goroutine other than the test's, such as a manager's.
	OnOtherGoroutine bool `json:"-"`
	// NonConvergence is set if the spec passed, but the controllers did not converge as they do in its controls.
	NonConvergence NonConvergence `json:"atRest,omitempty"`
	// Node names the suite-level node that failed, and is empty for a spec's failure.
	Node string        `json:"node,omitempty"`
	At   time.Duration `json:"at"`
}

// NonConvergence is a way in which controllers do not converge.
type NonConvergence string

// The kinds of non-convergence.
const (
	MissedWakeUp      NonConvergence = "missed wake-up"
	LastingDifference NonConvergence = "lasting difference"
	NeverIdle         NonConvergence = "never at rest"
)

// DataRace is the whole of Failure.Says for a failure that the race detector reported.
const DataRace = "data race"

// Line is the failure's own line, or "".
func (f Failure) Line() string {
	if len(f.Lines) == 0 {
		return ""
	}
	return f.Lines[0]
}

// Check is an assertion in a suite's source.
type Check struct {
	// Mark is the assertion's key in Outcome.Statements. It is empty if the statement cannot be instrumented.
	Mark string
	// Source is the statement's text. File, First and Last give its file and line range.
	Source      string
	File        string
	First, Last int
	// Meanings lists what the statement asserts, ignoring polling and formatting. It is empty if the assertion cannot fail.
	Meanings []string
	// Routine marks an assertion that only expects no error. Opaque marks a statement that is not known to assert at all.
	Routine, Opaque bool
}
