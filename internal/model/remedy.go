package model

// RemedyKind is a kind of change to a test's timing.
type RemedyKind string

// The kinds of remedy.
const (
	RemedyWait  RemedyKind = "wait"
	RemedyPoll  RemedyKind = "poll"
	RemedyRetry RemedyKind = "retry"
	RemedyMove  RemedyKind = "move"
	// RemedyTransient is a read or a write that works only before the controllers are done. No timing makes that safe.
	RemedyTransient RemedyKind = "transient"
)

// Step is one passage of a statement of the spec.
type Step struct {
	Name string `json:"name"`
	Nth  int    `json:"nth,omitempty"`
	Line string `json:"line"`
	// Call, if set, narrows the step to one of the API calls that it makes through a helper. Line is then that call's.
	Call Point `json:"call,omitzero"`
}

// StepOf returns the step that an event is the beginning of.
func StepOf(e Event) Step { return Step{Name: e.Step, Nth: e.Nth, Line: e.Line} }

// Point names the step in a plan.
func (s Step) Point() Point {
	if s.IsInHelper() {
		return s.Call
	}
	return Point{Kind: KindStep, Step: s.Name, Nth: s.Nth}
}

// IsInHelper reports whether the step is narrowed to one call.
func (s Step) IsInHelper() bool { return s.Call.Kind != "" }

// Edit is one change to a test's timing.
type Edit struct {
	Kind RemedyKind `json:"kind"`
	// At is the step before which it applies.
	At Step `json:"step"`
	// Through is the assertion that is polled with At, or the step that moves above it.
	Through Step `json:"through,omitzero"`
	// Since is the step that last wrote the object of the first fact, if any did.
	Since          Step            `json:"since,omitzero"`
	Postconditions []Postcondition `json:"facts,omitempty"`
	// OnConflict is set for a retry that only a conflict calls for.
	OnConflict bool `json:"onConflict,omitempty"`
	// Holds makes the change, with no source written.
	Holds Plan `json:"-"`
}

// Remedy is the aids that together make a failing plan pass. Most have one.
type Remedy []Edit

// Holds returns those of all its aids.
func (r Remedy) Holds() (holds Plan) {
	for _, edit := range r {
		holds = append(holds, edit.Holds...)
	}
	return holds
}

// Holding is a variable of the spec that held an object at a step. Kind is set for an unstructured object.
type Holding struct{ Step, Variable, Kind, Namespace, Name string }
