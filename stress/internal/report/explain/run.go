package explain

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

// run is a finding with its failing run. All that is said of the finding has the names of that run.
type run struct {
	judge.Finding
	trace model.Trace
	// named is the postconditions of the remedy.
	named []model.Postcondition
}

func runOf(f judge.Finding) run {
	r := run{Finding: f, trace: WithKinds(f.Failing.Trace, f.Passing.Trace)}
	r.Remedy = slices.Clone(f.Remedy)
	for i, edit := range r.Remedy {
		r.Remedy[i].Postconditions = r.renamed(edit.Postconditions)
		r.named = append(r.named, edit.Postconditions...)
	}
	r.Tried = r.renamed(f.Tried)
	for _, e := range []*model.Event{&r.MissedChange.Read, &r.MissedChange.Change, &r.MissedChange.Corrected, &r.Undone, &r.Overwrite} {
		*e = r.own(*e)
	}
	return r
}

func (r run) renamed(all []model.Postcondition) []model.Postcondition {
	all = slices.Clone(all)
	for i, p := range all {
		object := causal.ObjectIn(r.trace, p)
		all[i].Name = path.Join(object.Namespace, object.Name)
	}
	return all
}

// own returns an event, which may be of another run, with the kind and the generated names of this one.
func (r run) own(e model.Event) model.Event {
	same := r.first(func(o model.Event) bool { return IsSameObject(e, o) && o.Name != "" })
	if same.Type != "" {
		e.Namespace, e.Name = same.Namespace, same.Name
	}
	return WithKinds(model.Trace{e}, r.trace)[0]
}

// IsSameObject reports whether two events, which may be of two runs, are about one object.
func IsSameObject(a, b model.Event) bool {
	if a.Ordinal > 0 && b.Ordinal > 0 {
		return a.GroupResource() == b.GroupResource() && a.Ordinal == b.Ordinal
	}
	return a.GroupResource() == b.GroupResource() && a.Name != "" && a.Name == b.Name
}

func (r run) first(is func(model.Event) bool) model.Event {
	if i := slices.IndexFunc(r.trace, is); i >= 0 {
		return r.trace[i]
	}
	return model.Event{}
}

// last returns the latest event before a time that is so, or the zero Event.
func (r run) last(before time.Duration, is func(model.Event) bool) model.Event {
	for _, e := range slices.Backward(r.trace) {
		if e.Sent() <= before && is(e) {
			return e
		}
	}
	return model.Event{}
}

// during returns the events from a step up to the next.
func (r run) during(step model.Step) model.Trace {
	from := slices.IndexFunc(r.trace, func(e model.Event) bool { return e.IsHit() && step.Point().At("").Matches(e.Point) })
	if from < 0 || step == (model.Step{}) {
		return nil
	} else if step.IsInHelper() {
		return r.trace[from : from+1]
	}
	if to := slices.IndexFunc(r.trace[from+1:], model.Event.IsStep); to >= 0 {
		return r.trace[from : from+1+to]
	}
	return r.trace[from:]
}

func isTestsCall(e model.Event) bool { return e.Type == model.Passed && e.Kind == model.KindTest }

// action returns what the test does in a step: its first write, or else its first read, or else the step itself.
func (r run) action(step model.Step) (action model.Event) {
	for _, e := range r.during(step) {
		if action.Type == "" || isTestsCall(e) && (action.IsStep() || e.IsWrite() && !action.IsWrite()) {
			action = e
		}
	}
	action.Line = step.Line
	return action
}

var movesAClock = regexp.MustCompile(`(?i)clock\w*(\(\))?\.(Step|SetTime|Advance|Add)\(`)

// doing says what the test does in a step.
func (r run) doing(step model.Step) string {
	switch action := r.action(step); {
	case isTestsCall(action):
		return "the test " + presentTense[action.Verb] + " " + objectOf(action)
	case movesAClock.MatchString(step.Name):
		return "the test advances a fake clock"
	}
	return "the test runs " + statementOf(step.Name)
}

// culprit names the controller that a finding is about, as far as its evidence does.
func (r run) culprit() string {
	name := cmp.Or(r.MissedChange.Reconcile.Actor, r.MissedChange.Read.Actor, r.Failing.HeldActor())
	for _, e := range r.Passing.Trace {
		if name == "" && e.Type == model.Changed && len(r.named) > 0 && slices.Contains(e.Changes, r.named[0].Change) && e.Reconcile > 0 {
			name = e.Actor
		}
	}
	return actor(name)
}
