package causal

import (
	"cmp"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// StepSummary is what the test did in one step.
type StepSummary struct {
	model.Step
	At time.Duration
	// Calls counts its API calls and cached reads, and Writes those that were meant to change something.
	Calls, Writes int
	// Waits marks a step that waited, and HasConsistently one with a Consistently.
	Waits, HasConsistently bool
	// Unfinished marks a step whose Eventually was still polling at the end of the run, as when a fatal assertion inside it fails.
	Unfinished bool
	// Held is for how long the test was held in it.
	Held time.Duration
	// Refused is the status of its last write, if the API server did not accept that.
	Refused int
	// Conflicted is set if any of its writes was refused for having an old version of the object.
	Conflicted bool
}

// StepSummaries is the steps of a run, in order.
type StepSummaries []StepSummary

// StepSummariesOf returns the steps that a trace has up to a time.
func StepSummariesOf(trace model.Trace, until time.Duration) (all StepSummaries) {
	for _, e := range trace {
		if e.Actor != model.ActorTest || e.Sent() > until {
			continue
		}
		if e.IsStep() {
			all = append(all, StepSummary{Step: model.StepOf(e), At: e.At})
		} else if len(all) > 0 {
			all[len(all)-1].add(e)
		}
	}
	return all
}

// CallsOf is CoursesOf with a step for each of the test's calls, which shows what happens inside its helpers.
func CallsOf(trace model.Trace, until time.Duration) (all StepSummaries) {
	var step model.Step
	polls := polled(trace)
	for _, e := range trace {
		switch {
		case e.Sent() > until:
		case e.IsStep():
			step = model.StepOf(e)
		case e.Type == model.Passed && e.Kind == model.KindTest && !e.Repeat:
			step.Call, step.Line = HoldPoint(e), cmp.Or(e.Text, e.Line)
			call := StepSummary{Step: step, At: e.Sent(), Waits: e.InWait || polls[HitName(e)]}
			call.add(e)
			all = append(all, call)
		}
	}
	return all
}

func (c *StepSummary) add(e model.Event) {
	c.Waits = c.Waits || e.Type == model.Waiting
	c.HasConsistently = c.HasConsistently || e.Type == model.ConsistentlyBegan
	if e.Type == model.Waiting || e.Type == model.Waited {
		c.Unfinished = e.Type == model.Waiting && e.Took > 0
	}
	if e.Type == model.Held {
		c.Held += e.Took
	}
	if e.Type != model.Passed {
		return
	}
	c.Calls++
	if e.IsWrite() {
		c.Writes++
		c.Refused = 0
		c.Conflicted = c.Conflicted || e.Conflicted()
	}
	if e.IsWrite() && !e.Accepted() {
		c.Refused = e.Code
	}
}

// Sum is what the steps did together. Its Refused is that of their last write.
func (all StepSummaries) Sum() (sum StepSummary) {
	for _, c := range all {
		sum.Calls, sum.Writes = sum.Calls+c.Calls, sum.Writes+c.Writes
		sum.Held += c.Held
		sum.Waits, sum.HasConsistently = sum.Waits || c.Waits, sum.HasConsistently || c.HasConsistently
		if c.Writes > 0 {
			sum.Refused, sum.Conflicted = c.Refused, c.Conflicted
		}
	}
	return sum
}

// Last returns the place of the last step that is so, or -1.
func (all StepSummaries) Last(is func(StepSummary) bool) int {
	i := len(all) - 1
	for i >= 0 && !is(all[i]) {
		i--
	}
	return i
}

// Final is the last step, which in a failing run is the one that failed. It is zero if there is none.
func (all StepSummaries) Final() StepSummary {
	if len(all) == 0 {
		return StepSummary{}
	}
	return all[len(all)-1]
}

// During returns the step that the test was in halfway between two times.
func (all StepSummaries) During(from, to time.Duration) StepSummary {
	return all[:all.Last(func(c StepSummary) bool { return c.At <= (from+to)/2 })+1].Final()
}

// Wrote reports whether the step meant to change something.
func (c StepSummary) Wrote() bool { return c.Writes > 0 }

// WatchesMemory reports whether the step waits on, or keeps asserting, something that is not in the cluster.
func (c StepSummary) WatchesMemory() bool { return (c.Waits || c.HasConsistently) && c.Calls == 0 }
