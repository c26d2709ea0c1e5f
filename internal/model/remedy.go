package model

// RemedyKind is a kind of change to a test's timing.
type RemedyKind string

// The kinds of remedy.
const (
	RemedyWait  RemedyKind = "wait"
	RemedyPoll  RemedyKind = "poll"
	RemedyRetry RemedyKind = "retry"
	RemedyMove  RemedyKind = "move"
	// RemedyCleanUp deletes an object that an earlier spec creates at the edit's step, once that spec ends.
	RemedyCleanUp RemedyKind = "cleanup"
	// RemedyTransient marks a read or a write that works only before the controllers finish. No timing makes it safe.
	RemedyTransient RemedyKind = "transient"
)

// Step is one execution of a statement of the spec.
type Step struct {
	Name string `json:"name"`
	Nth  int    `json:"nth,omitempty"`
	Line string `json:"line"`
	// Call, if set, restricts the step to one API call that it makes through a helper. Line is then the line of that call.
	Call Point `json:"call,omitzero"`
}

// StepOf returns the step that begins with the event.
func StepOf(e Event) Step { return Step{Name: e.Step, Nth: e.Nth, Line: e.Line} }

// Point names the step in a plan.
func (s Step) Point() Point {
	if s.IsInHelper() {
		return s.Call
	}
	return Point{Kind: KindStep, Step: s.Name, Nth: s.Nth}
}

// IsInHelper reports whether the step is restricted to one call in a helper.
func (s Step) IsInHelper() bool { return s.Call.Kind != "" }

// Edit is one change to a test's timing.
type Edit struct {
	Kind RemedyKind `json:"kind"`
	// At is the step before which the edit applies.
	At Step `json:"step"`
	// Through is the assertion to poll together with At, or the step to move above At.
	Through Step `json:"through,omitzero"`
	// Since is the step that last wrote the object of the first postcondition, if any did.
	Since          Step            `json:"since,omitzero"`
	Postconditions []Postcondition `json:"facts,omitempty"`
	// OnConflict is set if the write is to be retried on a conflict only.
	OnConflict bool `json:"onConflict,omitempty"`
	// Holds simulates the edit without changing the source.
	Holds Plan `json:"-"`
}

// Remedy is the edits that together make a failing plan pass. Most remedies have one edit.
type Remedy []Edit

// Holds returns the holds of all the remedy's edits.
func (r Remedy) Holds() (holds Plan) {
	for _, edit := range r {
		holds = append(holds, edit.Holds...)
	}
	return holds
}

// Holding records which object a variable of the spec referred to at a step. Kind is set for an unstructured object.
type Holding struct{ Step, Variable, Kind, Namespace, Name string }
