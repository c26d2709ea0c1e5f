// Package causal analyzes traces: it finds concurrent events, builds the holds that reverse their
// order, and identifies changes that a controller missed.
package causal

import (
	"slices"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// Timing sets the durations of a spec's holds.
type Timing struct {
	// Patience is longer than the spec's usual waits, and Limit is longer than the whole spec.
	Patience, Limit time.Duration
}

// Until returns a hold that ends on an event or state instead of after a fixed time.
func (t Timing) Until(point model.Point, until model.Until) model.Hold {
	return model.Hold{Point: point, Until: until, Patience: model.Length(t.Patience), For: model.Length(t.Limit)}
}

// Starve returns a hold that releases the point's hits only when nothing else can make progress.
func (t Timing) Starve(point model.Point) model.Hold {
	return t.Until(point, model.Until{State: model.StateWaiting})
}

// Last returns a hold that lets all other actors finish first.
func (t Timing) Last(point model.Point) model.Hold {
	return model.Hold{Point: point, Until: model.Until{State: model.StateQuiet}, For: model.Length(t.Limit)}
}

// Live returns a hold that sends every cached read at read's source line to the API server.
func (t Timing) Live(read model.Event) model.Hold {
	hold := t.Until(read.Uncounted(), model.Until{State: model.StateLive})
	hold.Target = read.Line
	return hold
}

// Watch returns a hold that makes the controller that made read watch that resource.
func (t Timing) Watch(read model.Event) model.Hold {
	hold := t.Until(model.Point{Kind: model.KindWatch, Group: read.Group, Resource: read.Resource}, model.Until{State: model.StateWatched})
	hold.Target = read.Actor
	return hold
}

// Untimed returns the plan with its timed holds replaced by event-based ones, which behave the same on any machine.
func (t Timing) Untimed(plan model.Plan) model.Plan {
	plan = slices.Clone(plan)
	for i, h := range plan {
		if h.Timed() && (h.Kind == model.KindTest || h.Kind == model.KindStep) {
			plan[i] = t.Last(h.Point)
		} else if h.Timed() {
			plan[i] = t.Starve(h.Point)
		}
		plan[i].From = h.From
	}
	return plan
}

// Force returns a hold that delays o.Then until o.First has happened.
// A call is held before it is sent, unless o.Then.When says otherwise.
func (t Timing) Force(o Order) model.Hold {
	return t.Until(HoldPoint(o.Then), model.Until{Hit: HitName(o.First)})
}

// ForceRead is like Force, but o.First may be a cached read in trace.
func (t Timing) ForceRead(o Order, trace model.Trace) model.Hold {
	force := t.Force(o)
	// Wait for the write that follows the read: the number of reads varies between runs, but the writes do not.
	if write, ok := writeAfter(trace, o.First); ok {
		force.Until.Hit = HitName(write)
	}
	return force
}

// answered is the idle time after which the other actors have reacted to a write. It is well below the test's own pause.
const answered = 50 * time.Millisecond

// ForceThrough is like Force for a test write that matters through the reactions it triggers.
// The held hit is released after those reactions and before the test's next step.
func (t Timing) ForceThrough(o Order) model.Plan {
	drained := t.Last(HoldPoint(o.Then))
	drained.Patience = model.Length(answered)
	return model.Plan{t.Force(o), drained, t.Last(HitName(o.First).At(model.After))}
}

// writeAfter returns the first write that a controller made after a cached read, in the same reconcile.
func writeAfter(trace model.Trace, read model.Event) (model.Event, bool) {
	if read.Kind != model.KindRead || read.Reconcile == 0 {
		return model.Event{}, false
	}
	return first(trace, func(e model.Event) bool { return e.Reconcile == read.Reconcile && e.At > read.At && e.Wrote() })
}

func first(trace model.Trace, is func(model.Event) bool) (model.Event, bool) {
	if i := slices.IndexFunc(trace, is); i >= 0 {
		return trace[i], true
	}
	return model.Event{}, false
}

// Between returns a plan that puts another actor's write between the test's read and its update.
func (t Timing) Between(write, update model.Event) model.Plan {
	return model.Plan{
		t.Until(HoldPoint(write), model.Until{Hit: HoldPoint(update)}),
		t.Force(Order{write, update}),
	}
}
