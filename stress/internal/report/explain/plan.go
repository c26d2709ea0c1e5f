package explain

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// FailsWhen describes a plan as a clause.
func FailsWhen(plan model.Plan) string {
	phrases := make([]string, len(plan))
	for i, h := range plan {
		phrases[i] = describeHold(h)
		if h.From != (model.Point{}) {
			phrases[i] += ", beginning with " + describePoint(h.From)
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

var faults = map[model.Fault]string{
	model.FaultConflict: "gets an injected conflict",
	model.FaultError:    "gets an injected server error",
	model.FaultLost:     "succeeds, but gets an injected error in place of its response",
	model.FaultRestart:  "is cut off by an injected restart of the manager",
	model.FaultRelist:   "is lost in an injected break of the watch, which then lists again",
}

func describeHold(h model.Hold) string {
	point := describePoint(h.Point)
	switch state := h.Until.State; {
	case h.Fault != "":
		return point + " " + faults[h.Fault]
	case h.Timed():
		return point + " is delayed by " + Length(time.Duration(h.For))
	case state == model.StateWaiting:
		return point + " is delayed until the test waits"
	case state == model.StateNeeded:
		return point + " is delayed until the test waits, and through any Consistently"
	case state == model.StateQuiet && (h.Kind == model.KindTest || h.Kind == model.KindStep), state == model.StateDrained:
		return point + " is delayed until the controllers are idle"
	case state == model.StateQuiet:
		return point + " is delayed until all else is idle"
	case state == model.StateSecond:
		return point + " is delayed into the next whole second"
	case state == model.StatePostcondition:
		return point + " is delayed until " + postconditions([]model.Postcondition{h.Postcondition}, " and ")
	case state == model.StateResynced:
		return "every object is reconciled again at " + point
	case state != "":
		return "a refused write is retried at " + point
	case h.Until.Hit.When == model.Before:
		return point + " is delayed until just before " + describePoint(h.Until.Hit)
	}
	return point + " is delayed until after " + describePoint(h.Until.Hit)
}

// describePoint names an injection point, or one hit of it, as a singular noun.
func describePoint(p model.Point) string {
	which, of := "each ", ""
	if n := cmp.Or(p.Time, p.Nth); n > 0 {
		which = "the " + ordinal(n)
	}
	if p.Resource != "" {
		of = " for " + p.Resource
	}
	if p.Ordinal > 1 {
		of += fmt.Sprintf(" (the %sobject)", ordinal(p.Ordinal))
	}
	switch verb := strings.TrimLeft(p.Verb+" ", " "); p.Kind {
	case "":
		return "all work of " + actor(p.Actor)
	case model.KindStep:
		return cmp.Or(statementOf(p.Step), "each statement of the test")
	case model.KindStart:
		if p.Actor == "" {
			return "the start of each controller"
		}
		return "the start of " + actor(p.Actor)
	case model.KindWatch:
		return which + verb + "watch event" + of + " on its way to the manager's cache"
	case model.KindHandler:
		return which + verb + "event" + of + " on its way to " + actor(p.Actor)
	case model.KindReconcile:
		return which + "reconcile of " + actor(p.Actor)
	case model.KindRead:
		return which + "cached read" + of + " by " + actor(p.Actor)
	case model.KindServer:
		return which + "event" + of + " on its way to the API server's own cache"
	case model.KindTest:
		p.Actor = model.ActorTest
	}
	call := which + cmp.Or(p.Verb, "API") + " call" + of + " by " + actor(p.Actor)
	if p.When == model.After {
		return "the response to " + call
	}
	return call
}

// statementOf returns the beginning of a step's statement, which its name has.
func statementOf(step string) string {
	if step == "" {
		return ""
	}
	_, text, _ := strings.Cut(step, ": ")
	return "the statement `" + text[:max(0, strings.LastIndex(text, " #"))] + "`"
}
