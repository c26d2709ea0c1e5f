package causal

import (
	"slices"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// Blame says whose fault a race is. It is empty where the traces do not show that.
type Blame string

// Those who can be to blame.
const (
	BlameSpec       Blame = "spec"
	BlameController Blame = "controller"
)

// Mistake is a common kind of cause.
type Mistake int

// The mistakes.
const (
	Unknown Mistake = iota
	// ReadTooEarly is a read of the test before the state that it asserts is there.
	ReadTooEarly
	// NoRetry is an update of the test that meets a conflict.
	NoRetry
	// ActedTooEarly is a step of the test before a state that it could have waited for.
	ActedTooEarly
	// TooSlow is a test that counts on being quicker than another actor.
	TooSlow
	// StaleRead is a controller that acts on its cache where the test had nothing to wait for.
	StaleRead
	// NotInEffect is a call of the test before the API server acts on a role, a webhook or a CRD.
	NotInEffect
	// AssertedTooEarly is an assertion on something in memory, before another actor has changed that.
	AssertedTooEarly
)

// Diagnosis is what follows from a cause.
type Diagnosis struct {
	Blame   Blame
	Mistake Mistake
	// Step is the test's call that is at fault.
	Step model.Event
	// Awaited is the write whose effect it should wait for, and Had the object as it was before that.
	Awaited model.Event
	Had     model.Object
}

// Diagnose reads a cause beside a run in its order and one in the other.
func Diagnose(cause *Cause, failing Run, passing model.Trace) Diagnosis {
	o := cause.Orders[len(cause.Orders)-1]
	first, then := o.First, o.Then
	switch {
	case len(cause.Orders) == 2:
		return Diagnosis{Blame: BlameSpec, Mistake: NoRetry, Step: then}
	case then.Kind == model.KindTest:
		return Diagnosis{Mistake: TooSlow, Step: then}
	case first.Kind == model.KindTest && first.When == model.After:
		return Diagnosis{Blame: BlameSpec, Mistake: AssertedTooEarly, Step: first}
	case then.Kind == model.KindServer:
		return Diagnosis{Blame: BlameSpec, Mistake: NotInEffect, Step: first}
	case first.Kind == model.KindRead:
		return staleRead(o, failing, passing)
	case first.Kind == model.KindTest && then.Kind == model.KindWatch && isCachedRead(first):
		return Diagnosis{Blame: BlameSpec, Mistake: ReadTooEarly, Step: first}
	}
	step := first
	if first.Kind != model.KindTest {
		step = provokedBy(failing.Trace, first, heldFrom(failing.Trace, then))
	}
	awaited, visible := effectOf(passing, then)
	if step.Kind == "" || !visible {
		return Diagnosis{}
	}
	d := Diagnosis{Blame: BlameSpec, Mistake: ActedTooEarly, Step: step, Awaited: awaited, Had: stateBefore(passing, awaited)}
	if !step.IsWrite() && isLastCall(failing, step) {
		d.Mistake = ReadTooEarly
	}
	return d
}

// staleRead blames the spec if it provoked the read, and could have waited for an answer to the earlier write.
func staleRead(o Order, failing Run, passing model.Trace) Diagnosis {
	step := provokedBy(failing.Trace, o.First, heldFrom(failing.Trace, o.Then)-writeToEvent)
	if answer, ok := answerTo(lastWriteBefore(failing.Trace, o.Then, step), passing); ok && step.Kind != "" {
		return Diagnosis{Blame: BlameSpec, Mistake: ActedTooEarly, Step: step, Awaited: answer, Had: stateBefore(passing, answer)}
	}
	if harmLasts(failing, o.First) {
		return Diagnosis{Blame: BlameController, Mistake: StaleRead}
	}
	return Diagnosis{}
}

func lastWriteBefore(trace model.Trace, object, step model.Event) (write model.Event) {
	for _, e := range trace {
		if e.Wrote() && e.SameObject(object) && e.At <= step.Sent() {
			write = e
		}
	}
	return write
}

// answerTo returns the write by which a controller shows on an object that it has seen the test's.
func answerTo(write model.Event, trace model.Trace) (model.Event, bool) {
	place := Find(trace, write)
	if place < 0 || write.Kind != model.KindTest {
		return model.Event{}, false
	}
	next, ok := first(trace[place+1:], func(e model.Event) bool { return e.Wrote() && e.SameObject(trace[place]) })
	return next, ok && next.Kind == model.KindRequest
}

// writeToEvent allows for a test that sends its next write before the last one's event has arrived.
const writeToEvent = 50 * time.Millisecond

func heldFrom(trace model.Trace, passage model.Event) time.Duration {
	hold, _ := first(trace, func(e model.Event) bool { return e.Type == model.Held && Name(e) == Name(passage) })
	return hold.At
}

// provokedBy returns the test's last write since a time that led to a passage, or that a webhook was called for.
func provokedBy(trace model.Trace, passage model.Event, since time.Duration) (step model.Event) {
	place := Find(trace, passage)
	if place < 0 {
		return step
	}
	ancestors := model.Ancestors(trace, place)
	for i, e := range trace {
		inFlight := passage.Actor == model.ActorWebhook && e.Sent() < trace[place].At && trace[place].At < e.At
		if e.Type == model.Passed && e.Kind == model.KindTest && e.IsWrite() && e.At > since && (ancestors[i] || inFlight) {
			step = e
		}
	}
	return step
}

// harmLasts reports whether the reader acted on what it read. No later event takes a write or a refusal back.
func harmLasts(failing Run, read model.Event) bool {
	if place := Find(failing.Trace, read); place >= 0 {
		read = failing.Trace[place]
	}
	_, wrote := writeAfter(failing.Trace, read)
	expired := slices.ContainsFunc(failing.Trace, func(e model.Event) bool { return e.Ended == model.Expired })
	return wrote || expired || read.Actor == model.ActorWebhook
}

// effectOf returns the write by which the API shows that a passage has happened.
func effectOf(trace model.Trace, passage model.Event) (model.Event, bool) {
	place := Find(trace, passage)
	if place < 0 {
		return model.Event{}, false
	}
	for i := place; i < len(trace); i++ {
		if e := trace[i]; e.Kind == model.KindRequest && e.Wrote() && !Incidental(e) && (i == place || model.Ancestors(trace, i)[place]) {
			return e, true
		}
	}
	return model.Event{}, false
}

func stateBefore(trace model.Trace, write model.Event) (had model.Object) {
	for _, e := range trace {
		if e.Wrote() && e.SameObject(write) && e.At < write.At && e.Version != "" {
			had = e.Object
		}
	}
	return had
}

// isLastCall reports whether the test did nothing new between a call and its failure.
func isLastCall(failing Run, call model.Event) bool { return Name(lastCall(failing)) == Name(call) }

func lastCall(failing Run) (last model.Event) {
	for _, e := range failing.Trace {
		if e.Type == model.Passed && e.Kind == model.KindTest && e.At <= failing.FailedAt {
			last = e
		}
	}
	return last
}

// In returns the cause with the passages of another trace, where that has them. Generated names differ.
func (c Cause) In(trace model.Trace) *Cause {
	own := func(e model.Event) model.Event {
		place := Find(trace, e)
		if e.Kind == model.KindRead {
			place = readBehind(trace, e, c.Force[0].Until.Passage, place)
		}
		if place < 0 {
			return Renamed(e, trace)
		}
		found := trace[place]
		found.When = e.When
		return found
	}
	c.Orders = slices.Clone(c.Orders)
	for i, o := range c.Orders {
		c.Orders[i] = Order{own(o.First), own(o.Then)}
	}
	return &c
}

// readBehind finds a cached read by the write that it led to, since the same count need not be the same read.
func readBehind(trace model.Trace, read model.Event, write model.Site, otherwise int) int {
	led, ok := first(trace, func(e model.Event) bool { return e.Wrote() && Name(e) == write })
	if !ok {
		return otherwise
	}
	return slices.IndexFunc(trace, func(e model.Event) bool {
		return e.Type == model.Read && e.Reconcile == led.Reconcile && e.Uncounted() == read.Uncounted() && e.Ordinal == read.Ordinal
	})
}

// Renamed gives a passage of another run the name that its object has in a trace.
func Renamed(e model.Event, trace model.Trace) model.Event {
	same, ok := first(trace, func(o model.Event) bool {
		return e.Ordinal > 0 && o.Ordinal == e.Ordinal && o.Resource != "" && o.GroupResource() == e.GroupResource()
	})
	if ok {
		e.Namespace, e.Name = same.Namespace, same.Name
	}
	return e
}
