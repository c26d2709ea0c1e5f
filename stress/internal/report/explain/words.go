package explain

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// FailsWhen describes a plan.
func FailsWhen(plan model.Plan) string {
	phrases := make([]string, len(plan))
	for i, h := range plan {
		phrases[i] = describeHold(h)
		if h.From != (model.Point{}) {
			phrases[i] += ", from " + describePoint(h.From) + " on"
		}
		if h.Manager > 1 {
			phrases[i] += fmt.Sprintf(", in manager %d", h.Manager)
		}
		if h.Start > 1 {
			phrases[i] += fmt.Sprintf(", after the manager's %sstart", ordinal(h.Start))
		}
	}
	return strings.Join(phrases, ", and ")
}

func describeHold(h model.Hold) string {
	hit := describePoint(h.Point)
	switch h.Fault {
	case model.FaultConflict:
		return hit + " gets a conflict (a fault)"
	case model.FaultError:
		return hit + " gets a server error (a fault)"
	case model.FaultLost:
		return hit + " lands but its answer is lost (a fault)"
	case model.FaultRestart:
		return "the manager is restarted just before " + hit + " (a fault)"
	case model.FaultRelist:
		return "the watch breaks and lists again at " + hit + " (a fault)"
	}
	switch {
	case h.Timed():
		return hit + " comes " + Length(time.Duration(h.For)) + " late"
	case h.Until.State == model.StateWaiting:
		return hit + " comes only when the test waits for it"
	case h.Until.State == model.StateNeeded:
		return hit + " comes only when the test waits for it, and not during a Consistently"
	case h.Until.State == model.StateQuiet:
		return hit + " comes only when all others are done"
	case h.Until.State == model.StateSecond:
		return hit + " comes in the next whole second"
	case h.Until.State == model.StateDrained:
		return "the controllers finish before " + hit
	case h.Until.State == model.StatePostcondition:
		return hit + " waits until " + Postconditions([]model.Postcondition{h.Postcondition})
	case h.Until.State != "":
		return hit + " is " + string(h.Until.State)
	case h.Until.Hit.When == model.Before:
		return hit + " comes just before " + describePoint(h.Until.Hit)
	}
	return hit + " comes after " + describePoint(h.Until.Hit)
}

// describePoint names a site, or one passage there, as a noun.
func describePoint(s model.Point) string {
	who, what := cmp.Or(s.Actor, "any actor"), cmp.Or(s.Resource, "anything")
	which := ordinal(cmp.Or(s.Time, s.Nth))
	if s.Ordinal > 1 {
		what += fmt.Sprintf(" (the %sobject)", ordinal(s.Ordinal))
	}
	switch s.Kind {
	case "":
		return "each step of " + who
	case model.KindStep:
		return cmp.Or(s.Step, "each step")
	case model.KindStart:
		return "the start of " + cmp.Or(s.Actor, "each controller")
	case model.KindWatch:
		return fmt.Sprintf("the cache's %s%s of %s", which, strings.TrimSpace(s.Verb+" event"), what)
	case model.KindHandler:
		return fmt.Sprintf("%s's %s%s of %s", who, which, strings.TrimSpace(s.Verb+" event"), what)
	case model.KindReconcile:
		return fmt.Sprintf("%s's %sreconcile", who, which)
	case model.KindRead:
		return fmt.Sprintf("%s's %scached read of %s", who, which, what)
	case model.KindServer:
		return fmt.Sprintf("the API server's own %sevent of %s", which, what)
	case model.KindTest:
		who = actor(model.ActorTest)
	}
	call := fmt.Sprintf("%s's %s%s of %s", who, which, cmp.Or(s.Verb, "call"), what)
	if s.When == model.After {
		return "the answer to " + call
	}
	return call
}

// Length writes a duration as people say it.
func Length(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%d ms", d.Milliseconds())
	}
	return fmt.Sprintf("%.3g s", d.Seconds())
}

func ordinal(n int) string {
	if n == 0 {
		return ""
	}
	suffix := "th"
	if n%100/10 != 1 {
		suffix = cmp.Or(map[int]string{1: "st", 2: "nd", 3: "rd"}[n%10], suffix)
	}
	return fmt.Sprintf("%d%s ", n, suffix)
}

func actor(name string) string {
	switch name {
	case model.ActorTest:
		return "the test"
	case model.ActorBackground:
		return "a background goroutine"
	case model.ActorWebhook:
		return "a webhook"
	case model.ActorServer:
		return "the API server"
	case "":
		return "the watch cache"
	}
	return fmt.Sprintf("the controller %q", name)
}

var pastTense = map[string]string{
	"create": "created", "update": "updated", "patch": "patched", "delete": "deleted",
	"deletecollection": "deleted all", "get": "read", "list": "listed",
}

// Event describes an event in the past tense.
func Event(e model.Event) string {
	who, object := actor(e.Actor), objectOf(e)
	switch {
	case e.Type == model.Held:
		return strings.TrimSuffix(fmt.Sprintf("held: %s, %s, %s", e.Point, cmp.Or(e.Text, Length(e.Took)), e.Ended), ", ")
	case e.Type == model.Waited:
		return fmt.Sprintf("the wait ended after %s: %s%s", Length(e.Took), e.Ended, at(e.Line))
	case e.Type == model.Waiting && e.Took == 0:
		return "the test began to wait" + at(e.Line)
	case e.Type == model.NodeBegan:
		return "the test began " + e.Text + at(e.Line)
	case e.IsStep():
		return "the test came to the step" + at(e.Line)
	case e.Type == model.Changed:
		return object + " " + changes(e.Changes)
	case e.Type == model.ConsistentlyBegan:
		return "the test began to assert that something stays so for " + Length(e.Took) + at(e.Line)
	case e.Type == model.Resynced:
		return "the second reconcile began"
	case e.Type == model.Waiting:
		return "the test began to wait, for up to " + Length(e.Took) + at(e.Line)
	case e.Type == model.Requeued:
		return who + " asked to reconcile " + object + " again in " + Length(e.Took)
	case e.Type == model.Violated:
		return fmt.Sprintf("a change to %s broke the invariant %q", object, e.Text)
	case e.Type == model.Read:
		return who + " " + pastTense[e.Verb] + " " + object + " from its cache" + at(e.Line)
	case e.Type != model.Passed:
		return string(e.Type) + at(e.Line)
	case e.Kind == model.KindStart:
		return who + " started"
	case e.Kind == model.KindReconcile:
		return who + " reconciled " + object
	case e.Kind == model.KindServer:
		return who + " put " + object + " into effect"
	case e.Kind == model.KindWatch:
		return who + " learnt that " + object + " was " + cmp.Or(e.Text, "changed")
	case e.Kind == model.KindHandler && e.Verb == "add":
		return who + " saw " + object
	case e.Kind == model.KindHandler:
		return who + " saw that " + object + " was " + pastTense[e.Verb]
	}
	if _, sub, ok := strings.Cut(e.Resource, "/"); ok {
		object = "the " + sub + " of " + object
	}
	if e.Code >= 400 && e.IsWrite() {
		return fmt.Sprintf("%s tried to %s %s and got %d%s", who, e.Verb, object, e.Code, at(e.Line))
	}
	return who + " " + pastTense[e.Verb] + " " + object + at(e.Line)
}

func objectOf(e model.Event) string {
	if e.Name == "" {
		return e.BaseResource()
	}
	return strings.TrimSpace(cmp.Or(e.ObjectKind, e.BaseResource()) + " " + e.Name)
}

func at(line string) string {
	if line == "" {
		return ""
	}
	return " (" + filepath.Base(line) + ")"
}
