package causal

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// FinalState is the state of a trial at the end of the spec's body.
type FinalState struct {
	// Checked is set if the trial got that far, and NeverIdle if the controllers then never became idle.
	Checked, NeverIdle bool
	At                 time.Duration
	// State counts each resource's objects, in total and by finalizer and true condition.
	// It omits names, so a tie that was broken the other way does not count as a difference.
	State map[string]int
	// Corrected holds the changes made by the resync, keyed by controller, resource and path.
	Corrected map[string]model.Event
	// Writers lists the controllers that changed each resource.
	Writers map[string][]string
	// Last is the controllers' last change before they first became idle.
	Last model.Event
}

// FinalStateOf computes the final state from a trace.
func FinalStateOf(trace model.Trace) (final FinalState) {
	at := slices.IndexFunc(trace, func(e model.Event) bool { return e.Type == model.Quiesced })
	if at < 0 {
		return final
	}
	final = FinalState{Checked: true, At: trace[at].At, NeverIdle: trace[at].Ended != model.Reached, State: stateOf(trace[:at]), Corrected: map[string]model.Event{}, Writers: map[string][]string{}}
	for _, e := range trace[:at] {
		if !isControllersChange(e) {
			continue
		}
		final.Last = e
		if writers := final.Writers[e.GroupResource()]; !slices.Contains(writers, e.Actor) {
			final.Writers[e.GroupResource()] = append(writers, e.Actor)
		}
	}
	second := trace[at+1:]
	for _, e := range second[:max(0, slices.IndexFunc(second, func(e model.Event) bool { return e.Type == model.Quiesced }))] {
		if !isControllersChange(e) || RunsAgain(trace, reconcileOf(trace, e), trace[at].At) {
			continue
		}
		for _, c := range e.Changes {
			if key := fmt.Sprint(e.Actor, " ", e.GroupResource(), " ", fieldOf(c)); final.Corrected[key].Type == "" {
				write, _ := first(second, func(w model.Event) bool { return w.Wrote() && w.Reconcile == e.Reconcile && w.SameObject(e) })
				e.Changes, e.Line = []model.Change{c}, write.Line
				final.Corrected[key] = e
			}
		}
	}
	return final
}

var entryName = regexp.MustCompile(`\[[^\]]*\]`)

// fieldOf returns a change's path without the names of list entries, which vary between specs and may be generated.
func fieldOf(c model.Change) string {
	if strings.HasPrefix(c.Path, "status.conditions[") || strings.HasPrefix(c.Path, "metadata.") {
		return c.Path
	}
	return entryName.ReplaceAllString(c.Path, "[]")
}

func isControllersChange(e model.Event) bool {
	return e.Type == model.Changed && e.Reconcile > 0 && !Incidental(e)
}

// IsLastReconcile reports whether a reconcile is the last of its controller and object before the given time.
func IsLastReconcile(trace model.Trace, reconcile model.Event, before time.Duration) bool {
	return reconcile.Reconcile > 0 && previousOf(trace, reconcile, before).Reconcile == reconcile.Reconcile
}

// RunsAgain reports whether a reconcile is due again after the given time: either the last one for the
// same controller and object asked for a requeue, or a handler queued a delayed one.
func RunsAgain(trace model.Trace, reconcile model.Event, before time.Duration) bool {
	previous := previousOf(trace, reconcile, before)
	return slices.ContainsFunc(trace, func(e model.Event) bool {
		switch {
		case e.Type != model.Requeued:
			return false
		case e.Reconcile > 0:
			return e.Reconcile == previous.Reconcile
		}
		return isLike(e, reconcile) && e.At < before && before < e.End()
	})
}

// garbageOf returns, as Kind/name, the objects that are gone or whose owners all are. Envtest has no garbage collector.
func garbageOf(trace model.Trace) map[string]bool {
	gone, owners, kinds := map[string]bool{}, map[string][]string{}, map[string]string{}
	for _, e := range trace {
		if e.Type == model.Changed {
			// The response to a delete may omit the object's kind.
			e.ObjectKind = cmp.Or(e.ObjectKind, kinds[e.GroupResource()])
			kinds[e.GroupResource()] = e.ObjectKind
			gone[kindAndName(e)], owners[kindAndName(e)] = slices.Contains(e.Changes, model.Change{Value: model.Gone}), strings.Fields(e.Text)
		}
	}
	for more := true; more; {
		more = false
		for object, its := range owners {
			if !gone[object] && len(its) > 0 && !slices.ContainsFunc(its, func(owner string) bool { return !gone[owner] }) {
				gone[object], more = true, true
			}
		}
	}
	return gone
}

func kindAndName(e model.Event) string { return e.ObjectKind + "/" + e.Name }

// stateOf computes FinalState.State by replaying the changes in a trace.
func stateOf(trace model.Trace) map[string]int {
	objects, garbage := map[[2]string]map[string]string{}, garbageOf(trace)
	for _, e := range trace {
		if e.Type != model.Changed || e.Resource == "events" || Incidental(e) {
			continue
		}
		key := [2]string{e.GroupResource(), fmt.Sprint(e.Cluster, "/", e.Namespace, "/", e.Name)}
		for _, c := range e.Changes {
			switch {
			case c.Path == "" && c.Value == model.Gone, e.Text != "" && garbage[kindAndName(e)]:
				delete(objects, key)
			case c.Path == "":
				objects[key] = map[string]string{"": "objects"}
			case objects[key] == nil:
			// A condition that is not True is treated as missing.
			case c.Value == "", c.Condition() != "" && c.Value != "True":
				delete(objects[key], c.Path)
			case c.Finalizer() != "":
				objects[key][c.Path] = "with the finalizer " + c.Finalizer()
			case c.Condition() != "":
				objects[key][c.Path] = "with the condition " + c.Condition() + "=True"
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
