package causal

import (
	"net/http"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/model"
)

// Deletion is a cache learning that an object is gone, which the test has deleted.
type Deletion struct {
	Event model.Event
	// Begin is the first of the test's deletes in that row, and Next its write after them, if there is one.
	Begin, Next model.Event
	// Closes is set if the row deleted several objects, and this is the last.
	Closes bool
}

// Deletions returns those of a trace, in order.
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

// point leaves out how many events of the object came first, which differs from run to run.
func (d Deletion) point() model.Point {
	point := HitName(d.Event)
	point.Time = 0
	return point
}

// inTurn is Last for one of several such holds. Those with a later turn need a longer quiet, so they go on later.
func (t Timing) inTurn(turn int, point model.Point) model.Hold {
	hold := t.Last(point)
	hold.Patience = model.Length(turn) * model.Length(model.DefaultPatience)
	return hold
}

// The turns of the passages around a deletion.
const eventsTurn, readsTurn, testsTurn = 1, 2, 3

// LearnLate lets the others do all that they would while the cache still has the object. The test goes on only afterwards.
func (t Timing) LearnLate(d Deletion) model.Plan {
	plan := model.Plan{t.inTurn(eventsTurn, d.point())}
	if d.Next.Type != "" {
		plan = append(plan, t.inTurn(testsTurn, HoldPoint(d.Next)))
	}
	return plan
}

// Straggler is an actor that set out to write an object while the test was deleting it.
type Straggler struct {
	Deletion
	// Read is one that it made after it had last seen the object, and Write what the API server then refused.
	Read, Write model.Event
	// Polls is set if it had made that read before, since the test began to delete.
	Polls bool
}

// Stragglers returns one for each kind of read on the way to the last write that found the object gone.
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

// Overtake stops a straggler at its read until the others have dealt with the deletion, and at its write until the
// test waits. What it notes in memory between the two is then there after the others have cleaned up.
func (t Timing) Overtake(s Straggler) model.Plan {
	write, read := t.Starve(HoldPoint(s.Write).Uncounted()), t.inTurn(readsTurn, s.Read.Uncounted())
	write.From, read.From = s.point(), HoldPoint(s.Begin)
	plan := model.Plan{write, read}
	// An actor that polls is caught in a turn that began too early, so it is the next that is overtaken.
	if s.Polls {
		oneTurn := t.Until(s.point(), model.Until{Hit: read.Point})
		oneTurn.From = read.From
		plan = append(plan, oneTurn)
	}
	return append(plan, t.LearnLate(s.Deletion)...)
}
