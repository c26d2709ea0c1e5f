// Package causal says what led to what in a trace, and which orders in it nothing enforces.
package causal

import (
	"slices"

	"github.com/unflake/unflake/internal/engine"
)

// version names one state of one object.
type version struct{ resource, namespace, name, version string }

func versionOf(e engine.Event) version {
	return version{e.GroupResource(), e.Namespace, e.Name, e.Version}
}

type controller struct {
	manager, start int
	name           string
}

func controllerOf(e engine.Event) controller { return controller{e.Manager, e.Start, e.Actor} }

// anyManager is for a handler on a cache that is not its manager's.
const anyManager = -1

type delivery struct {
	manager int
	version
}

// linker has, by their places in the trace, the events that later ones can follow from.
type linker struct {
	trace      engine.Trace
	writes     map[version]int
	deliveries map[delivery]int
	// pending is the events that each controller has been handed and not yet reconciled.
	pending map[controller][]int
	// latest is the last event of each reconcile, and of the test under 0.
	latest map[int]int
	starts map[controller]int
}

// Link fills in what led to each passage: a write to its watch event, that to the handlers, a handler
// to a reconcile, and each step of a reconcile or of the test to the next.
func Link(trace engine.Trace) engine.Trace {
	l := linker{trace, map[version]int{}, map[delivery]int{}, map[controller][]int{}, map[int]int{}, map[controller]int{}}
	// A watch event can overtake the answer to its write. A write that changes nothing has an earlier one's version.
	for i, e := range slices.Backward(trace) {
		if e.Wrote() {
			l.writes[versionOf(e)] = i
		}
	}
	for i, e := range trace {
		if e.IsPassage() {
			trace[i].LedBy = l.link(i, e)
		}
	}
	return trace
}

func (l linker) link(i int, e engine.Event) (ledBy []int) {
	add := func(place int, known bool) {
		if known {
			ledBy = append(ledBy, place)
		}
	}
	who := controllerOf(e)
	switch {
	case e.Kind == engine.KindStart:
		l.starts[who] = i
	case e.Kind == engine.KindWatch:
		add(l.writeOf(i, e))
		l.deliveries[delivery{e.Manager, versionOf(e)}] = i
		l.deliveries[delivery{anyManager, versionOf(e)}] = i
	case e.Kind == engine.KindHandler:
		delivered, known := l.deliveries[delivery{e.Manager, versionOf(e)}]
		if !known {
			delivered, known = l.deliveries[delivery{anyManager, versionOf(e)}]
		}
		add(delivered, known)
		started, known := l.starts[who]
		add(started, known)
		l.pending[who] = append(l.pending[who], i)
	case e.Kind == engine.KindReconcile:
		add(l.trigger(who, e))
		l.latest[e.Reconcile] = i
	case e.Kind == engine.KindTest, e.Reconcile > 0:
		previous, known := l.latest[e.Reconcile]
		add(previous, known)
		l.latest[e.Reconcile] = i
	}
	return ledBy
}

// writeOf finds the write behind a watch event. The answer to a delete may name no version.
func (l linker) writeOf(i int, event engine.Event) (int, bool) {
	if place, ok := l.writes[versionOf(event)]; ok && event.Text != "deleted" {
		return place, true
	}
	place := -1
	for j := max(0, i-nearby); j < min(i+nearby, len(l.trace)); j++ {
		if e := l.trace[j]; e.Wrote() && e.SameObject(event) && e.Sent() < event.At {
			place = j
		}
	}
	return place, place >= 0
}

// nearby is how many events can lie between a write and its watch event, unless that is held.
const nearby = 200

// trigger is the first event that asked for a reconcile: one of that object if there is any.
func (l linker) trigger(who controller, reconcile engine.Event) (int, bool) {
	pending := l.pending[who]
	if len(pending) == 0 {
		return 0, false
	}
	sameName := func(place int) bool {
		return l.trace[place].Name == reconcile.Name && l.trace[place].Namespace == reconcile.Namespace
	}
	if i := slices.IndexFunc(pending, sameName); i >= 0 {
		first := pending[i]
		l.pending[who] = slices.DeleteFunc(pending, sameName)
		return first, true
	}
	l.pending[who] = pending[:len(pending)-1]
	return pending[len(pending)-1], true
}

// Ancestors returns the places of all that led to the event at a place, directly or not.
func Ancestors(trace engine.Trace, place int) map[int]bool {
	found := map[int]bool{}
	for next := slices.Clone(trace[place].LedBy); len(next) > 0; next = next[1:] {
		if !found[next[0]] {
			found[next[0]] = true
			next = append(next, trace[next[0]].LedBy...)
		}
	}
	return found
}
