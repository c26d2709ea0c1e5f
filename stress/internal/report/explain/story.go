package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

// A story tells one failing run by the few events that matter: the test's writes that lead up to the race, the delay,
// the events that the diagnosis names, and the failure.

const (
	// maxSetUp is how many of the test's earlier writes are told, and maxDelays how many holds.
	maxSetUp, maxDelays = 2, 3
	// maxReactions is how many writes of the controllers are told, where they are what changes the state.
	maxReactions = 2
)

// Line is one sentence of a story.
type Line struct {
	Text string `json:"text"`
	// At is its source line, with the file's name alone.
	At string `json:"at,omitempty"`
}

// moment is an event that a story tells.
type moment struct {
	model.Event
	text string
}

// teller collects the moments of one story.
type teller struct {
	run
	moments []moment
}

// tell adds an event, unless it is zero or already told. more goes on its sentence.
func (t *teller) tell(e model.Event, more string) {
	text := event(e)
	if change := effectOf(t.trace, e, t.named); change != "" {
		text += ", which " + change
	}
	t.tellAs(e, text+more)
}

func (t *teller) tellAs(e model.Event, text string) {
	if e.Type != "" && !slices.ContainsFunc(t.moments, func(m moment) bool { return m.At == e.At && m.Type == e.Type }) {
		t.moments = append(t.moments, moment{e, text})
	}
}

func (r run) story() (lines []Line) {
	t := &teller{run: r}
	decisive := t.tellDiagnosis()
	t.tellDelays(decisive)
	t.tellSetUp(decisive)
	t.tell(r.first(func(e model.Event) bool { return e.Type == model.Violated }), "")
	// A write's watch event can overtake its response, so a call is told when it is sent.
	slices.SortStableFunc(t.moments, func(a, b moment) int { return cmp.Compare(a.Sent(), b.Sent()) })
	for _, m := range t.moments {
		lines = append(lines, lineOf(m.text, m.Line))
	}
	// Two starts of a manager can give the same sentence twice.
	return append(slices.Compact(lines), r.ending())
}

func lineOf(clause, place string) Line {
	return Line{Sentence(clause), strings.TrimPrefix(at(place), " at ")}
}

// tellDiagnosis tells the events that the remedy or the blame is about, and returns when the race was decided.
func (t *teller) tellDiagnosis() (decisive time.Duration) {
	decisive = t.Failure.At
	for _, edit := range slices.Backward(t.Remedy) {
		decisive = cmp.Or(t.tellEdit(edit), decisive)
	}
	var staleRead time.Duration
	if t.Blame != judge.BlameSpec || t.MissedWakeUp {
		staleRead = t.tellMissedChange()
	}
	if t.DrainAt != (model.Step{}) && staleRead == 0 {
		decisive = t.tellStep(t.DrainAt, ", before the caches and controllers have caught up")
	}
	if t.Overwrite.Type != "" {
		t.tellAs(t.Overwrite, actor(t.Overwrite.Actor)+" writes back its old copy of "+objectOf(t.Overwrite)+", which undoes the test's change to "+t.Overwrite.Changes[0].Path)
	}
	if t.Blame == "" && !t.Failure.Outside {
		decisive = cmp.Or(t.tellUndiagnosed(), decisive)
	}
	return cmp.Or(staleRead, decisive)
}

func (t *teller) tellStep(step model.Step, more string) time.Duration {
	action := t.action(step)
	if isTestsCall(action) {
		t.tell(action, more)
	} else {
		t.tellAs(action, t.doing(step)+more)
	}
	return action.Sent()
}

func (t *teller) tellEdit(edit model.Edit) (decisive time.Duration) {
	action := t.action(edit.At)
	switch edit.Kind {
	case model.RemedyWait:
		t.tellWhatFollows(action)
		return t.tellStep(edit.At, ". It does so too early, before "+postconditions(edit.Postconditions, " and "))
	case model.RemedyPoll:
		t.tellReactions(action, action.At)
		return t.tellStep(edit.At, t.whatIsMissing(edit.At))
	case model.RemedyRetry:
		for _, e := range t.during(edit.At) {
			if isTestsCall(e) && e.IsWrite() && !e.Accepted() {
				t.tellConflict(e)
				t.tell(e, "")
				return e.Sent()
			}
		}
	case model.RemedyMove:
		late := t.action(edit.Through)
		t.tellStep(edit.At, "")
		t.tell(t.last(late.At, func(e model.Event) bool {
			return e.Type == model.Passed && e.Kind == model.KindReconcile && e.At > action.At
		}), " at once")
		return t.tellStep(edit.Through, " only now")
	}
	t.tellReactions(action, action.At)
	if action.IsWrite() {
		return t.tellStep(edit.At, ". It comes too late")
	}
	return t.tellStep(edit.At, " only now")
}

// tellConflict tells the read that a refused update was made from, and the write that came between the two.
func (t *teller) tellConflict(update model.Event) {
	if !update.Conflicted() {
		return
	}
	read := t.last(update.Sent()-1, func(e model.Event) bool { return isTestsCall(e) && e.SameObject(update) && !e.NoOp })
	t.tell(read, "")
	t.tell(t.last(update.At, func(e model.Event) bool { return e.Wrote() && e.Kind != model.KindTest && e.SameObject(update) }), "")
}

// tellReactions tells the controllers' last writes before a time to the object of one of the test's calls.
func (t *teller) tellReactions(call model.Event, before time.Duration) {
	for range maxReactions {
		write := t.last(before, func(e model.Event) bool {
			sameObject := e.SameObject(call) || call.Name == "" && (call.Resource == "" || call.GroupResource() == e.GroupResource())
			return e.Wrote() && e.Kind == model.KindRequest && !causal.Incidental(e) && sameObject
		})
		t.tell(write, "")
		before = write.Sent() - 1
	}
}

// tellWhatFollows tells what a controller makes of a write that came too early.
func (t *teller) tellWhatFollows(write model.Event) {
	t.tell(t.first(func(e model.Event) bool {
		return write.Wrote() && e.Wrote() && e.Kind == model.KindRequest && e.SameObject(write) && write.At < e.At && e.At < t.Failure.At
	}), "")
}

// whatIsMissing names a controller's change that a passing run has at a step, and the failing run has not.
func (t *teller) whatIsMissing(step model.Step) string {
	read, passing := t.action(step), run{trace: WithKinds(t.Passing.Trace, nil)}
	change := passing.last(passing.action(step).At, func(e model.Event) bool {
		return e.Type == model.Changed && e.Reconcile > 0 && (IsSameObject(e, read) || read.Name == "" && e.GroupResource() == read.GroupResource())
	})
	had := t.last(read.Sent(), func(e model.Event) bool { return IsSameObject(e, change) && slices.Equal(e.Changes, change.Changes) })
	switch {
	case isTestsCall(read) && read.Code == 0 && (change.Type == "" || had.Type != ""):
		return ". The cache is still behind the API server"
	case change.Type == "" || had.Type != "":
		return ". The controllers are not done yet"
	}
	if what := effect(Public(change.Changes, nil)); what != "" {
		return fmt.Sprintf(". This is too early: in a passing run, %s first writes %s, which %s. Here that has not happened yet", actor(change.Actor), objectOf(t.own(change)), what)
	}
	return fmt.Sprintf(". This is too early: in a passing run, %s first creates %s", actor(change.Actor), objectOf(t.own(change)))
}

// tellMissedChange tells a controller's stale read, the change that it missed, and what it did next.
func (t *teller) tellMissedChange() (decisive time.Duration) {
	m := t.MissedChange
	// The diagnosis may be from another run, so the read is looked up in this one.
	matches := func(e model.Event) bool {
		return e.Type == model.Read && e.Actor == m.Read.Actor && e.Line == m.Read.Line && e.Name == m.Read.Name
	}
	read := t.first(func(e model.Event) bool { return matches(e) && e.At == m.Read.At })
	if read.Type == "" {
		read = t.last(t.Failure.At, matches)
	}
	// Next to a blame, a read that no experiment has singled out would be taken for the cause.
	// With no blame, a read matters if a write follows it, or if it is the controller's last look at the object.
	matters := m.Acted || causal.IsLastReconcile(t.trace, m.Reconcile, t.Failure.At)
	shown := t.MissedWakeUp || t.LiveReadRepairs || m.Late.Type != "" || t.Blame == "" && matters
	if read.Type == "" || !shown {
		return 0
	}
	change := t.last(t.Failure.At, func(e model.Event) bool {
		return e.Wrote() && e.SameObject(m.Change) && slices.Equal(causal.ChangeBy(t.trace, e).Changes, m.Change.Changes)
	})
	t.tell(change, "")
	switch {
	case m.Late.Type != "":
		t.tell(read, ". "+strings.TrimSuffix(Sentence(actor(m.Late.Actor)+" has not handled that object's event yet"), "."))
	case change.At > read.At:
		t.tell(read, ". It does not read that again after the change below")
	case read.Verb == "list":
		t.tell(read, ", which lacks the last change to "+objectOf(m.Change))
	case read.Version == "":
		t.tell(read, ", and gets NotFound")
	default:
		t.tell(read, ", and gets an old version")
	}
	t.tell(t.first(func(e model.Event) bool {
		return e.Reconcile == read.Reconcile && e.At > read.At && e.Wrote() && !causal.Incidental(e)
	}), "")
	return read.At
}

// tellDelays tells, for each hold of the plan, the delay that was on when the race was decided, or else the last before that.
func (t *teller) tellDelays(decisive time.Duration) {
	for hold := range min(len(t.Plan), maxDelays) {
		isDelay := func(e model.Event) bool { return e.Type == model.Held && e.Hold == hold }
		on := t.first(func(e model.Event) bool { return isDelay(e) && e.At <= decisive && decisive <= e.End() })
		if on.Type == "" {
			on = t.last(decisive, isDelay)
		}
		if on.Type == "" {
			on = t.first(isDelay)
		}
		// A held call has no line of its own, and for a goroutine with no name, the line is all that identifies it.
		on.Line = t.first(func(e model.Event) bool {
			return on.Kind == model.KindRequest && e.Type == model.Passed && causal.HitName(e) == causal.HitName(on)
		}).Line
		if on.Text == "" {
			t.tell(on, " (this delay is injected)")
		}
		t.tell(on, "")
	}
}

// tellSetUp tells the test's last writes before the race to the objects of the story or, with none, to any object.
func (t *teller) tellSetUp(before time.Duration) {
	told := slices.Clone(t.moments)
	isWrite := func(e model.Event) bool {
		return isTestsCall(e) && e.Wrote() && !slices.ContainsFunc(t.moments, func(m moment) bool { return m.At == e.At })
	}
	matters := func(e model.Event) bool {
		return slices.ContainsFunc(told, func(m moment) bool { return m.SameObject(e) }) || slices.ContainsFunc(t.named, func(p model.Postcondition) bool {
			return p.GroupResource() == e.GroupResource() && causal.ObjectIn(t.trace, p).Name == e.Name
		})
	}
	for range maxSetUp {
		t.tell(t.last(before, func(e model.Event) bool { return isWrite(e) && matters(e) }), "")
	}
	if latest := t.last(before, isWrite); !slices.ContainsFunc(t.moments, func(m moment) bool { return isTestsCall(m.Event) && m.Wrote() && m.At > latest.At }) {
		t.tell(latest, "")
	}
}

func (r run) ending() Line {
	f, last := r.Failure, r.Failing.StepSummaries().Final()
	switch {
	case f.NonConvergence != "":
		return lineOf("the spec passes, but "+f.Says, f.Line())
	case f.Says == model.DataRace:
		return lineOf("the race detector reports a data race", f.Line())
	case strings.HasPrefix(f.Message, "panic:"):
		return lineOf("the process panics", crashSite(f))
	case last.HasConsistently:
		return lineOf("the test's Consistently sees a wrong state, and the spec fails", f.Line())
	case last.Waits && !last.Unfinished:
		return lineOf("the test's wait times out, and the spec fails", f.Line())
	}
	return lineOf("the spec fails", f.Line())
}
