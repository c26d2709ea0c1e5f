package causal

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// LeftoverKind is what an earlier spec leaves behind.
type LeftoverKind string

// The kinds of leftover.
const (
	LeftObject    LeftoverKind = "object"
	LeftManager   LeftoverKind = "manager"
	LeftReconcile LeftoverKind = "reconcile"
	// LeftMemory is all that the trace cannot show, such as a variable or a file.
	LeftMemory LeftoverKind = "memory"
)

// Leftover is what an earlier spec leaves behind, and how a later one meets it.
type Leftover struct {
	Kind LeftoverKind
	// Origin is the change to the object, the start of the controller, or the beginning of the reconcile.
	Origin model.Event
	// Step is the earlier spec's step at that time.
	Step model.Step
	// Deleted is set if the earlier spec deletes the object itself, only too late.
	Deleted bool
	// Use is the hit, during the later spec, in which the leftover takes part.
	Use model.Event
}

// LeftoverOf looks for a leftover in a run of several specs whose last one failed. alone is a run of that spec by itself.
func LeftoverOf(failing, alone model.Trace, failedAt time.Duration) Leftover {
	began := slices.IndexFunc(failing, func(e model.Event) bool { return e.Type == model.SpecBegan })
	var controllersRead Leftover
	for i, use := range slices.Backward(failing) {
		if !use.IsHit() || use.Sent() > failedAt || Incidental(use) {
			continue
		}
		before := failing[:max(began, 0)]
		// Parallel tests have no boundary between them, but a name that is taken shows the other's object.
		if use.Verb == "create" && use.Code == http.StatusConflict {
			before = failing
		} else if i < began {
			continue
		}
		if origin := objectMetBy(use, before); origin >= 0 && use.Kind == model.KindTest {
			return leftover(LeftObject, failing, origin, use)
		} else if origin >= 0 && use.Kind == model.KindRead && controllersRead.Kind == "" {
			controllersRead = leftover(LeftObject, failing, origin, use)
		}
		if origin := startOfStray(use, before); origin >= 0 && starts(failing, use.Actor) > starts(alone, use.Actor) {
			return leftover(LeftManager, failing, origin, use)
		}
		if origin := slices.IndexFunc(before, func(e model.Event) bool { return e.Reconcile == use.Reconcile }); origin >= 0 && use.Reconcile > 0 && use.Wrote() {
			return leftover(LeftReconcile, failing, origin, use)
		}
	}
	controllersRead.Kind = cmp.Or(controllersRead.Kind, LeftMemory)
	return controllersRead
}

func leftover(kind LeftoverKind, trace model.Trace, origin int, use model.Event) Leftover {
	l := Leftover{Kind: kind, Origin: trace[origin], Use: use}
	l.Deleted = slices.ContainsFunc(trace, func(e model.Event) bool {
		return e.Kind == model.KindTest && e.Verb == "delete" && e.SameObject(l.Origin) && (e.At < use.At || use.Code == http.StatusConflict)
	})
	for _, e := range trace[:origin] {
		if e.IsStep() {
			l.Step = model.StepOf(e)
		}
	}
	return l
}

// objectMetBy returns the index of the first change to an object that a hit reads or writes, or -1. An object that was
// created and is gone again does not count.
func objectMetBy(use model.Event, before model.Trace) int {
	return slices.IndexFunc(before, func(change model.Event) bool {
		if change.Type != model.Changed || !touches(use, change) || use.Namespace != "" && use.Namespace != change.Namespace {
			return false
		}
		became := func(value string) bool {
			return slices.ContainsFunc(before, func(e model.Event) bool {
				return e.Type == model.Changed && e.SameObject(change) && e.At <= use.At && slices.Contains(e.Changes, model.Change{Value: value})
			})
		}
		return !became(model.There) || !became(model.Gone) || use.Code == http.StatusConflict
	})
}

// startOfStray returns the index of the start of the controller that reconciles or writes in a hit, or -1. A reconcile
// counts since the test can see a write, and fail, before that write's response is in the trace.
func startOfStray(hit model.Event, before model.Trace) int {
	acts := hit.Wrote() || hit.Kind == model.KindReconcile
	return slices.IndexFunc(before, func(e model.Event) bool {
		return acts && e.Kind == model.KindStart && e.Actor == hit.Actor && e.Manager == hit.Manager && e.Start == hit.Start
	})
}

func starts(trace model.Trace, actor string) (n int) {
	for _, e := range trace {
		if e.IsHit() && e.Kind == model.KindStart && e.Actor == actor {
			n++
		}
	}
	return n
}

// CleanUp returns the edit that deletes the leftover, if that is an object which the earlier spec's own code created.
func (l Leftover) CleanUp() model.Remedy {
	o := l.Origin
	if l.Kind != LeftObject || l.Deleted || o.Actor != model.ActorTest || !slices.Contains(o.Changes, model.Change{Value: model.There}) || l.Step.Name == "" {
		return nil
	}
	gone := model.Postcondition{Group: o.Group, Resource: o.Resource, Kind: o.ObjectKind, Name: o.Name, Change: model.Change{Value: model.Gone}}
	return model.Remedy{{Kind: model.RemedyCleanUp, At: l.Step, Postconditions: []model.Postcondition{gone}}}
}
