package causal

import (
	"net/http"
	"slices"

	"github.com/unflake/unflake/internal/model"
)

// Footprint records the objects through which one spec could interfere with another.
type Footprint struct {
	// leaves holds the test's deletes of objects with finalizers that it never saw disappear.
	leaves []model.Event
	// meets holds the test's calls that involve no generated name or namespace.
	meets []model.Event
}

// FootprintOf computes a spec's footprint from two controls. A name that differs between them is taken to be generated.
func FootprintOf(control, other model.Trace) *Footprint {
	f := &Footprint{}
	for i, e := range control {
		again := func(o model.Event) bool {
			return o.Hit() == e.Hit() && o.Name == e.Name && o.Namespace == e.Namespace
		}
		if e.Type != model.Passed || e.Kind != model.KindTest || e.Repeat || !slices.ContainsFunc(other, again) {
			continue
		}
		f.meets = append(f.meets, e)
		seenGone := func(later model.Event) bool {
			return later.Kind == model.KindTest && later.SameObject(e) && later.Code == http.StatusNotFound
		}
		if e.Verb == "delete" && e.Wrote() && e.Finalizers > 0 && !slices.ContainsFunc(control[i:], seenGone) {
			f.leaves = append(f.leaves, e)
		}
	}
	return f
}

// CanMeetAny reports whether the spec makes any call that another spec's leftover objects could affect.
func (f *Footprint) CanMeetAny() bool { return len(f.meets) > 0 }

// Meets reports whether the spec touches an object that the earlier spec may still be deleting.
func (f *Footprint) Meets(earlier *Footprint) bool {
	for _, left := range earlier.leaves {
		if slices.ContainsFunc(f.meets, func(e model.Event) bool {
			return touches(e, left) && (e.Namespace == "" || e.Namespace == left.Namespace)
		}) {
			return true
		}
	}
	return false
}
