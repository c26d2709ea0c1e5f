package explain

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/unflake/unflake/internal/model"
)

func (r run) ofRemedy() (x Explanation) {
	edit := r.Remedy[0]
	x.Remedy, x.Cause = edits(r.Remedy), r.doing(edit.At)+at(edit.At.Line)
	switch edit.Kind {
	case model.RemedyWait:
		x.Cause += " before " + postconditions(edit.Postconditions, " and ")
		x.Why = "it goes on without waiting for a state that it depends on"
	case model.RemedyPoll:
		x.Cause += " before the controllers are done"
		x.Why = "it checks only once, and the state becomes right a little later"
		if r.HidesStart {
			x.Why = "its Consistently begins before the state is right, which it becomes a little later"
		}
	case model.RemedyRetry:
		x.Cause += ", and the API server refuses that"
		x.Why = "it gives up on a write that would succeed if made afresh a little later"
	case model.RemedyMove:
		x.Cause += ", and a controller acts on that before the test has run " + filepath.Base(edit.Through.Line)
		x.Why = "it counts on being quicker than a controller"
	case model.RemedyTransient:
		x.Cause += " too late, when the controllers are already done"
		x.Why = "it expects a state that lasts only until the controllers are done"
		if r.action(edit.At).IsWrite() {
			x.Why = "its write works only if it comes before the controllers' writes"
			x.Remedy = "no wait can make this safe; make the write" + at(edit.At.Line) + " independent of what the controllers have written, or keep them from this object"
		}
	}
	if r.MissedWakeUp {
		x.Also = r.controllersFault()
		x.Workaround = r.culprit() + " does not reconcile again if this state comes later"
	}
	if r.Overwrite.Type != "" {
		x.Also = fmt.Sprintf("%s undoes the test's change to %s of %s, which it has not read", actor(r.Overwrite.Actor), r.Overwrite.Changes[0].Path, objectOf(r.Overwrite))
		x.Workaround = actor(r.Overwrite.Actor) + " overwrites a change that it has not read"
	}
	if r.Undone.Type != "" {
		x.Also = fmt.Sprintf("for a while %s %s, by a write of %s that is then taken back", objectOf(r.Undone), state(Public(r.Undone.Changes, nil)[0]), actor(r.Undone.Actor))
		x.Workaround = actor(r.Undone.Actor) + " briefly makes what the spec expects to be absent"
	}
	if r.HidesStart && edit.Kind == model.RemedyPoll {
		x.Remedy = "before " + filepath.Base(edit.Through.Line) + ", wait until what the Consistently asserts has begun to hold"
	}
	if r.HidesStart {
		x.Workaround = "what the Consistently asserts is false for a while, until " + r.culprit() + " has acted"
	}
	return x
}

func edits(remedy model.Remedy) string {
	var each []string
	for _, edit := range remedy {
		each = append(each, Edit(edit))
	}
	return strings.Join(each, "; and ")
}

// Edit says what to change.
func Edit(edit model.Edit) string {
	line := filepath.Base(edit.At.Line)
	switch {
	case edit.Kind == model.RemedyWait:
		return fmt.Sprintf("before %s, wait until %s", line, postconditions(edit.Postconditions, " and "))
	case edit.Kind == model.RemedyPoll && edit.At == edit.Through:
		return "repeat the check at " + line + " until it passes, as Eventually does"
	case edit.Kind == model.RemedyPoll:
		return fmt.Sprintf("repeat the read at %s and the check at %s until that passes, as Eventually does", line, filepath.Base(edit.Through.Line))
	case edit.Kind == model.RemedyRetry && edit.OnConflict:
		return "when the write at " + line + " gets a conflict, read the object afresh, make the change again and retry"
	case edit.Kind == model.RemedyRetry:
		return "retry the write at " + line + " until the API server accepts it"
	case edit.Kind == model.RemedyMove:
		return fmt.Sprintf("move the statement at %s above %s", filepath.Base(edit.Through.Line), line)
	}
	return "no wait can make this safe; at " + line + ", assert a state that lasts"
}

func postconditions(all []model.Postcondition, separator string) string {
	var each []string
	for _, p := range all {
		text := cmp.Or(p.Kind, p.Resource) + " " + p.Name + " " + state(p.Change)
		if p.Cached {
			text += " in the cache that the test reads"
		}
		each = append(each, text)
	}
	return strings.Join(each, separator)
}
