package causal

import (
	"cmp"
	"slices"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// Differences returns, for each test write and each actor, the actor's first hit that is on opposite
// sides of the write in the failing and passing runs. The hit may concern any object, since a
// controller's memory can link them. Orders are as in the failing run, latest write first.
func Differences(failing, passing model.Trace, actors []model.Point) (orders []Order) {
	inPassing := map[model.Point]int{}
	for i, e := range slices.Backward(passing) {
		if e.IsHit() {
			inPassing[HitName(e)] = i
		}
	}
	for w, write := range slices.Backward(failing) {
		passingWrite, wroteToo := inPassing[HitName(write)]
		if write.Kind != model.KindTest || !write.Wrote() || !wroteToo {
			continue
		}
		left := slices.Clone(actors)
		for i, e := range failing {
			passingPlace, cameToo := inPassing[HitName(e)]
			actor := slices.Index(left, ActorOf(e))
			// Skip the write's own events, which arrive at about the same time as its response.
			echo := e.SameObject(write) && !e.IsCall()
			if e.Type != model.Passed || !cameToo || actor < 0 || echo || (i > w) == (passingPlace > passingWrite) {
				continue
			}
			left = slices.Delete(left, actor, actor+1)
			// A manager starts all its runnables at once, so their starts count as one hit.
			if e.Kind == model.KindStart {
				e = model.Event{Point: model.Point{Kind: e.Kind, Manager: e.Manager, Start: e.Start}}
			}
			o := Order{write, e}
			if i < w {
				o = o.Reversed()
			}
			if !slices.ContainsFunc(orders, o.isSame) {
				orders = append(orders, o)
			}
		}
	}
	// Starts go first: all that an actor does follows from its start, so other differences may be mere effects.
	ofStart := func(o Order) int { return unless(o.First.Kind == model.KindStart || o.Then.Kind == model.KindStart) }
	slices.SortStableFunc(orders, func(a, b Order) int { return ofStart(a) - ofStart(b) })
	return orders
}

func (o Order) isSame(other Order) bool {
	return HitName(o.First) == HitName(other.First) && HitName(o.Then) == HitName(other.Then)
}

// Reversals returns the conflicting hits whose order in the failing run is the reverse of the passing run's, latest first.
// The late hit may be missing from the failing run, since a trial ends at its failure.
func Reversals(failing, passing model.Trace) (orders []Order) {
	for _, o := range Concurrent(passing) {
		if Find(failing, o.Then) >= 0 && !o.Holds(failing) {
			orders = append(orders, o.Reversed())
		}
	}
	slices.SortStableFunc(orders, func(a, b Order) int { return cmp.Compare(b.First.At, a.First.At) })
	return orders
}

// FirstInNewSecond returns the last write, up to before, whose timestamp is in a different second from the previous write's.
// second is the trace time at which any wall-clock second began.
func FirstInNewSecond(trace model.Trace, second, before time.Duration) (write model.Event) {
	var previous model.Event
	secondOf := func(at time.Duration) time.Duration { return (at + time.Second - second).Truncate(time.Second) }
	for _, e := range trace {
		if !e.Wrote() || Incidental(e) || e.At > before {
			continue
		}
		if previous.Type != "" && secondOf(previous.Sent()) != secondOf(e.At) {
			write = e
		}
		previous = e
	}
	return write
}

// Suspects returns the indexes of the holds that fired before a failure, likeliest cause first. Holds that were
// overtaken, were still active or concern the resource of the test's last call rank highest, and ties go to the longest.
func Suspects(trace model.Trace, failedAt time.Duration) (holds []int) {
	var lastCall int
	var held []model.Event
	for i, e := range trace {
		if e.At <= failedAt && e.Type == model.Held {
			held = append(held, e)
		} else if e.At <= failedAt && e.Type == model.Passed && e.Kind == model.KindTest {
			lastCall = i
		}
	}
	bears := func(hold model.Event) int {
		overtaken := slices.ContainsFunc(trace, func(e model.Event) bool {
			return e.IsHit() && hold.At < e.At && e.At < min(hold.End(), failedAt) && ActorOf(e) != ActorOf(hold) && touches(e, hold)
		})
		return 2*unless(overtaken || hold.End() >= failedAt) + unless(hold.GroupResource() == trace[lastCall].GroupResource() || hold.End() >= failedAt)
	}
	ranks := map[int]int{}
	for _, hold := range held {
		if rank, known := ranks[hold.Hold]; !known || bears(hold) < rank {
			ranks[hold.Hold] = bears(hold)
		}
	}
	slices.SortStableFunc(held, func(a, b model.Event) int { return cmp.Or(ranks[a.Hold]-ranks[b.Hold], cmp.Compare(b.Took, a.Took)) })
	for _, hold := range held {
		if !slices.Contains(holds, hold.Hold) {
			holds = append(holds, hold.Hold)
		}
	}
	return holds
}
