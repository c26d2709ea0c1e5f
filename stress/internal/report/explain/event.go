package explain

import (
	"cmp"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

// Event describes an event as a clause, with its source line.
func Event(e model.Event) string { return event(e) + at(e.Line) }

func event(e model.Event) string {
	who, object := actor(e.Actor), objectOf(e)
	switch {
	case e.Type == model.Held:
		return delay(e)
	case e.Type == model.Waited:
		return fmt.Sprintf("the wait ends after %s (%s)", Length(e.Took), e.Ended)
	case e.Type == model.Waiting:
		return "the test begins to wait"
	case e.Type == model.NodeBegan:
		return "the test begins " + e.Text
	case e.Type == model.SpecBegan:
		return "the earlier specs have ended, and this one begins"
	case e.IsStep():
		return "the test comes to the statement"
	case e.Type == model.Changed:
		return "a write to " + object + " " + cmp.Or(effect(e.Changes), "creates it")
	case e.Type == model.ConsistentlyBegan:
		return "the test begins a Consistently of " + Length(e.Took)
	case e.Type == model.Resynced:
		return "every object is reconciled again"
	case e.Type == model.Requeued:
		return who + " requeues " + path.Join(e.Namespace, e.Name) + " after " + Length(e.Took)
	case e.Type == model.Violated:
		return fmt.Sprintf("a change to %s breaks the invariant %q", object, e.Text)
	case e.Type == model.Read:
		return who + " " + presentTense[e.Verb] + " " + object + " from its cache"
	case e.Type != model.Passed:
		return string(e.Type)
	case e.Kind == model.KindStart:
		return who + " starts"
	case e.Kind == model.KindReconcile:
		return who + " reconciles " + path.Join(e.Namespace, e.Name)
	case e.Kind == model.KindServer:
		return "the API server puts " + object + " into effect"
	case e.Kind == model.KindWatch:
		return "the manager's cache learns that " + object + " was " + cmp.Or(e.Text, "changed")
	case e.Kind == model.KindHandler:
		return who + " gets the " + e.Verb + " event of " + object
	}
	return call(e)
}

func call(e model.Event) string {
	object := objectOf(e)
	if _, subresource, has := strings.Cut(e.Resource, "/"); has {
		object = "the " + subresource + " of " + object
	}
	switch text := actor(e.Actor) + " " + presentTense[e.Verb] + " " + object; {
	case e.Code >= http.StatusBadRequest:
		return fmt.Sprintf("%s tries to %s %s, and gets %d %s", actor(e.Actor), e.Verb, object, e.Code, http.StatusText(e.Code))
	case e.Kind == model.KindTest && e.Code == 0 && !e.IsWrite():
		return text + " from a cache"
	default:
		return text
	}
}

// delay says what a hold keeps from happening, as a busy machine might by itself.
func delay(hold model.Event) string {
	who, object := actor(hold.Actor), objectOf(hold)
	switch {
	case hold.Text != "":
		return describePoint(hold.Uncounted()) + " " + faults[model.Fault(hold.Text)]
	case hold.Kind == model.KindWatch:
		return "the watch event of " + object + " is slow to reach the manager's cache"
	case hold.Kind == model.KindHandler:
		return who + " is slow to get the " + hold.Verb + " event of " + object
	case hold.Kind == model.KindStart && hold.Start > 1:
		return who + " is slow to start after the test has restarted the manager"
	case hold.Kind == model.KindStart:
		return who + " is slow to start"
	case hold.Kind == model.KindReconcile:
		return who + " is slow to reconcile " + path.Join(hold.Namespace, hold.Name)
	case hold.Kind == model.KindServer:
		return "the API server is slow to put " + object + " into effect"
	case hold.Kind == model.KindStep:
		return "the test is delayed before its next statement"
	case hold.When == model.After:
		return who + " is delayed after it " + presentTense[hold.Verb] + " " + object
	}
	return who + " is delayed before it " + presentTense[hold.Verb] + " " + object
}

// Arrow labels an event in a sequence diagram, whose lanes already say who acts.
func Arrow(trace model.Trace, e model.Event) string {
	object := strings.TrimSpace(kindOf(e) + " " + e.Name)
	switch {
	case e.Type == model.Held:
		return "delayed " + Length(e.Took) + ": " + delay(e)
	case e.Type == model.Read:
		return e.Verb + " " + object + " from the stale cache" + at(e.Line)
	case e.Kind == model.KindHandler:
		return e.Verb + " event: " + object
	case e.Code >= http.StatusBadRequest:
		return fmt.Sprintf("%s %s: %d %s", e.Verb, object, e.Code, http.StatusText(e.Code))
	case e.IsCall():
		return strings.TrimSuffix(e.Verb+" "+object+": "+effectOf(trace, e, nil), ": ")
	}
	return event(e)
}

// effectOf says what a write of a trace changed. A value that is not public is left out, unless it is named.
func effectOf(trace model.Trace, write model.Event, named []model.Postcondition) string {
	if change := causal.ChangeBy(trace, write); write.Wrote() && change.Type == model.Changed && write.Verb != "delete" {
		return effect(Public(change.Changes, named))
	}
	return ""
}

// WithKinds gives a kind to the events whose response had none, such as a delete's.
func WithKinds(trace, other model.Trace) model.Trace {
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
