package causal

import (
	"net/http"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/model"
)

// Deletion is the watch event that tells a cache about an object the test has deleted.
type Deletion struct {
	Event model.Event
	// Begin is the first of the test's consecutive deletes, and Next is the test's first write after them, if any.
	Begin, Next model.Event
	// Closes is set if those deletes removed several objects and this is the last event.
	Closes bool
}

// Deletions returns the deletions in a trace, in order.
func Deletions(trace model.Trace) (all []Deletion) {
	calls := slices.DeleteFunc(slices.Clone(trace), func(e model.Event) bool { return e.Type != model.Passed || e.Kind != model.KindTest })
	for len(calls) > 0 {
		n := 1
		for n < len(calls) && calls[n].Uncounted() == calls[0].Uncounted() {
			n++
		}
		if strings.HasPrefix(calls[0].Verb, "delete") {
			all = append(all, deletionsBy(trace, calls[:n], calls[n:])...)
		}
		calls = calls[n:]
	}
	return all
}

// deletionsBy returns the deletions caused by row, a run of consecutive deletes. later is the test's remaining calls.
func deletionsBy(trace, row, later model.Trace) (all []Deletion) {
	next, _ := first(later, model.Event.Wrote)
	again, deletesAgain := first(later, func(e model.Event) bool {
		return strings.HasPrefix(e.Verb, "delete") && e.GroupResource() == row[0].GroupResource()
	})
	for _, e := range trace {
		isGone := e.Type == model.Passed && e.Kind == model.KindWatch && e.Verb == "delete"
		inTime := row[0].Sent() < e.At && (!deletesAgain || e.At < again.Sent())
		if isGone && inTime && slices.ContainsFunc(row, func(call model.Event) bool { return touches(call, e) }) {
			all = append(all, Deletion{Event: e, Begin: row[0], Next: next})
		}
	}
	if last := len(all) - 1; last > 0 {
		all[last].Closes = !all[last].Event.SameObject(all[0].Event)
	}
	return all
}

// point names the event without its per-object hit count, which varies between runs.
func (d Deletion) point() model.Point {
	point := HitName(d.Event)
	point.Time = 0
	return point
}

// inTurn is Last for one of several ordered holds. A later turn needs a longer idle time, so it is released later.
func (t Timing) inTurn(turn int, point model.Point) model.Hold {
	hold := t.Last(point)
	hold.Patience = model.Length(turn) * model.Length(model.DefaultPatience)
	return hold
}

// The order in which the holds around a deletion are released.
const eventsTurn, readsTurn, testsTurn = 1, 2, 3

// LearnLate keeps the deleted object in the cache until the other actors are idle. The test's next write comes after that.
func (t Timing) LearnLate(d Deletion) model.Plan {
	plan := model.Plan{t.inTurn(eventsTurn, d.point())}
	if d.Next.Type != "" {
		plan = append(plan, t.inTurn(testsTurn, HoldPoint(d.Next)))
	}
	return plan
}

// Straggler is an actor that began to write an object while the test was deleting it.
type Straggler struct {
	Deletion
	// Read is a read that the actor made after it last saw the object. Write is its write that failed with NotFound.
	Read, Write model.Event
	// Polls is set if the actor had already made the same read since the test began deleting.
	Polls bool
}

// Stragglers returns a Straggler for each distinct read leading up to the last write that found the object gone.
func Stragglers(trace model.Trace, d Deletion) (all []Straggler) {
	var write model.Event
	for _, e := range trace {
		if e.Kind == model.KindRequest && e.IsWrite() && e.Code == http.StatusNotFound && e.SameObject(d.Event) {
			write = e
		}
	}
	if write.Type == "" {
		return nil
	}
	reads := slices.DeleteFunc(slices.Clone(trace), func(e model.Event) bool {
		return e.Type != model.Read || ActorOf(e) != ActorOf(write) || e.Reconcile != write.Reconcile || e.At < d.Begin.Sent() || e.At > write.Sent()
	})
	for i, read := range slices.Backward(reads) {
		if touches(read, write) {
			break
		}
		isSame := func(e model.Event) bool { return e.Uncounted() == read.Uncounted() }
		if !slices.ContainsFunc(reads[i+1:], isSame) {
			all = append(all, Straggler{d, read, write, slices.ContainsFunc(reads[:i], isSame)})
		}
	}
	return all
}

// Overtake holds a straggler's read until the other actors have handled the deletion, and its write until the test waits.
// Whatever it stores in memory between the two then outlives their cleanup.
func (t Timing) Overtake(s Straggler) model.Plan {
	write, read := t.Starve(HoldPoint(s.Write).Uncounted()), t.inTurn(readsTurn, s.Read.Uncounted())
	write.From, read.From = s.point(), HoldPoint(s.Begin)
	plan := model.Plan{write, read}
	// A polling actor is first caught in an iteration that began too early, so the deletion overtakes its next one.
	if s.Polls {
		oneTurn := t.Until(s.point(), model.Until{Hit: read.Point})
		oneTurn.From = read.From
		plan = append(plan, oneTurn)
	}
	return append(plan, t.LearnLate(s.Deletion)...)
}
