package explain

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

// maxStates is how many of the states that pass by are shown.
const maxStates = 6

var movesAClock = regexp.MustCompile(`(?i)clock\w*(\(\))?\.(Step|SetTime|Advance|Add)\(`)

func ofRemedy(f judge.Finding, failing model.Trace) (x Explanation) {
	x.Remedy = edits(f.Remedy)
	switch edit := f.Remedy[0]; edit.Kind {
	case model.RemedyWait:
		x.Cause = doing(edit.At, failing) + " before " + Postconditions(edit.Postconditions)
		x.Why = "it goes on before a state that it could wait for"
		if movesAClock.MatchString(edit.At.Name) {
			x.Cause = "the test advances a fake clock" + at(edit.At.Line) + " before " + Postconditions(edit.Postconditions)
		}
	case model.RemedyPoll:
		x.Cause = doing(edit.At, failing) + " before the controllers are done"
		x.Why = "it asserts a state that comes right by itself"
	case model.RemedyRetry:
		x.Cause = doing(edit.At, failing) + ", and the API server refuses that"
		x.Why = "it does not retry a write that succeeds later"
	case model.RemedyMove:
		x.Cause = fmt.Sprintf("%s, and a controller acts on that before the test is past %s", doing(edit.At, failing), filepath.Base(edit.Through.Line))
		x.Why = "it counts on being quicker than a controller"
	case model.RemedyTransient:
		x.Cause = fmt.Sprintf("the state that the test looks for%s is gone once the controllers are done", at(edit.At.Line))
		x.Why = "it asserts a state that passes by"
		x.Also = states(f, failing)
		if slices.ContainsFunc(during(edit.At, failing), func(e model.Event) bool { return e.Kind == model.KindTest && e.IsWrite() }) {
			x.Cause = doing(edit.At, failing) + ", and that write comes too late once the controllers are done"
			x.Why = "it counts on writing before a controller does"
			x.Remedy = "no wait makes it safe; make the write at " + filepath.Base(edit.At.Line) + " before a controller can act, as when the object is created"
		}
	}
	if f.MissedWakeUp {
		x.Also = missedChange(f, failing)
		x.Workaround = culprit(f) + " misses a wake-up if this comes later"
	}
	if f.Overwrite.Type != "" {
		x.Also = fmt.Sprintf("%s undid the test's change to %s of %s, which it had not read", actor(f.Overwrite.Actor), f.Overwrite.Changes[0].Path, objectOf(f.Overwrite))
		x.Workaround = actor(f.Overwrite.Actor) + " overwrites a change that it has not read"
	}
	if f.Undone.Type != "" {
		x.Also = fmt.Sprintf("for a while %s, by a write of %s, which a controller then takes back", told(f.Undone), actor(f.Undone.Actor))
		x.Workaround = actor(f.Undone.Actor) + " makes for a while what the spec expects to be absent"
	}
	if f.HidesStart && f.Remedy[0].Kind == model.RemedyPoll {
		x.Remedy = "before " + filepath.Base(f.Remedy[0].Through.Line) + ", wait until what the Consistently asserts has begun to hold"
	}
	if f.HidesStart {
		x.Workaround = "the Consistently no longer sees the state from before " + culprit(f) + " has acted"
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
	switch edit.Kind {
	case model.RemedyWait:
		return fmt.Sprintf("before %s, wait until %s", line, Postconditions(edit.Postconditions))
	case model.RemedyPoll:
		if edit.At == edit.Through {
			return "poll the assertion at " + line
		}
		return fmt.Sprintf("poll from %s through the assertion at %s", line, filepath.Base(edit.Through.Line))
	case model.RemedyRetry:
		if edit.OnConflict {
			return "on a conflict, retry the write at " + line + " from a new read"
		}
		return "retry the write at " + line + " until the API server accepts it"
	case model.RemedyMove:
		return fmt.Sprintf("move %s above %s", filepath.Base(edit.Through.Line), line)
	}
	return "no timing makes it safe; at " + line + ", assert a state that lasts"
}

// Postconditions says that facts are true.
func Postconditions(postconditions []model.Postcondition) string {
	var each []string
	for _, f := range postconditions {
		each = append(each, cmp.Or(f.Kind, f.Resource)+" "+f.Name+" "+change(f.Change))
		if f.Cached {
			each[len(each)-1] += " in the cache"
		}
	}
	return strings.Join(each, " and ")
}

func change(c model.Change) string {
	switch {
	case c.Path == "":
		return "is " + c.Value
	case c.Condition() != "" && c.Value == "True":
		return "has the condition " + c.Condition()
	case c.Finalizer() != "" && c.Value != "":
		return "has the finalizer " + c.Finalizer()
	case c.Finalizer() != "":
		return "has no finalizer " + c.Finalizer()
	case c.Value == "":
		return "has no " + c.Path
	case c.Value == model.Set:
		return "has " + c.Path + " set"
	}
	return "has " + c.Path + " = " + c.Value
}

var presentTense = map[string]string{
	"create": "creates", "update": "updates", "patch": "patches", "delete": "deletes", "deletecollection": "deletes all", "get": "reads", "list": "lists",
}

// doing says what the test does in a step: its first write, or else its first read.
func doing(step model.Step, trace model.Trace) string {
	var call model.Event
	for _, e := range during(step, trace) {
		if e.Type == model.Passed && e.Kind == model.KindTest && (call.Type == "" || e.IsWrite() && !call.IsWrite()) {
			call = e
		}
	}
	if call.Type == "" {
		return "the test goes on" + at(step.Line)
	}
	return fmt.Sprintf("the test %s %s%s", presentTense[call.Verb], objectOf(call), at(step.Line))
}

// during returns the events from a step up to the next.
func during(step model.Step, trace model.Trace) model.Trace {
	from := slices.IndexFunc(trace, func(e model.Event) bool { return e.IsHit() && step.Point().At("").Matches(e.Point) })
	if from < 0 {
		return nil
	} else if step.IsInHelper() {
		return trace[from : from+1]
	}
	if to := slices.IndexFunc(trace[from+1:], model.Event.IsStep); to >= 0 {
		return trace[from : from+1+to]
	}
	return trace[from:]
}

// states lists what became of the objects that a step reads.
func states(f judge.Finding, trace model.Trace) string {
	reads := during(f.Remedy[0].At, trace)
	var all []string
	for _, e := range trace {
		read := func(r model.Event) bool { return r.Kind == model.KindTest && r.SameObject(e) }
		if e.Type == model.Changed && e.Actor != model.ActorTest && slices.ContainsFunc(reads, read) {
			all = append(all, told(e))
		}
	}
	if len(all) == 0 {
		return ""
	}
	return "the states, the last at rest: " + strings.Join(all[max(0, len(all)-maxStates):], "; then ")
}

// changes says what a write did, by the changes that specs most often wait for.
func changes(all []model.Change) string {
	const most = 2
	all = slices.SortedStableFunc(slices.Values(all), func(a, b model.Change) int { return causal.Rank(a) - causal.Rank(b) })
	var each []string
	for _, c := range all[:min(len(all), most)] {
		if len(each) == 0 || causal.Rank(c) == causal.Rank(all[0]) {
			each = append(each, change(c))
		}
	}
	return cmp.Or(strings.Join(each, " and "), "has changed")
}

// Public returns the changes without the values that a report must not have.
func Public(all []model.Change, named []model.Postcondition) []model.Change {
	all = slices.Clone(all)
	for i, c := range all {
		if c.Value != "" && !c.IsPublic() && !slices.ContainsFunc(named, func(f model.Postcondition) bool { return f.Change == c }) {
			all[i].Value = model.Set
		}
	}
	return all
}
