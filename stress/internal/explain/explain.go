// Package explain compares a failing trace with a passing one. It says only what
// the two show.
package explain

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/unflake/unflake/internal/engine"
	"github.com/unflake/unflake/stress/internal/trial"
)

// Explanation is what changed between two runs, and what to do about it.
type Explanation struct {
	Changed, Try string
	// The pair that changed places, in each trace.
	Passing, Failing Pair
}

// Compare explains a failure.
func Compare(passing, failing engine.Trace, f trial.Failure, margin time.Duration) Explanation {
	failing = withKinds(failing)
	x, passing := Explanation{}, renamed(withKinds(passing), failing)
	x.Passing, x.Failing = swapped(passing, failing, f, margin)
	hold, held := firstOf(failing, func(e engine.Event) bool { return e.Type == engine.Held })
	var sentences []string
	switch {
	case !held:
	case hold.Text != "":
		x.Passing, x.Failing = none, none
		sentences = append(sentences, fmt.Sprintf("the fault %q struck %s at %s", hold.Text, actor(hold.Actor), objectOf(hold)))
		x.Try = "make the controller recover from this at any step"
	case x.Failing.Early >= 0:
		late := passing[x.Passing.Late]
		if x.Failing.Late >= 0 {
			late = failing[x.Failing.Late]
		}
		sentences = append(sentences, Event(failing[x.Failing.Early])+" before "+Event(late))
		x.Try = remedy(passing, failing, f, x, hold)
	case hold.End() > f.At && hold.Kind != engine.KindTest:
		sentences = append(sentences, "the test failed"+at(f.Line())+" while "+actor(hold.Actor)+" was still held")
		x.Try = pollAdvice(f)
	}
	if v, ok := firstOf(failing, func(e engine.Event) bool { return e.Type == engine.Violated }); ok {
		sentences = append(sentences, violation(failing, v))
		if held && hold.Text == "" {
			x.Try = "the controllers lean on an order that nothing guarantees; mend them, not the spec"
		}
	}
	if r, ok := firstOf(failing, func(e engine.Event) bool {
		return held && e.Type == engine.Requeued && e.Actor != hold.Actor && e.End() > hold.At && e.End() < min(hold.End(), f.At)
	}); ok {
		sentences = append(sentences, fmt.Sprintf("the hold outlasted a %s timer of %s", Length(r.Took), r.Actor))
	}
	x.Changed = strings.Join(sentences, "; ")
	return x
}

// withKinds gives a kind to the events whose answer had none, such as a delete's.
func withKinds(trace engine.Trace) engine.Trace {
	kinds, trace := map[string]string{}, slices.Clone(trace)
	for i, e := range trace {
		switch {
		case e.Resource == "" || e.Resource != e.BaseResource():
		case e.ObjectKind != "":
			kinds[e.Resource] = e.ObjectKind
		default:
			trace[i].ObjectKind = kinds[e.Resource]
		}
	}
	return trace
}

func firstOf(trace engine.Trace, is func(engine.Event) bool) (engine.Event, bool) {
	if i := slices.IndexFunc(trace, is); i >= 0 {
		return trace[i], true
	}
	return engine.Event{}, false
}

// violation names the write that broke an invariant, and who else wrote just before.
func violation(trace engine.Trace, v engine.Event) string {
	cause := -1
	for i, e := range trace {
		if e.Type != engine.Passed || !e.IsWrite() || e.Name != v.Name || e.Namespace != v.Namespace || e.Code >= http.StatusBadRequest {
			continue
		}
		if e.Version == v.Version {
			cause = i
			break
		}
		if e.Verb == "delete" && e.Sent() < v.At {
			cause = i
		}
	}
	if cause < 0 {
		return Event(v)
	}
	text := fmt.Sprintf("the invariant broke when %s", Event(trace[cause]))
	for _, e := range slices.Backward(trace[:cause]) {
		if e.Type == engine.Passed && e.Kind == engine.KindRequest && e.IsWrite() && e.Actor != trace[cause].Actor {
			return text + ", after " + Event(e)
		}
	}
	return text
}

// remedy knows the patterns that have a usual cure.
func remedy(passing, failing engine.Trace, f trial.Failure, x Explanation, hold engine.Event) string {
	late, early := passing[x.Passing.Late], failing[x.Failing.Early]
	if c, ok := firstOf(failing, func(e engine.Event) bool {
		return e.Kind == engine.KindTest && e.Code == http.StatusConflict && e.Verb != "create"
	}); ok &&
		(strings.Contains(f.Message, "has been modified") || strings.Contains(f.Message, "Conflict")) {
		return fmt.Sprintf("retry on conflict: read %s again before each try at %s", objectOf(c), filepath.Base(c.Line))
	}
	switch {
	case hold.Kind == engine.KindTest:
		if late.IsWrite() {
			return "do not count on the test being quicker than " + actor(early.Actor)
		}
		return fmt.Sprintf("do not assert a passing state of %s%s: wait for one that lasts", objectOf(late), at(late.Line))
	case early.Type == engine.Read:
		return fmt.Sprintf("%s acted on a stale cache of %s; it must cope with that", early.Actor, early.BaseResource())
	case early.Kind == engine.KindTest && !early.IsWrite():
		return pollAdvice(f)
	case early.Kind != engine.KindTest && early.Actor != engine.ActorTest && f.Timeout == 0:
		return ""
	}
	return waitAdvice(passing, failing[:x.Failing.Early+1], x.Passing.Late, early)
}

func pollAdvice(f trial.Failure) string {
	if f.Timeout > 0 || f.Line() == "" {
		return ""
	}
	return "wait for the state with Eventually at " + filepath.Base(f.Line()) + ", in place of asserting it at once or after a sleep"
}

// waitAdvice names what the delayed object went on to get in the passing run, and
// lacked in the failing one when the test moved on.
func waitAdvice(passing, failingSoFar engine.Trace, lateAt int, early engine.Event) string {
	late, line := passing[lateAt], ""
	for _, e := range failingSoFar {
		if e.Kind == engine.KindTest && e.IsWrite() && e.Line != "" {
			line = " before " + filepath.Base(e.Line)
		}
	}
	var had engine.Object
	for _, e := range failingSoFar {
		if e.IsWrite() && e.Type == engine.Passed && e.Verb != "delete" && e.BaseResource() == late.BaseResource() {
			had = e.Object
		}
	}
	for _, e := range passing[lateAt:] {
		if e.Kind != engine.KindRequest || !e.IsWrite() || e.Name != late.Name || late.Resource != "" && e.BaseResource() != late.BaseResource() {
			continue
		}
		if e.Finalizers > had.Finalizers && early.Verb == "delete" {
			return "wait for the finalizer on " + objectOf(e) + line
		}
		for _, c := range e.Conditions {
			if !slices.Contains(had.Conditions, c) {
				return "wait until " + objectOf(e) + " is " + c + line
			}
		}
	}
	return ""
}
