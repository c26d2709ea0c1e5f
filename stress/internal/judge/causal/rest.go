package causal

import (
	"fmt"
	"maps"
	"slices"

	"github.com/unflake/unflake/internal/model"
)

// Rest is how a trial stood at the end of its spec's body.
type Rest struct {
	// Checked is set if the trial came that far, and Restless if the controllers then did not stop.
	Checked, Restless bool
	// State counts the objects of each resource, and those with each finalizer and condition. It has no names, so
	// that a tie which went the other way is no difference.
	State map[string]int
	// Mended is what the second reconcile changed, by controller, resource and path.
	Mended map[string]model.Event
	// Last is the controllers' last change before the first rest.
	Last model.Event
}

// RestOf reads a trace.
func RestOf(trace model.Trace) (rest Rest) {
	at := slices.IndexFunc(trace, func(e model.Event) bool { return e.Type == model.Rested })
	if at < 0 {
		return rest
	}
	rest = Rest{Checked: true, Restless: trace[at].Ended != model.Reached, State: stateOf(trace[:at]), Mended: map[string]model.Event{}}
	for _, e := range trace[:at] {
		if isControllersChange(e) {
			rest.Last = e
		}
	}
	second := trace[at+1:]
	for _, e := range second[:max(0, slices.IndexFunc(second, func(e model.Event) bool { return e.Type == model.Rested }))] {
		if !isControllersChange(e) || askedForIt(trace, reconcileOf(trace, e)) {
			continue
		}
		for _, c := range e.Changes {
			if key := fmt.Sprint(e.Actor, " ", e.GroupResource(), " ", c.Path); rest.Mended[key].Type == "" {
				write, _ := first(second, func(w model.Event) bool { return w.Wrote() && w.Reconcile == e.Reconcile && w.SameObject(e) })
				e.Changes, e.Line = []model.Change{c}, write.Line
				rest.Mended[key] = e
			}
		}
	}
	return rest
}

func isControllersChange(e model.Event) bool {
	return e.Type == model.Changed && e.Reconcile > 0 && !Incidental(e)
}

// askedForIt reports whether the reconcile before this one asked to be requeued.
func askedForIt(trace model.Trace, reconcile model.Event) bool {
	previous := previousOf(trace, reconcile, reconcile.At)
	return slices.ContainsFunc(trace, func(e model.Event) bool { return e.Type == model.Requeued && e.Reconcile == previous.Reconcile })
}

func stateOf(trace model.Trace) map[string]int {
	objects := map[[2]string]map[string]string{}
	for _, e := range trace {
		if e.Type != model.Changed || e.Resource == "events" || Incidental(e) {
			continue
		}
		key := [2]string{e.GroupResource(), fmt.Sprint(e.Cluster, "/", e.Namespace, "/", e.Name)}
		for _, c := range e.Changes {
			switch {
			case c.Path == "" && c.Value == model.Gone:
				delete(objects, key)
			case c.Path == "":
				objects[key] = map[string]string{"": "objects"}
			case objects[key] == nil:
			case c.Value == "":
				delete(objects[key], c.Path)
			case c.Finalizer() != "":
				objects[key][c.Path] = "with the finalizer " + c.Finalizer()
			case c.Condition() != "":
				objects[key][c.Path] = "with the condition " + c.Condition() + "=" + c.Value
			}
		}
	}
	state := map[string]int{}
	for key, marks := range objects {
		for mark := range maps.Values(marks) {
			state[key[0]+" "+mark]++
		}
	}
	return state
}
