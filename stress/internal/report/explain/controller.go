package explain

import (
	"fmt"
	"strings"

	"github.com/unflake/unflake/internal/model"
)

// controllersFault says what a controller does wrong.
func (r run) controllersFault() string {
	m, who := r.MissedChange, r.culprit()
	reads := who + " " + presentTense[m.Read.Verb] + " " + objectOf(m.Read) + at(m.Read.Line)
	switch {
	case r.MissedWakeUp && m.Late.Type != "":
		return fmt.Sprintf("%s before %s has handled that object's event, and nothing in this suite makes it reconcile again", reads, actor(m.Late.Actor))
	case r.MissedWakeUp && m.Read.Type != "":
		changed := "that object"
		if !m.Change.SameObject(m.Read) {
			changed = objectOf(m.Change)
		}
		return fmt.Sprintf("%s, and in this suite it does not reconcile again when a change to %s arrives afterwards", reads, changed)
	case r.MissedWakeUp && m.Corrected.Type != "":
		text := fmt.Sprintf("%s has work left on %s, and nothing in this suite makes it reconcile again", who, objectOf(m.Corrected))
		if work := effect(Public(m.Corrected.Changes, nil)); work != "" {
			text += "; one more reconcile " + work
		}
		return text
	case r.MissedWakeUp:
		return "a controller has work left, and nothing in this suite makes it reconcile again"
	case m.Late.Type != "":
		return fmt.Sprintf("%s, acts before %s has handled that object's event, and never corrects the result", reads, actor(m.Late.Actor))
	case m.Read.Actor == model.ActorWebhook && r.LiveReadRepairs:
		return reads + " from a stale cache, and answers the request by that"
	case m.Read.Type != "" && r.LiveReadRepairs:
		return reads + " from a stale cache, acts on that, and never corrects the result"
	case m.Read.Type != "":
		return fmt.Sprintf("%s reads %s objects from the stale cache, and what it makes of them is never corrected; no single read was shown to be the cause", who, kindOf(m.Read))
	}
	return "the result is never corrected once " + who + " has been slow, and the test has nothing that it could wait for"
}

// repairs lists the changes to a controller with which the failing plan has passed.
func (r run) repairs() string {
	read := r.MissedChange.Read
	var each []string
	if r.WatchRepairs {
		each = append(each, fmt.Sprintf("make %s watch %s objects", r.culprit(), kindOf(read)))
	}
	if r.MissedWakeUp && read.Line != "" {
		each = append(each, "have "+r.culprit()+" requeue when its read"+at(read.Line)+" leaves it with work undone")
	} else if r.MissedWakeUp {
		each = append(each, "have "+r.culprit()+" requeue until its work is done")
	}
	if r.LiveReadRepairs {
		each = append(each, fmt.Sprintf("make the read%s go to the API server, with the manager's GetAPIReader()", at(read.Line)))
	}
	advice := strings.Join(each, ", or ")
	switch {
	case r.MissedWakeUp && read.Type != "" && !r.WatchRepairs:
		return advice + ". If it should already wake on a change to " + kindOf(read) + " objects, check that watch and its predicates, and that this suite sets it up"
	case r.LiveReadRepairs && !r.MissedWakeUp:
		return advice + ". If a stale read is acceptable there, the test must wait until the manager's cache has the change"
	}
	return advice
}
