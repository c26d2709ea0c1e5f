package search

import (
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

const (
	// maxTries is how many facts, reads or earlier writes are tried for one failure. The first mostly does it.
	maxTries = 6
	// postconditionsAtOnce are tried side by side. More would only wait for a worker.
	postconditionsAtOnce = 2
)

// lastStep bisects for the last step at which a predicate holds, given that it holds at all earlier ones. It is -1 if
// there is none. It begins with each guess and the step after that, and asks about two steps at a time.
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

// probesBetween cuts the steps into thirds. While none is known to be so, the first step says whether any is.
func probesBetween(last, end int) []int {
	if last < 0 {
		return []int{0, end / 2}
	}
	return []int{last + (end-last+2)/3, last + 2*(end-last)/3}
}

// likeliest returns the steps at which the test may go on too early: that of the last aid, the last that overtook
// a held passage, and the last that wrote.
func (x remedySearch) likeliest() []int {
	overtook := x.steps.Last(func(c causal.StepSummary) bool {
		return c.Calls > 0 && (c.Wrote() || !c.Waits) && slices.ContainsFunc(x.failing.Trace, func(e model.Event) bool {
			return e.Type == model.Held && e.Actor != model.ActorTest && e.At <= c.At && c.At < e.End()
		})
	})
	guesses := []int{x.steps.Last(func(c causal.StepSummary) bool { return c.Step == x.earlier }), overtook, x.steps.Last(causal.StepSummary.Wrote)}
	return slices.DeleteFunc(guesses, func(step int) bool { return step < 0 })
}

// tooEarly finds the last step from which settling rescues the spec, and what the test must wait for there.
func (x remedySearch) tooEarly() (model.Edit, answer) {
	at, done := lastStep(len(x.steps), x.likeliest(), func(i int) answer {
		run, rescued := x.try(x.drainFrom(i))
		// Settling this early fails the spec sooner and in another way, which says nothing of the later steps.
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
	if _, rescued := x.try(x.drainFrom(at)); rescued != yes {
		return model.Edit{}, rescued
	}
	step, rest := x.steps[at], x.steps[at:].Sum()
	poll := model.Edit{Kind: model.RemedyPoll, At: step.Step, Through: x.failing.StepSummaries().Final().Step, Holds: x.drainAt(step.Step)}
	// Another goroutine's assertion is not in these steps, so polling them would not repeat it.
	pollable := !rest.Wrote() && !x.failing.Failure.OnOtherGoroutine && !x.isRefuted(poll)
	if pollable && !rest.HasConsistently && x.assertsOnce(at) {
		return poll, yes
	}
	// A later step may need an aid of its own.
	wait, found := x.forWhat(at, x.drainFrom(at+1))
	if found != no || !pollable {
		return wait, found
	}
	// To repeat a step that reads nothing, such as one that advances a clock, gives a later wait no newer state.
	if at < len(x.steps)-1 && (step.Calls > 0 || !x.steps.Final().Waits) || rest.HasConsistently {
		return poll, yes
	}
	// The wait that fails polls already, so its cause is looked for before the write that it follows.
	if write := x.steps.Last(causal.StepSummary.Wrote); write >= 0 && at == len(x.steps)-1 {
		if earlier, found := x.forWhat(write, nil); found != no {
			return earlier, found
		}
	}
	return wait, no
}

// assertsOnce reports whether the failing assertion gets only one look at what a step has read. So it does after an
// Eventually that waits for something else, and inside one that it ends at the first try.
func (x remedySearch) assertsOnce(at int) bool {
	step, later := x.steps[at], x.steps[at+1:]
	if len(later) == 0 {
		return !step.Waits || step.Unfinished
	}
	return !later.Sum().Waits && (!step.Waits || strings.Contains(step.Name, "Eventually("))
}

// tooEarlyInAHelper is tooEarly among the test's calls, for a race between two calls of one step.
func (x remedySearch) tooEarlyInAHelper() (model.Edit, answer) {
	calls := causal.CallsOf(x.failing.Trace, x.failing.Failure.At)
	if len(calls) <= len(slices.DeleteFunc(slices.Clone(x.steps), func(c causal.StepSummary) bool { return c.Calls == 0 })) {
		return model.Edit{}, no
	}
	x.steps = calls
	return x.tooEarly()
}

// forWhat tries the facts that become true while the test settles at a step, each beside the later holds. It returns the
// most relevant one that rescues the spec.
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

// retryConflict retries on a conflict alone, since the spec may expect the write to be refused for another reason.
func (x remedySearch) retryConflict() (model.Edit, answer) {
	if !x.steps.Sum().Conflicted {
		return model.Edit{}, no
	}
	return x.retry(model.StateRetriedOnConflict)
}

// retryRefusal makes the test's last write again, if the API server refused that.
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

// tooLate finds the last step before which settling, with no other hold, fails the spec.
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
	// It does something in memory, and what fails is a later look at the cluster.
	if late.Calls == 0 && !late.Waits && rest.Calls > 0 {
		return x.move(at)
	}
	// A controller that only needs to be woken is to blame for missing a late write.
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

// move finds the latest write from which the others must be frozen until the test is past a step.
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
