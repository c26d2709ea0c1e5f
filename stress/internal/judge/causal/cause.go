package causal

import (
	"net/http"
	"slices"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// Cause is the fewest orders that decide between passing and failing, with the experiment that shows it.
type Cause struct {
	// Orders is as in a failing run.
	Orders []Order `json:"orders"`
	// Force brings them about, and Reverse turns the first one round.
	Force   model.Plan `json:"-"`
	Reverse model.Plan `json:"-"`
}

// Run is a failing run.
type Run struct {
	Trace    model.Trace
	FailedAt time.Duration
}

// Suspects returns the causes that a failing run suggests beside a passing one, the likeliest first.
func (t Timing) Suspects(failing Run, passing model.Trace) (causes []*Cause) {
	if cause := t.writeInBetween(failing); cause != nil {
		causes = append(causes, cause)
	}
	seen := map[[2]model.Site]bool{}
	polls := polled(failing.Trace)
	orders := slices.Concat(heldAndOvertaken(failing), swapped(failing, passing))
	orders = nearestFirst(failing, orders)
	for _, o := range orders {
		if polls[Name(o.First)] || !couldBeDelayed(failing.Trace, o) {
			continue
		}
		if key := [2]model.Site{Name(o.First).Uncounted(), Holdable(o.Then)}; !seen[key] {
			seen[key] = true
			causes = append(causes, t.CauseOf(o, failing.Trace))
		}
	}
	return causes
}

// couldBeDelayed leaves out the orders that differ between any two runs. With holds, the late passage
// is a held actor's, or a write that the test missed.
func couldBeDelayed(failing model.Trace, o Order) bool {
	_, anyHeld := failing.Last(model.Held)
	held := slices.ContainsFunc(failing, func(e model.Event) bool { return e.Type == model.Held && ActorOf(e) == ActorOf(o.Then) })
	return !anyHeld || held || o.First.Kind == model.KindTest && o.Then.IsCall()
}

// nearestFirst begins with the orders of the call that the spec failed on. To force one of those puts the
// test's earlier writes first too, so these are tried before it.
func nearestFirst(failing Run, orders []Order) (sorted []Order) {
	for _, o := range orders {
		if o.First.Kind != model.KindTest || !isLastCall(failing, o.First) {
			continue
		}
		for _, earlier := range slices.Backward(orders) {
			if earlier.First.Kind == model.KindTest && earlier.First.Wrote() && Name(earlier.Then) == Name(o.Then) {
				sorted = append(sorted, earlier)
			}
		}
		sorted = append(sorted, o)
	}
	return append(sorted, orders...)
}

// CauseOf returns the experiment for one order of a failing trace.
func (t Timing) CauseOf(o Order, failing model.Trace) *Cause {
	force := t.Force(o)
	// How often a controller reads differs from run to run. What it does about the read does not.
	if write, ok := writeAfter(failing, o.First); ok {
		force.Until.Passage = Name(write)
	}
	cause := &Cause{Orders: []Order{o}, Force: model.Plan{force}, Reverse: model.Plan{t.Force(o.Reversed())}}
	switch {
	case o.Then.Kind == model.KindTest && o.Then.When == model.After:
		// What the test does after its call is no passage, so the other actor waits until the test does.
		cause.Reverse = model.Plan{t.Starve(Holdable(reconcileOf(failing, o.First)))}
	case !o.Then.IsCall() || o.Then.When == model.After:
		// Such a passage takes effect only in what its actor does next.
		cause.Reverse = append(cause.Reverse, t.Last(Holdable(o.First)))
	}
	return cause
}

// settling is the quiet after which the others have answered a write. It is well below the test's own pause.
const settling = 50 * time.Millisecond

// CauseThrough returns the experiment for a write of the test that matters by what it sets off. The held
// passage comes once that has happened, and before the test's next step.
func (t Timing) CauseThrough(o Order, failing model.Trace) *Cause {
	cause := t.CauseOf(o, failing)
	settled := t.Last(Holdable(o.Then))
	settled.Patience = model.Length(settling)
	cause.Force = append(cause.Force, settled, t.Last(Name(o.First).At(model.After)))
	return cause
}

// CauseUnseen returns the experiment for a test that fails on something which is no passage, such as a
// mock's count, while a plan still holds a passage. It is nil for any other run.
func (t Timing) CauseUnseen(failing Run, plan model.Plan) *Cause {
	overtaken, call := OvertakenIn(failing), lastCall(failing)
	if len(overtaken) == 0 || overtaken[0].Held.Kind == model.KindTest || call.Kind == "" {
		return nil
	}
	if hold, _ := failing.Trace.Last(model.Held); hold.At > failing.FailedAt || hold.End() < failing.FailedAt {
		return nil
	}
	call.When = model.After
	o := Order{call, overtaken[0].Held}
	return &Cause{Orders: []Order{o}, Force: plan, Reverse: model.Plan{t.Force(o.Reversed()), t.Last(Holdable(call))}}
}

// writeAfter returns the first write that a controller made after a cached read, in the same reconcile.
func writeAfter(trace model.Trace, read model.Event) (model.Event, bool) {
	if read.Kind != model.KindRead || read.Reconcile == 0 {
		return model.Event{}, false
	}
	return first(trace, func(e model.Event) bool { return e.Reconcile == read.Reconcile && e.At > read.At && e.Wrote() })
}

// reconcileOf returns the beginning of the reconcile that a passage is part of, or else the passage.
func reconcileOf(trace model.Trace, passage model.Event) model.Event {
	if begin, ok := first(trace, func(e model.Event) bool { return e.Reconcile > 0 && e.Reconcile == passage.Reconcile }); ok {
		return begin
	}
	return passage
}

func first(trace model.Trace, is func(model.Event) bool) (model.Event, bool) {
	if i := slices.IndexFunc(trace, is); i >= 0 {
		return trace[i], true
	}
	return model.Event{}, false
}

// writeInBetween explains a run whose last write of the test was an update that met a conflict.
func (t Timing) writeInBetween(failing Run) *Cause {
	var update, read, write model.Event
	for _, e := range failing.Trace {
		if e.Type == model.Passed && e.Kind == model.KindTest && e.IsWrite() && e.At <= failing.FailedAt {
			update = e
		}
	}
	if update.Code != http.StatusConflict || update.Verb == "create" {
		return nil
	}
	for _, e := range failing.Trace {
		switch {
		case e.Type != model.Passed || !e.SameObject(update) || e.Sent() >= update.At:
		case e.Kind == model.KindTest && e.Code < http.StatusBadRequest:
			read = e
		case e.Kind != model.KindTest && e.Wrote():
			write = e
		}
	}
	if read.Kind == "" || write.Kind == "" {
		return nil
	}
	cause := &Cause{Orders: []Order{{read, write}, {write, update}}, Force: t.Between(write, update)}
	if read.IsWrite() {
		// The test keeps the answer to its own write, which the other may need.
		cause.Reverse = model.Plan{t.Force(Order{update, write})}
	} else {
		cause.Reverse = model.Plan{t.Force(Order{write, read}), t.Last(Holdable(read))}
	}
	return cause
}

// Between returns the plan that puts a write between the test's read and its update.
func (t Timing) Between(write, update model.Event) model.Plan {
	return model.Plan{
		t.Until(Holdable(write), model.Until{Passage: Holdable(update)}),
		t.Force(Order{write, update}),
	}
}

// Overtaken is a passage that was held, with what others did meanwhile.
type Overtaken struct {
	Held model.Event
	// By is the other actors' writes and cached reads, and the test's calls.
	By []model.Event
}

// OvertakenIn returns the holds during which something happened before the failure, the latest first.
func OvertakenIn(failing Run) (all []Overtaken) {
	places := passages(failing.Trace)
	for _, hold := range slices.Backward(failing.Trace) {
		if hold.Type != model.Held || hold.Text != "" || hold.At > failing.FailedAt {
			continue
		}
		o := Overtaken{Held: heldPassage(failing.Trace, hold)}
		for _, i := range places {
			e := failing.Trace[i]
			during := e.At > hold.At && e.Sent() < hold.End() && e.At <= failing.FailedAt
			matters := e.Wrote() || e.Kind == model.KindTest || e.Kind == model.KindRead && Conflict(o.Held, e)
			if during && matters && ActorOf(e) != ActorOf(hold) {
				o.By = append(o.By, e)
			}
		}
		if len(o.By) > 0 || hold.End() >= failing.FailedAt {
			all = append(all, o)
		}
	}
	return all
}

// heldPassage returns the passage that a hold delayed, as far as the run got to show it.
func heldPassage(trace model.Trace, hold model.Event) model.Event {
	passage := hold
	passage.Type = model.Passed
	if i := Find(trace, hold); i >= 0 {
		passage = trace[i]
	} else if hold.IsWrite() {
		passage.Code = http.StatusOK
	}
	passage.When = hold.When
	if hold.When == model.Before {
		passage.When = ""
	}
	return passage
}

// heldAndOvertaken returns the orders in which a passage overtook a held one that it conflicts with.
func heldAndOvertaken(failing Run) (orders []Order) {
	for _, o := range OvertakenIn(failing) {
		var acted, others []Order
		for _, e := range o.By {
			_, wrote := writeAfter(failing.Trace, e)
			switch {
			case o.Held.When == model.After && o.Held.Kind != model.KindTest || !Conflict(o.Held, e):
			case wrote || e.Wrote():
				acted = append(acted, Order{e, o.Held})
			default:
				others = append(others, Order{e, o.Held})
			}
		}
		slices.Reverse(acted)
		slices.Reverse(others)
		orders = slices.Concat(orders, acted, others)
	}
	return orders
}

// swapped returns the orders of the failing run that the passing one has the other way round, those
// nearest to the failure first. The later passage may not have come at all.
func swapped(failing Run, passing model.Trace) (orders []Order) {
	inFailing := map[model.Site]model.Event{}
	for _, i := range passages(failing.Trace) {
		inFailing[Name(failing.Trace[i])] = failing.Trace[i]
	}
	places, polls := passages(passing), polled(passing)
	for n, later := range slices.Backward(places) {
		overtaker, came := inFailing[Name(passing[later])]
		if !came || overtaker.At > failing.FailedAt || overtaker.Kind == model.KindWatch {
			continue
		}
		for _, earlier := range slices.Backward(places[:n]) {
			late, cameToo := inFailing[Name(passing[earlier])]
			if !cameToo {
				late = passing[earlier]
			}
			// A read that comes late only sees more.
			if late.Kind == model.KindRead || late.Kind == model.KindTest && polls[Name(late)] {
				continue
			}
			if Conflict(passing[earlier], passing[later]) && (!cameToo || late.At > overtaker.At) {
				orders = append(orders, Order{overtaker, late})
			}
		}
	}
	slices.SortStableFunc(orders, func(a, b Order) int { return int(b.First.At - a.First.At) })
	return orders
}
