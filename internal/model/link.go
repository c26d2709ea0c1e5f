package model

import (
	"cmp"
	"slices"
	"time"
)

// objectVersion names one state of one object.
type objectVersion struct {
	cluster                            int
	resource, namespace, name, version string
}

func versionOf(e Event) objectVersion {
	return objectVersion{e.Cluster, e.GroupResource(), e.Namespace, e.Name, e.Version}
}

type controllerStart struct {
	manager, start int
	name           string
}

func controllerOf(e Event) controllerStart { return controllerStart{e.Manager, e.Start, e.Actor} }

// anyManager is the cache key for a handler whose cache belongs to another manager.
const anyManager = -1

type cacheEntry struct {
	manager int
	objectVersion
}

// linker holds the trace indexes of the events that can cause later ones.
type linker struct {
	trace      Trace
	writes     map[objectVersion]int
	deliveries map[cacheEntry]int
	// pending lists the events that each controller has received and not yet reconciled.
	pending map[controllerStart][]int
	// latest is the last event of each reconcile. The test's is under key 0.
	latest map[int]int
	starts map[controllerStart]int
}

// Link fills in the happens-before edges of each hit: from a write to its watch event, from the watch event to the
// handlers, from a handler to a reconcile, and from each call of a reconcile or of the test to the next.
func Link(trace Trace) Trace {
	l := linker{trace, map[objectVersion]int{}, map[cacheEntry]int{}, map[controllerStart][]int{}, map[int]int{}, map[controllerStart]int{}}
	// Index the writes first, since a watch event can overtake its write's response. Go backwards so that the earliest
	// write wins, since a no-op write returns an earlier write's version.
	for i := len(trace) - 1; i >= 0; i-- {
		if trace[i].Wrote() {
			l.writes[versionOf(trace[i])] = i
		}
	}
	for i, e := range trace {
		if e.IsHit() {
			trace[i].HappensAfter = l.link(i, e)
		}
	}
	return trace
}

func (l linker) link(i int, e Event) (ledBy []int) {
	add := func(place int, known bool) {
		if known {
			ledBy = append(ledBy, place)
		}
	}
	who := controllerOf(e)
	switch {
	case e.Kind == KindStart:
		l.starts[who] = i
	case e.Kind == KindWatch:
		add(l.writeOf(i, e))
		l.deliveries[cacheEntry{e.Manager, versionOf(e)}] = i
		l.deliveries[cacheEntry{anyManager, versionOf(e)}] = i
	case e.Kind == KindHandler:
		delivered, known := l.deliveries[cacheEntry{e.Manager, versionOf(e)}]
		if !known {
			delivered, known = l.deliveries[cacheEntry{anyManager, versionOf(e)}]
		}
		add(delivered, known)
		started, known := l.starts[who]
		add(started, known)
		l.pending[who] = append(l.pending[who], i)
	case e.Kind == KindReconcile:
		add(l.trigger(who, e))
		l.latest[e.Reconcile] = i
	case e.Kind == KindTest, e.Reconcile > 0:
		previous, known := l.latest[e.Reconcile]
		add(previous, known)
		l.latest[e.Reconcile] = i
	}
	return ledBy
}

// writeOf finds the write that caused a watch event. It falls back to nearby writes, since the response to a delete may
// carry no version.
func (l linker) writeOf(i int, event Event) (int, bool) {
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

// nearby is how many events can lie between a write and its watch event, unless the watch is held.
const nearby = 200

// trigger returns the handler event that queued a reconcile: the first pending one for that object, or else the latest.
func (l linker) trigger(who controllerStart, reconcile Event) (int, bool) {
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

// Ancestors returns the indexes of all events that happen before the event at index place, directly or transitively.
func Ancestors(trace Trace, place int) map[int]bool {
	found := map[int]bool{}
	for next := slices.Clone(trace[place].HappensAfter); len(next) > 0; next = next[1:] {
		if !found[next[0]] {
			found[next[0]] = true
			next = append(next, trace[next[0]].HappensAfter...)
		}
	}
	return found
}

// FoldReleases merges each Released event into its Held event, as a length and an ending, and sorts the trace by time.
func FoldReleases(written Trace, end time.Duration) (trace Trace) {
	type holding struct {
		hold int
		hit  Point
	}
	open := map[holding]int{}
	for _, e := range written {
		key := holding{e.Hold, e.Point}
		if e.Type == Held && e.Ended == "" {
			open[key] = len(trace)
			e.Took = end - e.At
		}
		if e.Type != Released {
			trace = append(trace, e)
		} else if i, ok := open[key]; ok {
			trace[i].Took = e.At - trace[i].At
			trace[i].Ended = e.Ended
		}
	}
	slices.SortStableFunc(trace, func(a, b Event) int { return cmp.Compare(a.At, b.At) })
	return trace
}
