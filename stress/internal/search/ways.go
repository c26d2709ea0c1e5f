package search

import (
	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

// maxTries is how many facts, or earlier writes, are tried for one aid. The first mostly does it.
const maxTries = 6

// lastStep bisects for the last step that is so, where all earlier ones are too. It is -1 if there is none. It
// begins with a guess and the step after that, and asks about two steps at a time, since workers are mostly idle.
func lastStep(steps, guess int, is func(step int) answer) (last int, done bool) {
	last, end := -1, steps
	for probes := []int{guess, guess + 1}; last+1 < end; probes = probesBetween(last, end) {
		waiting := false
		for _, step := range probes {
			if step <= last || step >= end {
				continue
			}
			switch is(step) {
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

// likeliest is the step of the last aid, or else the last that wrote.
func (x examination) likeliest() int {
	if at := x.steps.Last(func(c causal.Course) bool { return c.Step == x.earlier }); at >= 0 {
		return at
	}
	return x.steps.Last(causal.Course.Wrote)
}

// tooEarly finds the last step from which settling rescues the spec, and what the test must wait for there.
func (x examination) tooEarly() (model.Aid, answer) {
	at, done := lastStep(len(x.steps), x.likeliest(), func(i int) answer {
		run, rescued := x.try(x.settleFrom(i))
		// Settling this early fails the spec sooner and in another way, which says nothing of the later steps.
		if rescued == no && run.StepsTaken < x.failing.StepsTaken && !run.Failed(x.id) {
			return yes
		}
		return rescued
	})
	if !done {
		return model.Aid{}, pending
	} else if at < 0 {
		return model.Aid{}, no
	}
	if _, rescued := x.try(x.settleFrom(at)); rescued != yes {
		return model.Aid{}, rescued
	}

	step, rest := x.steps[at].Step, x.steps[at:].Sum()
	poll := model.Aid{Kind: model.RemedyPoll, At: step, Through: x.steps.Final().Step, Holds: x.settleAt(step)}
	// Another goroutine's assertion is not in these steps, so polling them would not repeat it.
	pollable := !rest.Wrote() && !x.failing.Failure.Aside
	if pollable && !rest.Waits && !rest.Stays {
		return poll, yes
	}
	// A later step may need an aid of its own.
	wait, found := x.forWhat(at, x.settleFrom(at+1))
	if found != no || !pollable {
		return wait, found
	}
	if at < len(x.steps)-1 || rest.Stays {
		return poll, yes
	}
	// The step is the wait that fails. That polls already, so its cause is looked for before the write that it follows.
	if write := x.steps.Last(causal.Course.Wrote); write >= 0 {
		if earlier, found := x.forWhat(write, nil); found != no {
			return earlier, found
		}
	}
	return wait, no
}

// forWhat tries the facts that become true while the test settles at a step, each beside the later holds.
func (x examination) forWhat(at int, later model.Plan) (model.Aid, answer) {
	settled, rescued := x.try(x.settleFrom(at))
	if rescued != yes {
		return model.Aid{}, rescued
	}
	step, trace := x.steps[at].Step, settled.Unpacked().Trace
	facts := causal.FactsWhileSettling(trace, step, x.reference().Trace)
	for _, fact := range facts[:min(len(facts), maxTries)] {
		hold := x.stepHold(step, model.StateFact)
		hold.Fact = fact
		run, rescued := x.try(append(model.Plan{hold}, later...))
		if rescued == pending || rescued == yes && !run.HitLimit {
			return model.Aid{Kind: model.RemedyWait, At: step, Since: causal.LastToWrite(trace, fact, step), Facts: []model.Fact{fact}, Holds: model.Plan{hold}}, rescued
		}
	}
	return model.Aid{At: step}, no
}

func (x examination) retryConflict() (model.Aid, answer) {
	if !x.steps.Sum().Conflicted {
		return model.Aid{}, no
	}
	return x.retryRefusal()
}

// retryRefusal makes the test's last write again, if the API server refused that.
func (x examination) retryRefusal() (model.Aid, answer) {
	if x.steps.Sum().Refused == 0 {
		return model.Aid{}, no
	}
	step := x.steps[x.steps.Last(causal.Course.Wrote)].Step
	inEachTurn := x.stepHold(model.Step{Name: step.Name}, model.StateRetried)
	aid := model.Aid{Kind: model.RemedyRetry, At: step, Through: x.steps.Final().Step, Holds: model.Plan{inEachTurn}}
	if _, rescued := x.try(aid.Holds); rescued != no {
		return aid, rescued
	}
	return model.Aid{}, no
}

// tooLate finds the last step before which settling, with no other hold, fails the spec.
func (x examination) tooLate() (model.Aid, answer) {
	if len(x.base) > 0 && x.steps.Sum().Held == 0 {
		return model.Aid{}, no
	}
	at, done := lastStep(len(x.steps), x.likeliest()+1, func(i int) answer {
		switch run, passes := x.tryPlan(x.settleFrom(i)); {
		case passes == pending:
			return pending
		case passes == no && (run.Failed(x.id) || run.Skipped == model.StuckInLastStep):
			return yes
		}
		return no
	})
	if !done {
		return model.Aid{}, pending
	} else if at < 0 {
		return model.Aid{}, no
	}
	late, rest := x.steps[at], x.steps[at:].Sum()
	// It does something in memory, and what fails is a later look at the cluster.
	if late.Calls == 0 && !late.Waits && rest.Calls > 0 {
		return x.move(at)
	}
	if rest.Wrote() {
		return model.Aid{}, no
	}
	return model.Aid{Kind: model.RemedyTransient, At: late.Step}, yes
}

// move finds the latest write from which the others must be frozen until the test is past a step.
func (x examination) move(late int) (model.Aid, answer) {
	for write, tries := late, 0; tries < maxTries; tries++ {
		if write = x.steps[:write].Last(causal.Course.Wrote); write < 0 {
			break
		}
		freeze := x.forcing().Until(model.Site{Kind: model.KindHandler}, model.Until{Passage: x.steps[late+1].Site()})
		freeze.From = x.steps[write].Site()
		aid := model.Aid{Kind: model.RemedyMove, At: x.steps[write].Step, Through: x.steps[late].Step, Holds: model.Plan{freeze}}
		if _, rescued := x.try(aid.Holds); rescued != no {
			return aid, rescued
		}
	}
	return model.Aid{}, no
}
