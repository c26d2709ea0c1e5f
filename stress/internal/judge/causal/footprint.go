package causal

import (
	"net/http"
	"slices"

	"github.com/unflake/unflake/internal/model"
)

// Footprint is where a spec could meet another.
type Footprint struct {
	// leaves is the test's deletes of objects that it did not then see gone.
	leaves []model.Event
	// meets is the test's calls outside of namespaces with generated names.
	meets []model.Event
}

// FootprintOf reads two controls of a spec. A name that differs between them is generated.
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

// CanMeetAny reports whether the spec does anything that another's leftovers could be in the way of.
func (f *Footprint) CanMeetAny() bool { return len(f.meets) > 0 }

// Meets reports whether the spec touches an object that an earlier one may not be rid of yet.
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
