package causal

import (
	"slices"

	"github.com/unflake/unflake/internal/model"
)

// maxHits bounds the work on pairs, which grows with its square. It is about a second's.
const maxHits = 2000

// Order is one passage before another.
type Order struct {
	First, Then model.Event
}

// HitName names a passage in a plan.
func HitName(e model.Event) model.Point {
	point := e.Hit()
	point.When = ""
	return point
}

// HoldPoint names the place at which a passage waits.
func HoldPoint(e model.Event) model.Point {
	if e.When != "" {
		return e.Hit()
	}
	return e.Hit().At(model.Before)
}

// ActorOf names whose passage it is, as a site. A watch is an actor of its own.
func ActorOf(e model.Event) model.Point {
	if e.Kind == model.KindWatch {
		return model.Point{Kind: e.Kind, Manager: e.Manager, Group: e.Group, Resource: e.Resource}
	}
	return model.Point{Manager: e.Manager, Actor: e.Actor}
}

// Incidental reports whether the passage is about events or leases, which every controller writes and no spec waits for.
func Incidental(e model.Event) bool {
	return e.Actor != model.ActorTest && (e.Resource == "events" || e.Resource == "leases")
}

// touches reports whether two passages are about one object, or one of them lists the other's kind.
func touches(a, b model.Event) bool {
	if a.Resource == "" || a.Cluster != b.Cluster || a.GroupResource() != b.GroupResource() {
		return false
	}
	all := func(e model.Event) bool { return e.Verb == "list" || e.Verb == "deletecollection" }
	return a.SameObject(b) || all(a) || all(b)
}

// isCachedRead reports whether the passage reads from a cache. Such a read of the test's has no status code.
func isCachedRead(e model.Event) bool {
	return e.Kind == model.KindRead || e.Kind == model.KindTest && e.Code == 0 && !e.IsWrite()
}

// Conflict reports whether it matters which of two passages comes first. For a cache, the write is the watch event.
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

// orderable returns the places of the passages that could be one side of an order.
func orderable(trace model.Trace) (places []int) {
	// A cached read of an object that never changes has no order, and a reconcile may make hundreds.
	changes := map[string]bool{}
	for _, e := range trace {
		if e.Kind == model.KindWatch {
			changes[e.GroupResource()+"/"+e.Name], changes[e.GroupResource()+"/"] = true, true
		}
	}
	for i, e := range trace {
		// A write that changes nothing would, if it came after another.
		refused := e.IsWrite() && !e.Accepted() && e.Kind != model.KindTest
		matters := e.IsCall() || e.Kind == model.KindWatch || e.Kind == model.KindRead && changes[e.GroupResource()+"/"+e.Name]
		if e.IsHit() && matters && !e.Repeat && !refused && !Incidental(e) {
			places = append(places, i)
		}
	}
	return places
}

// hits returns those that orders are made of. It keeps the latest, since the earliest are the set-up's.
func hits(trace model.Trace) []int {
	places := orderable(trace)
	return places[max(0, len(places)-maxHits):]
}

// TooLong reports whether some of a trace's orders are left out.
func TooLong(trace model.Trace) bool { return len(orderable(trace)) > maxHits }

// polled returns the test's passages that it repeats. Nothing comes too late for those.
func polled(trace model.Trace) map[model.Point]bool {
	repeated := map[model.Point]bool{}
	for _, e := range trace {
		if e.Repeat {
			repeated[HitName(e)] = true
		}
	}
	return repeated
}

// Concurrent returns the orders between conflicting passages of which the first did not lead to the
// second, the closest in time first. The first is a write or a watch event.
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
			// A controller knows of an object only once it is there.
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

// Find returns the place in another trace of the same passage, or -1.
func Find(trace model.Trace, hit model.Event) int {
	name := HitName(hit)
	// A controller's futile tries are the same passage as the write that follows them.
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

// Holds reports whether a trace has both passages of the order, and in that order.
func (o Order) Holds(trace model.Trace) bool {
	first := Find(trace, o.First)
	return first >= 0 && first < Find(trace, o.Then)
}

// Reversed returns the opposite order.
func (o Order) Reversed() Order { return Order{o.Then, o.First} }
