package causal

import (
	"slices"

	"github.com/unflake/unflake/internal/model"
)

// maxHits limits the quadratic comparison of hits to about a second of work.
const maxHits = 2000

// Order says that one hit comes before another.
type Order struct {
	First, Then model.Event
}

// HitName returns the point that identifies a hit in a plan.
func HitName(e model.Event) model.Point {
	point := e.Hit()
	point.When = ""
	return point
}

// HoldPoint returns the point at which to hold a hit. By default a call is held before it is sent.
func HoldPoint(e model.Event) model.Point {
	if e.When != "" {
		return e.Hit()
	}
	return e.Hit().At(model.Before)
}

// ActorOf returns a point that matches the hit's actor. Each watch counts as a separate actor.
func ActorOf(e model.Event) model.Point {
	if e.Kind == model.KindWatch {
		return model.Point{Kind: e.Kind, Manager: e.Manager, Group: e.Group, Resource: e.Resource}
	}
	return model.Point{Manager: e.Manager, Actor: e.Actor}
}

// Incidental reports whether a hit concerns Events or Leases, which every controller writes and no spec waits for.
func Incidental(e model.Event) bool {
	return e.Actor != model.ActorTest && (e.Resource == "events" || e.Resource == "leases")
}

// touches reports whether two hits concern the same object, or one covers the other's whole collection.
func touches(a, b model.Event) bool {
	if a.Resource == "" || a.Cluster != b.Cluster || a.GroupResource() != b.GroupResource() {
		return false
	}
	all := func(e model.Event) bool { return e.Verb == "list" || e.Verb == "deletecollection" }
	return a.SameObject(b) || all(a) || all(b)
}

// isCachedRead reports whether a hit reads from a cache. The test's cached reads are recognized by having no status code.
func isCachedRead(e model.Event) bool {
	return e.Kind == model.KindRead || e.Kind == model.KindTest && e.Code == 0 && !e.IsWrite()
}

// Conflict reports whether the order of two hits matters. For a cache, the watch event counts as the write.
func Conflict(a, b model.Event) bool {
	switch {
	case a.Kind == model.KindWatch:
		return isCachedRead(b) && touches(a, b)
	case a.Kind == model.KindServer:
		return b.Kind == model.KindTest && !a.SameObject(b)
	case b.Kind == model.KindWatch:
		return Conflict(b, a)
	case !a.IsCall() || !b.IsCall() || ActorOf(a) == ActorOf(b):
		return false
	}
	return (a.Wrote() || b.Wrote()) && touches(a, b)
}

// orderable returns the trace indexes of the hits that can be part of an Order.
func orderable(trace model.Trace) (places []int) {
	// Skip cached reads of objects that never change: their order is irrelevant, and a reconcile may make hundreds.
	changes := map[string]bool{}
	for _, e := range trace {
		if e.Kind == model.KindWatch {
			changes[e.GroupResource()+"/"+e.Name], changes[e.GroupResource()+"/"] = true, true
		}
	}
	for i, e := range trace {
		// No-op writes are kept, since they could change something if they came after another write.
		refused := e.IsWrite() && !e.Accepted() && e.Kind != model.KindTest
		matters := e.IsCall() || e.Kind == model.KindWatch || e.Kind == model.KindRead && changes[e.GroupResource()+"/"+e.Name]
		if e.IsHit() && matters && !e.Repeat && !refused && !Incidental(e) {
			places = append(places, i)
		}
	}
	return places
}

// hits returns the last maxHits orderable hits. The earliest are dropped because they belong to the setup.
func hits(trace model.Trace) []int {
	places := orderable(trace)
	return places[max(0, len(places)-maxHits):]
}

// TooLong reports whether a trace has too many hits for all its orders to be considered.
func TooLong(trace model.Trace) bool { return len(orderable(trace)) > maxHits }

// polled returns the calls that the test repeats. A change cannot come too late for such a call.
func polled(trace model.Trace) map[model.Point]bool {
	repeated := map[model.Point]bool{}
	for _, e := range trace {
		if e.Repeat {
			repeated[HitName(e)] = true
		}
	}
	return repeated
}

// Concurrent returns the pairs of conflicting hits with no happens-before relation, closest in time first.
// The first hit of each pair is a write or a watch event.
func Concurrent(trace model.Trace) (orders []Order) {
	places, polls := hits(trace), polled(trace)
	for n, later := range places {
		if polls[HitName(trace[later])] {
			continue
		}
		var ancestors map[int]bool
		for _, earlier := range places[:n] {
			a, b := trace[earlier], trace[later]
			if !a.Accepted() && a.Kind != model.KindWatch || b.Kind == model.KindWatch || !Conflict(a, b) {
				continue
			}
			if a.NoOp && !b.Wrote() || b.NoOp && b.Kind != model.KindTest {
				continue
			}
			// A controller cannot know of an object before its creation, so this order cannot be reversed.
			if a.Created() && b.Kind != model.KindTest && a.SameObject(b) {
				continue
			}
			if ancestors == nil {
				ancestors = model.Ancestors(trace, later)
			}
			if !ancestors[earlier] {
				orders = append(orders, Order{a, b})
			}
		}
	}
	slices.SortStableFunc(orders, func(a, b Order) int { return int((a.Then.At - a.First.At) - (b.Then.At - b.First.At)) })
	return orders
}

// Find returns the index in trace of a hit from another run, or -1.
func Find(trace model.Trace, hit model.Event) int {
	name := HitName(hit)
	// A controller's refused or no-op attempts have the same hit name as the write that follows them. Prefer that write.
	place := -1
	for i, e := range trace {
		if e.IsHit() && HitName(e) == name {
			place = i
			if !e.NoOp || e.Kind == model.KindTest {
				break
			}
		}
	}
	return place
}

// Holds reports whether a trace contains both hits in this order.
func (o Order) Holds(trace model.Trace) bool {
	first := Find(trace, o.First)
	return first >= 0 && first < Find(trace, o.Then)
}

// Reversed returns the opposite order.
func (o Order) Reversed() Order { return Order{o.Then, o.First} }
