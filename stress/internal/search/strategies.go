package search

import (
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

const (
	// maxTries is how many postconditions, reads or earlier writes are tried for one failure. The first usually works.
	maxTries = 6
	// postconditionsAtOnce is how many postconditions are tried in parallel. More would only wait for a worker.
	postconditionsAtOnce = 2
)

// lastStep bisects for the last step where a predicate holds, assuming that it holds at all earlier steps. It
// returns -1 if there is none. It first tries each guess and the step after it, and tests two steps at a time.
func lastStep(steps int, guesses []int, holds func(step int) answer) (last int, done bool) {
	last, end := -1, steps
	for turn := 0; last+1 < end; turn++ {
		probes, waiting := probesBetween(last, end), false
		if turn < len(guesses) {
			probes = []int{guesses[turn], guesses[turn] + 1}
		}
		for _, step := range probes {
			if step <= last || step >= end {
				continue
			}
			switch holds(step) {
			case pending:
				waiting = true
			case yes:
				last = step
			case no:
				end = step
			}
		}
		if waiting && last+1 < end {
			return -1, false
		}
	}
	return last, true
}

// probesBetween splits the range into thirds. Until the predicate is known to hold somewhere, it tests step 0 to find out.
func probesBetween(last, end int) []int {
	if last < 0 {
		return []int{0, end / 2}
	}
	return []int{last + (end-last+2)/3, last + 2*(end-last)/3}
}

// likeliest guesses the steps at which the test proceeds too early: the previous edit's step, the last
// step that overtook a held hit, and the last step that wrote.
func (x remedySearch) likeliest() []int {
	overtook := x.steps.Last(func(c causal.StepSummary) bool {
		return c.Calls > 0 && (c.Wrote() || !c.Waits) && slices.ContainsFunc(x.failing.Trace, func(e model.Event) bool {
			return e.Type == model.Held && e.Actor != model.ActorTest && e.At <= c.At && c.At < e.End()
		})
	})
	guesses := []int{x.steps.Last(func(c causal.StepSummary) bool { return c.Step == x.earlier }), overtook, x.steps.Last(causal.StepSummary.Wrote)}
	return slices.DeleteFunc(guesses, func(step int) bool { return step < 0 })
}

// tooEarly finds the last step from which draining rescues the spec, and what the test must wait for there.
func (x remedySearch) tooEarly() (model.Edit, answer) {
	at, done := lastStep(len(x.steps), x.likeliest(), func(i int) answer {
		run, rescued := x.try(x.drainFrom(i))
		// Draining this early caused a different, earlier failure. That says nothing about later steps, so keep going.
		if rescued == no && run.StepsTaken < x.failing.StepsTaken && !run.Failed(x.id) {
			return yes
		}
		return rescued
	})
	if !done {
		return model.Edit{}, pending
	} else if at < 0 {
		return model.Edit{}, no
	}
	drained, rescued := x.try(x.drainFrom(at))
	if rescued != yes {
		return model.Edit{}, rescued
	}
	step, rest := x.steps[at], x.steps[at:].Sum()
	poll := model.Edit{Kind: model.RemedyPoll, At: step.Step, Through: x.failing.StepSummaries().Final().Step, Holds: x.drainAt(step.Step)}
	// An assertion on another goroutine is outside these steps, so polling them would not repeat it.
	// A helper may write only when it finds the right state, which the failing run does not show.
	wrote := rest.Wrote() || causal.TestWritesBetween(drained.Unpacked().Trace, step.Step, poll.Through)
	pollable := !wrote && !x.failing.Failure.OnOtherGoroutine && !x.isRefuted(poll)
	if pollable && !rest.HasConsistently && x.assertsOnce(at) {
		return poll, yes
	}
	// Keep draining at the later steps, since one of them may need its own edit.
	wait, found := x.forWhat(at, x.drainFrom(at+1))
	if found != no || !pollable {
		return wait, found
	}
	// Repeating a step that reads nothing, such as one that advances a clock, gives a later wait no newer state.
	if at < len(x.steps)-1 && (step.Calls > 0 || !x.steps.Final().Waits) || rest.HasConsistently {
		return poll, yes
	}
	// The failing wait already polls, so look for the cause before the preceding write.
	if write := x.steps.Last(causal.StepSummary.Wrote); write >= 0 && at == len(x.steps)-1 {
		if earlier, found := x.forWhat(write, nil); found != no {
			return earlier, found
		}
	}
	return wait, no
}

// assertsOnce reports whether the failing assertion checks the data read at step at only once. That includes an
// assertion after an Eventually that waits for something else, and one that aborts its Eventually on the first try.
func (x remedySearch) assertsOnce(at int) bool {
	step, later := x.steps[at], x.steps[at+1:]
	if len(later) == 0 {
		return !step.Waits || step.Unfinished
	}
	return !later.Sum().Waits && (!step.Waits || strings.Contains(step.Name, "Eventually("))
}

// tooEarlyInAHelper runs tooEarly on individual API calls, to find a race between two calls within one step.
func (x remedySearch) tooEarlyInAHelper() (model.Edit, answer) {
	calls := causal.CallsOf(x.failing.Trace, x.failing.Failure.At)
	if len(calls) <= len(slices.DeleteFunc(slices.Clone(x.steps), func(c causal.StepSummary) bool { return c.Calls == 0 })) {
		return model.Edit{}, no
	}
	x.steps = calls
	return x.tooEarly()
}

// forWhat finds what to wait for at a step. It tries each postcondition that becomes true while draining
// there, together with the holds in later, and returns a wait for the most relevant one that rescues the spec.
func (x remedySearch) forWhat(at int, later model.Plan) (model.Edit, answer) {
	drained, rescued := x.try(x.drainFrom(at))
	if rescued != yes {
		return model.Edit{}, rescued
	}
	step, trace := x.steps[at].Step, drained.Unpacked().Trace
	postconditions := causal.PostconditionsWhileDraining(trace, step, x.reference().Trace, causal.RelevanceOf(x.failing.Trace, x.steps[at].At, *x.failing.Failure))
	running := 0
	for _, postcondition := range postconditions[:min(len(postconditions), maxTries)] {
		hold := x.stepHold(step, model.StatePostcondition)
		hold.Postcondition = postcondition
		edit := model.Edit{Kind: model.RemedyWait, At: step, Since: causal.LastToWrite(trace, postcondition, step), Postconditions: []model.Postcondition{postcondition}, Holds: model.Plan{hold}}
		run, rescued := x.try(append(model.Plan{hold}, later...))
		works := rescued == yes && !run.HitLimit && !x.isRefuted(edit)
		if works && running == 0 {
			return edit, yes
		}
		if rescued == pending {
			running++
		}
		if works || running == postconditionsAtOnce {
			break
		}
	}
	if running > 0 {
		return model.Edit{}, pending
	}
	return model.Edit{At: step}, no
}

// retryConflict tries a retry on conflicts only, since the spec may expect the write to be refused for another reason.
func (x remedySearch) retryConflict() (model.Edit, answer) {
	// A conflict that the spec's own code got past is not what a retry around that code would fix.
	if last := x.steps.Sum(); !last.Conflicted || last.Refused == 0 {
		return model.Edit{}, no
	}
	return x.retry(model.StateRetriedOnConflict)
}

// retryRefusal tries a retry of the test's last write, if the API server refused it.
func (x remedySearch) retryRefusal() (model.Edit, answer) {
	if x.steps.Sum().Refused == 0 {
		return model.Edit{}, no
	}
	return x.retry(model.StateRetried)
}

func (x remedySearch) retry(how model.State) (model.Edit, answer) {
	step := x.steps[x.steps.Last(causal.StepSummary.Wrote)].Step
	inEachTurn := x.stepHold(model.Step{Name: step.Name}, how)
	edit := model.Edit{Kind: model.RemedyRetry, At: step, Through: x.steps.Final().Step, OnConflict: how == model.StateRetriedOnConflict, Holds: model.Plan{inEachTurn}}
	if _, rescued := x.try(edit.Holds); rescued != no {
		return edit, rescued
	}
	return model.Edit{}, no
}

// tooLate finds the last step at which the test must not be late: draining before it, with no other hold, fails the spec.
func (x remedySearch) tooLate() (model.Edit, answer) {
	if len(x.base) > 0 && x.steps.Sum().Held == 0 {
		return model.Edit{}, no
	}
	at, done := lastStep(len(x.steps), []int{x.steps.Last(func(c causal.StepSummary) bool { return c.Held > 0 }), x.steps.Last(causal.StepSummary.Wrote) + 1}, func(i int) answer {
		switch run, passes := x.tryPlan(x.drainFrom(i)); {
		case passes == pending:
			return pending
		case passes == no && (run.Failed(x.id) || run.Skipped == model.StuckInLastStep):
			return yes
		}
		return no
	})
	if !done {
		return model.Edit{}, pending
	} else if at < 0 {
		return model.Edit{}, no
	}
	late, rest := x.steps[at], x.steps[at:].Sum()
	// The step acts only in memory, and a later read from the cluster is what fails.
	if late.Calls == 0 && !late.Waits && rest.Calls > 0 {
		return x.move(at)
	}
	// If a resync rescues the spec, the controller is to blame for missing the late write.
	if rest.Wrote() {
		switch x.requeueRescues(model.Step{}) {
		case pending:
			return model.Edit{}, pending
		case yes:
			return model.Edit{}, no
		}
	}
	return model.Edit{Kind: model.RemedyTransient, At: late.Step}, yes
}

// move finds the latest write such that freezing all event handlers from there until after step late rescues the spec.
func (x remedySearch) move(late int) (model.Edit, answer) {
	for write, tries := late, 0; tries < maxTries; tries++ {
		if write = x.steps[:write].Last(causal.StepSummary.Wrote); write < 0 {
			break
		}
		freeze := x.forcing().Until(model.Point{Kind: model.KindHandler}, model.Until{Hit: x.steps[late+1].Point()})
		freeze.From = x.steps[write].Point()
		edit := model.Edit{Kind: model.RemedyMove, At: x.steps[write].Step, Through: x.steps[late].Step, Holds: model.Plan{freeze}}
		if _, rescued := x.try(edit.Holds); rescued != no {
			return edit, rescued
		}
	}
	return model.Edit{}, no
}
