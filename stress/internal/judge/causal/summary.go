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
	// Calls counts the step's API calls and cached reads. Writes counts its attempted writes.
	Calls, Writes int
	// Waits marks a step that waited, and HasConsistently one with a Consistently.
	Waits, HasConsistently bool
	// Unfinished marks a step whose Eventually was still polling when the run ended, as after a fatal assertion inside it.
	Unfinished bool
	// Held is how long the test was held during the step.
	Held time.Duration
	// Refused is the HTTP status of the step's last write, if the API server refused it.
	Refused int
	// Conflicted is set if any of the step's writes failed with a resource version conflict.
	Conflicted bool
}

// StepSummaries lists the steps of a run, in order.
type StepSummaries []StepSummary

// StepSummariesOf summarizes the steps of a trace up to the given time.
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

// CallsOf is like StepSummariesOf, but treats each of the test's calls as a step, to expose what happens inside helpers.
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

// Sum combines the steps into one summary. Refused and Conflicted come from the last step that wrote.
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

// Last returns the index of the last step that satisfies the predicate, or -1.
func (all StepSummaries) Last(is func(StepSummary) bool) int {
	i := len(all) - 1
	for i >= 0 && !is(all[i]) {
		i--
	}
	return i
}

// Final returns the last step, or the zero value if there is none. In a failing run this is the step that failed.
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

// Wrote reports whether the step attempted a write.
func (c StepSummary) Wrote() bool { return c.Writes > 0 }

// WatchesMemory reports whether the step polls in-memory state: it waits or has a Consistently, but makes no API call.
func (c StepSummary) WatchesMemory() bool { return (c.Waits || c.HasConsistently) && c.Calls == 0 }

// TestWritesBetween reports whether the test writes from the beginning of one step to the end of another.
func TestWritesBetween(trace model.Trace, from, through model.Step) bool {
	begun, inLast := false, false
	for _, e := range trace {
		// A clean-up need not have steps. A Ginkgo node differs from a By in having no line of the spec.
		if begun && inLast && (e.IsStep() || e.Type == model.NodeBegan && e.Line == "") {
			break
		} else if e.IsStep() {
			inLast = through.Point().Matches(e.Point)
		}
		begun = begun || e.IsHit() && from.Point().At("").Matches(e.Point)
		if begun && e.Type == model.Passed && e.Kind == model.KindTest && e.IsWrite() && e.Line != "" {
			return true
		}
	}
	return false
}
