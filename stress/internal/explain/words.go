package explain

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/unflake/unflake/internal/engine"
)

// FailsWhen describes a plan. With a margin, the holds are given at that length.
func FailsWhen(plan engine.Plan, atMargin bool) string {
	phrases := make([]string, len(plan))
	for i, h := range plan {
		if phrases[i] = describeHold(h); atMargin && h.Fault == "" {
			phrases[i] += " or more"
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

func describeHold(h engine.Hold) string {
	who, what := actor(cmp.Or(h.Actor, "any actor")), cmp.Or(h.Resource, "anything")
	call := fmt.Sprintf("%s's %s%s of %s", who, ordinal(h.Nth), cmp.Or(h.Verb, "call"), what)
	switch h.Fault {
	case engine.FaultConflict:
		return call + " gets a conflict (a fault)"
	case engine.FaultError:
		return call + " gets a server error (a fault)"
	case engine.FaultLost:
		return call + " lands but its answer is lost (a fault)"
	case engine.FaultRestart:
		return "the manager is restarted just before " + call + " (a fault)"
	case engine.FaultRelist:
		return fmt.Sprintf("the %s watch breaks at its %sevent and lists again (a fault)", what, ordinal(h.Nth))
	}
	late := Length(time.Duration(h.For)) + " late"
	switch {
	case h.Kind == engine.KindStart:
		return who + " starts " + late
	case h.Kind == engine.KindHandler:
		return fmt.Sprintf("%s sees %s%s of %s %s", who, ordinal(h.Nth), strings.TrimSpace(h.Verb+" events"), what, late)
	case h.Kind == engine.KindWatch:
		return fmt.Sprintf("the manager's cache gets %sevents of %s %s", ordinal(h.Nth), what, late)
	case h.Kind == engine.KindReconcile:
		return fmt.Sprintf("%s begins its %sreconcile %s", who, ordinal(h.Nth), late)
	case h.When == engine.After:
		return call + " is answered " + late
	}
	return call + " is sent " + late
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
	case engine.ActorTest:
		return "the test"
	case engine.ActorBackground:
		return "a background goroutine"
	case "":
		return "the manager's cache"
	}
	return name
}

var pastTense = map[string]string{
	"create": "created", "update": "updated", "patch": "patched", "delete": "deleted",
	"deletecollection": "deleted all", "get": "read", "list": "listed",
}

// Event describes an event in the past tense.
func Event(e engine.Event) string {
	who, object := actor(e.Actor), objectOf(e)
	switch {
	case e.Type == engine.Held:
		return "held: " + e.String() + ", " + cmp.Or(e.Text, Length(e.Took))
	case e.Type == engine.Stepped:
		return "the test began the step " + e.Text + at(e.Line)
	case e.Type == engine.Waiting:
		return "the test began to wait, for up to " + Length(e.Took) + at(e.Line)
	case e.Type == engine.Requeued:
		return who + " asked to reconcile " + object + " again in " + Length(e.Took)
	case e.Type == engine.Violated:
		return fmt.Sprintf("a change to %s broke the invariant %q", object, e.Text)
	case e.Type == engine.Read:
		return who + " " + pastTense[e.Verb] + " " + object + " from its cache"
	case e.Type != engine.Passed:
		return string(e.Type) + at(e.Line)
	case e.Kind == engine.KindStart:
		return who + " started"
	case e.Kind == engine.KindReconcile:
		return who + " reconciled " + object
	case e.Kind == engine.KindWatch:
		return who + " learnt that " + object + " was " + e.Text
	case e.Kind == engine.KindHandler && e.Verb == "add":
		return who + " saw " + object
	case e.Kind == engine.KindHandler:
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

func objectOf(e engine.Event) string {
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
