// Package causal says which orders in a trace nothing enforces, how to turn them round, and what a controller overlooked.
package causal

import (
	"slices"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// Timing is the lengths that a spec's holds get.
type Timing struct {
	// Patience outlasts the spec's usual waits, and Limit the whole spec.
	Patience, Limit time.Duration
}

// Until returns a hold that ends on an event.
func (t Timing) Until(point model.Point, until model.Until) model.Hold {
	return model.Hold{Point: point, Until: until, Patience: model.Length(t.Patience), For: model.Length(t.Limit)}
}

// Starve returns a hold that lets the site's passages go on only when nothing else can.
func (t Timing) Starve(point model.Point) model.Hold {
	return t.Until(point, model.Until{State: model.StateWaiting})
}

// Last returns a hold that lets all other actors finish first.
func (t Timing) Last(point model.Point) model.Hold {
	return model.Hold{Point: point, Until: model.Until{State: model.StateQuiet}, For: model.Length(t.Limit)}
}

// Live returns the hold that sends each cached read of one line to the API server.
func (t Timing) Live(read model.Event) model.Hold {
	hold := t.Until(read.Uncounted(), model.Until{State: model.StateLive})
	hold.Target = read.Line
	return hold
}

// Watch returns the hold that makes a controller watch the resource that it has read.
func (t Timing) Watch(read model.Event) model.Hold {
	hold := t.Until(model.Point{Kind: model.KindWatch, Group: read.Group, Resource: read.Resource}, model.Until{State: model.StateWatched})
	hold.Target = read.Actor
	return hold
}

// Untimed returns a plan whose timed holds end on events instead, which are the same on any machine.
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

// Force returns the hold that brings an order about. A call is held before it is sent, unless Then says otherwise.
func (t Timing) Force(o Order) model.Hold {
	return t.Until(HoldPoint(o.Then), model.Until{Hit: HitName(o.First)})
}

// ForceRead is Force for an order of that trace whose first passage may be a cached read.
func (t Timing) ForceRead(o Order, trace model.Trace) model.Hold {
	force := t.Force(o)
	// How often a controller reads differs from run to run. What it does about the read does not.
	if write, ok := writeAfter(trace, o.First); ok {
		force.Until.Hit = HitName(write)
	}
	return force
}

// answered is the quiet after which the others have answered a write. It is well below the test's own pause.
const answered = 50 * time.Millisecond

// ForceThrough is for a write of the test that matters by what it sets off. The held passage comes
// once that has happened, and before the test's next step.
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

// Between returns the plan that puts a write between the test's read and its update.
func (t Timing) Between(write, update model.Event) model.Plan {
	return model.Plan{
		t.Until(HoldPoint(write), model.Until{Hit: HoldPoint(update)}),
		t.Force(Order{write, update}),
	}
}
