package model

import "time"

// Trial is one run of one spec under one plan.
type Trial struct {
	Plan Plan `json:"plan,omitempty"`
	Scenario
	Options
	// Alone asks that no other trial runs beside it.
	Alone bool `json:"askedAlone,omitempty"`
	// UnusedPlane asks for a plane that no trial has had.
	UnusedPlane bool `json:"unusedPlane,omitempty"`
}

// Options is how the engine runs a trial, besides its plan.
type Options struct {
	// FastPolling lets the spec poll more often than it asks to. Such a trial confirms nothing.
	FastPolling bool `json:"looking,omitempty"`
	// IdleTimeout, if set, is how long the controllers must be idle before a wait is aborted.
	IdleTimeout time.Duration `json:"hopeless,omitempty"`
	IdlePeriod  IdlePeriod    `json:"rest,omitempty"`
	// LastStep, if set, is the step that the trial is about. The trial ends as Skipped once the spec is past it, or
	// is stuck there in a wait that cannot be aborted.
	LastStep Point `json:"lastStep,omitzero"`
}

// IdlePeriod is how long all must be calm at the end of a spec's body before the second reconcile. With 0, none is made.
type IdlePeriod time.Duration

// The rests. A controller's own timers are not seen, so only the long one, which outwaits the usual ones, confirms anything.
const (
	ShortIdlePeriod = IdlePeriod(DefaultPatience)
	LongIdlePeriod  = IdlePeriod(2 * time.Second)
)

// Why a trial with a LastStep is skipped.
const (
	PastLastStep    = "it got past the step in question"
	StuckInLastStep = "it was stuck in the step in question"
)

// Scenario is the specs that run first, and whether the engine watches.
type Scenario struct {
	// After run with nothing held.
	After []string `json:"after,omitempty"`
	// HeldAfter run after those, and under the plan.
	HeldAfter []string `json:"steps,omitempty"`
	// Unobserved runs the spec with nothing held or traced. The race detector takes the engine's locks for
	// synchronization, so only such a run shows each data race that go test -race would.
	Unobserved bool `json:"unobserved,omitempty"`
}

// Outcome is how a trial went. With no Failure, and unless it was Skipped, it passed.
type Outcome struct {
	Failure *Failure `json:"failure,omitempty"`
	// Skipped is why the spec did not run.
	Skipped string `json:"skipped,omitempty"`
	// ShortenedWait is the wait that the failure came out of, if holds took time from it that it did not get back.
	ShortenedWait *Wait `json:"pressed,omitempty"`
	// CutShort marks a failure in a wait that was given up as hopeless.
	CutShort bool `json:"cutShort,omitempty"`
	// NewPlane is set if no trial had had its planes.
	NewPlane bool `json:"newPlane,omitempty"`
	// Beside is set if another trial ran at the same time.
	Beside bool `json:"beside,omitempty"`
	// WroteFiles is set if files came and went in the package's folder meanwhile, or the spec is known to change the checkout.
	WroteFiles bool `json:"wroteFiles,omitempty"`
	// OpenWatch is a resource that was still watched when the suite stopped its plane.
	OpenWatch string `json:"openWatch,omitempty"`
	// Statements counts the runs of each, in a build that marks them.
	Statements map[string]int `json:"-"`
	// Writes is those of its process, where the runner asks for them.
	Writes []Write `json:"-"`
	// Holdings is what variables held, in a build that asks.
	Holdings []Holding `json:"-"`
	// Controllers is the names of those that its process made, in order.
	Controllers []string `json:"-"`
	// Began is when the spec did and Took when the trial ended, on the clock of its trace.
	Began time.Duration `json:"began"`
	Took  time.Duration `json:"took"`
	// Second is when the first whole second of the wall clock began, on that clock.
	Second time.Duration `json:"-"`
	Trace  Trace         `json:"-"`
	Log    string        `json:"-"`
	// Mask takes the values of its Secrets out of other text, such as the spec's source.
	Mask func(string) string `json:"-"`
}

// Wait is a wait of the test that may have run out of time.
type Wait struct {
	// ID is empty for a deadline on more than one wait, and for a step that may be a wait.
	ID     string        `json:"id"`
	Length time.Duration `json:"length"`
	// Held is for how much of that something was held.
	Held time.Duration `json:"held"`
	// RanOut is set if it is known to have ended at its timeout.
	RanOut bool `json:"ranOut,omitempty"`
	// Step is the one that it lies in.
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
	// ID is the same for the same assertion at the same call site, wherever its lines move.
	ID string `json:"id"`
	// Lines is the call site as file:number, innermost first.
	Lines []string `json:"lines,omitempty"`
	// Raised is the line that raised a panic with no test on its stack.
	Raised string `json:"-"`
	// Statement is the source at Lines[0], without its layout.
	Statement string `json:"-"`
	// Says is one line of Message.
	Says    string `json:"says"`
	Message string `json:"-"`
	// Late marks a wait that needed more than its timeout with nothing held. go test would have failed there.
	Late bool `json:"late,omitempty"`
	// OutOfTime is set if the framework ended the spec at a limit on its length.
	OutOfTime bool `json:"outOfTime,omitempty"`
	// Abrupt marks a failure that is no assertion's, such as a panic.
	Abrupt bool `json:"abrupt,omitempty"`
	// Outside marks a crash, a data race or a broken invariant that is not in the test's own code.
	Outside bool `json:"outside,omitempty"`
	// OnOtherGoroutine marks a failure on a goroutine other than the test's, such as a manager's.
	OnOtherGoroutine bool `json:"-"`
	// NonConvergence is set where the spec passed, and the controllers did not converge as they do in its controls.
	NonConvergence NonConvergence `json:"atRest,omitempty"`
	// Node names the suite-level node that failed, and is empty for a spec's failure.
	Node string        `json:"node,omitempty"`
	At   time.Duration `json:"at"`
}

// NonConvergence is a way in which controllers do not converge.
type NonConvergence string

// The ways.
const (
	MissedWakeUp      NonConvergence = "missed wake-up"
	LastingDifference NonConvergence = "lasting difference"
	NeverIdle         NonConvergence = "never at rest"
)

// DataRace is all that a failure says which the race detector has reported.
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
	// Mark is what Outcome.Statements has once it has run. One that cannot be marked has none.
	Mark string
	// Source is the statement, and File, First and Last say where it stands.
	Source      string
	File        string
	First, Last int
	// Meanings is what it asserts, with the polling and the layout left out. One that cannot fail has none.
	Meanings []string
	// Routine marks one that only expects no error, and Opaque a statement that is not known to assert at all.
	Routine, Opaque bool
}
