// Package explain puts plans, events and causes into words. It says only what the traces show.
package explain

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

// Explanation is what decides a failure, and what to do about it.
type Explanation struct {
	causal.Diagnosis
	// Orders is the cause or, unless the finding is proved, a guess at it.
	Orders []causal.Order
	// Changed says that in words, and Why the reason for the blame.
	Changed, Why, Try string
}

// Finding explains a finding. Only a race has a cause.
func Finding(f judge.Finding) (x Explanation) {
	failing := causal.Run{Trace: withKinds(f.Failing.Trace, f.Passing.Trace), FailedAt: f.Failure.At}
	passing := withKinds(f.Passing.Trace, f.Failing.Trace)
	var sentences []string
	if f.Verdict == judge.Race {
		if cause := causeOf(f, failing, passing); cause != nil {
			x.Orders = cause.Orders
			x.Diagnosis = causal.Diagnose(cause, failing, passing)
			sentences = append(sentences, Orders(cause.Orders))
			x.Why, x.Try = advise(x.Diagnosis, cause.Orders[0], failing.Trace)
		}
		if hold, struck := firstOf(failing.Trace, func(e model.Event) bool { return e.Type == model.Held && e.Text != "" }); struck {
			sentences = append(sentences, fmt.Sprintf("the fault %q struck %s at %s", hold.Text, actor(hold.Actor), objectOf(hold)))
			x.Try = "make the controller recover from this at any step"
		}
	}
	if v, broken := firstOf(failing.Trace, func(e model.Event) bool { return e.Type == model.Violated }); broken {
		sentences = append(sentences, violation(failing.Trace, v))
		if f.Verdict == judge.Race && !f.Plan.HasFault() {
			x.Diagnosis = causal.Diagnosis{Blame: causal.BlameController}
			x.Why = "it breaks an invariant in an order that nothing rules out"
			x.Try = "mend the controllers, not the spec"
		}
	}
	if f.Failure.Outside && x.Blame == causal.BlameSpec {
		x.Diagnosis = causal.Diagnosis{Blame: causal.BlameController}
		x.Why, x.Try = "it crashes in an order that nothing rules out", "mend the controller, not the spec"
	}
	if !f.Proved {
		x.Blame, x.Why = "", ""
	}
	x.Changed = strings.Join(sentences, "; ")
	return x
}

// causeOf returns the cause that was tried or else the likeliest suspect, in the terms of the failing run.
func causeOf(f judge.Finding, failing causal.Run, passing model.Trace) *causal.Cause {
	if f.Plan.HasFault() {
		return nil
	}
	if f.Cause != nil {
		return f.Cause.In(passing).In(failing.Trace)
	}
	if suspects := (causal.Timing{}).Suspects(failing, passing); len(suspects) > 0 {
		return suspects[0].In(failing.Trace)
	}
	for _, o := range causal.OvertakenIn(failing) {
		if len(o.By) > 0 {
			return &causal.Cause{Orders: []causal.Order{{First: o.By[0], Then: o.Held}}}
		}
	}
	return nil
}

// Orders says in which order the spec fails.
func Orders(orders []causal.Order) string {
	o := orders[0]
	switch {
	case len(orders) == 2:
		return fmt.Sprintf("%s after %s and before %s", Event(o.Then), Event(o.First), Event(orders[1].Then))
	case o.Then.When == model.After:
		return Event(o.First) + " before " + wentOn(o.Then)
	case o.First.When == model.After:
		return wentOn(o.First) + ", and failed before " + Event(o.Then)
	}
	return Event(o.First) + " before " + Event(o.Then)
}

func wentOn(call model.Event) string {
	who := actor(call.Actor)
	return who + " went on after it " + strings.TrimPrefix(Event(call), who+" ")
}

func advise(d causal.Diagnosis, o causal.Order, failing model.Trace) (why, try string) {
	// Only a clean-up that a library registered has no line in a test file.
	line := "the test's clean-up"
	if d.Step.Line != "" {
		line = filepath.Base(d.Step.Line)
	}
	switch d.Mistake {
	case causal.NoRetry:
		return "it does not retry its update", "retry the read, the change and the update at " + line + " together"
	case causal.ReadTooEarly:
		return "it asserts a state that comes later", "poll the read at " + line + " together with its assertions"
	case causal.AssertedTooEarly:
		return "it asserts a state that comes later", "poll the assertion that fails, together with what it reads"
	case causal.ActedTooEarly:
		return "it goes on before a state that it could wait for", "wait until " + awaited(d, failing) + " before " + line
	case causal.NotInEffect:
		return "it counts on " + objectOf(o.Then) + " at once", "before " + line + ", poll with a call that shows " + objectOf(o.Then) + " to be in effect, such as a dry run"
	case causal.TooSlow:
		return "", fmt.Sprintf("do not count on the test at %s being quicker than %s: set up first, and assert a state that lasts", line, actor(o.First.Actor))
	case causal.StaleRead:
		why = fmt.Sprintf("%s%s, though %s", staleView(o.First), at(o.First.Line), truth(o.Then, failing))
		return why, "make " + actor(o.First.Actor) + " cope with a cache that is behind; a wait in the spec would only hide this"
	}
	return "", "make the outcome the same in both orders"
}

func staleView(read model.Event) string {
	switch {
	case read.Verb == "list":
		return fmt.Sprintf("%s acted on a list of %s from its cache", actor(read.Actor), read.BaseResource())
	case read.Version == "":
		return fmt.Sprintf("%s acted on its cache, which had no %s", actor(read.Actor), objectOf(read))
	}
	return fmt.Sprintf("%s acted on an old version of %s from its cache", actor(read.Actor), objectOf(read))
}

// truth names the write that a watch event stands for.
func truth(event model.Event, trace model.Trace) string {
	// An event that was held to the end is known from another run, whose versions differ.
	if held, ok := firstOf(trace, func(e model.Event) bool { return e.Type == model.Held && causal.Name(e) == causal.Name(event) }); ok {
		event.Object = held.Object
	}
	if write, ok := firstOf(trace, func(e model.Event) bool { return e.Wrote() && e.SameObject(event) && e.Version == event.Version }); ok {
		return Event(write) + " before that"
	}
	return objectOf(event) + " had been " + cmp.Or(event.Text, "changed")
}

// awaited names the state that a spec should wait for, on the object of the failing run.
func awaited(d causal.Diagnosis, failing model.Trace) string {
	write := causal.Renamed(d.Awaited, failing)
	object := objectOf(write)
	switch state := d.State(); state.Change {
	case causal.Gone:
		return object + " is gone"
	case causal.Created:
		return object + " is there"
	case causal.Condition:
		return object + " is " + state.Condition
	case causal.Finalizer:
		return object + " has its finalizer"
	}
	return Event(write)
}

// withKinds gives a kind to the events whose answer had none, such as a delete's.
func withKinds(trace, other model.Trace) model.Trace {
	kinds := map[string]string{}
	for _, e := range slices.Concat(trace, other) {
		if e.ObjectKind != "" && e.Resource == e.BaseResource() {
			kinds[e.GroupResource()] = e.ObjectKind
		}
	}
	trace = slices.Clone(trace)
	for i, e := range trace {
		if e.Resource != "" {
			trace[i].ObjectKind = cmp.Or(e.ObjectKind, kinds[e.GroupResource()])
		}
	}
	return trace
}

func firstOf(trace model.Trace, is func(model.Event) bool) (model.Event, bool) {
	if i := slices.IndexFunc(trace, is); i >= 0 {
		return trace[i], true
	}
	return model.Event{}, false
}

// violation names the write that broke an invariant.
func violation(trace model.Trace, v model.Event) string {
	text := Event(v)
	for _, e := range trace {
		if !e.Wrote() || e.Name != v.Name || e.Namespace != v.Namespace {
			continue
		}
		if e.Version == v.Version {
			return "the invariant broke when " + Event(e)
		}
		if e.Verb == "delete" && e.Sent() < v.At {
			text = "the invariant broke when " + Event(e)
		}
	}
	return text
}
