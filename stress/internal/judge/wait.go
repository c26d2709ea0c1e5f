package judge

import (
	"cmp"
	"slices"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// A deadline is what failed a spec if the failure comes within these of it. A client refuses a call
// a moment early, and a failure takes a moment to be reported.
const beforeDeadline, afterDeadline = 20 * time.Millisecond, 250 * time.Millisecond

// withTiming completes an outcome with what its trace says of the time that holds took from the spec.
func withTiming(o model.Outcome) model.Outcome {
	f := o.Failure
	if f == nil {
		return o
	}
	_, held := o.Trace.Last(model.Held)
	for _, e := range o.Trace {
		// Without our extra time the spec would have stopped here, so nothing later counts.
		if held && e.Ended == model.Overtime && e.At <= f.At {
			o.Slow, o.Failure = cmp.Or(e.Line, "a wait"), nil
			return o
		}
	}
	if !f.Abrupt {
		pressed, cutShort := lastWait(o.Trace, *f)
		o.Pressed, o.CutShort = cmp.Or(pressed, o.Pressed), cutShort
	}
	if w := o.Pressed; w != nil && w.RanOut && w.Unheld < w.Length/2 {
		o.Slow, o.Failure = cmp.Or(w.Line, f.Line(), "the spec's deadline"), nil
	}
	return o
}

// lastWait returns the wait that the failure came out of, if holds took time from it that it did not
// get back, and whether it was given up early.
func lastWait(trace model.Trace, f model.Failure) (pressed *model.Wait, cutShort bool) {
	if f.OutOfTime {
		w := model.Wait{Length: f.At, RanOut: true}
		if !slices.ContainsFunc(trace, func(e model.Event) bool { return e.Type == model.Held }) {
			return nil, false
		}
		return &w, false
	}
	begin, end := waitBefore(trace, f.At)
	if call, ok := expiredContext(trace, f.At); ok && end.Ended != model.Expired {
		w := pressedWait(trace, model.Wait{ID: begin.Text, Line: call.Line, RanOut: true}, call.Sent(), call.Deadline)
		// A deadline that is older than the last wait is the whole spec's. Every hold counts against it.
		if w != nil && call.At < begin.At {
			w.Unheld = 0
		}
		return w, false
	}
	switch end.Ended {
	case model.Hopeless:
		return nil, true
	case model.TimedOut, model.Left:
		w := model.Wait{ID: begin.Text, Line: begin.Line, RanOut: end.Ended == model.TimedOut}
		middle := (begin.At + end.At) / 2
		for _, gap := range model.Gaps(trace) {
			if gap.From <= middle && middle < gap.From+gap.Length && gap.From+gap.Length <= f.At {
				w.Gap = gap
			}
		}
		return pressedWait(trace, w, begin.At, end.At), false
	}
	return nil, false
}

// waitBefore returns the two ends of the wait that ended last before a failure, unless the test went on to write.
func waitBefore(trace model.Trace, failedAt time.Duration) (begin, end model.Event) {
	for i, e := range trace {
		if e.Type != model.Waiting || e.At > failedAt {
			continue
		}
		// The process may end before the engine has seen the wait do so.
		ending := model.Event{At: failedAt, Ended: model.Left}
		if j := slices.IndexFunc(trace[i:], func(w model.Event) bool { return w.Type == model.Waited && w.Text == e.Text }); j >= 0 {
			ending = trace[i+j]
			ending.At = min(ending.At, failedAt)
		}
		if ending.At >= end.At {
			begin, end = e, ending
		}
	}
	wentOn := func(e model.Event) bool {
		return e.Type == model.Passed && e.Kind == model.KindTest && e.IsWrite() && e.Sent() >= end.At && e.At <= failedAt
	}
	if slices.ContainsFunc(trace, wentOn) {
		return model.Event{}, model.Event{}
	}
	return begin, end
}

// expiredContext returns the first call with the context of the test's last, if that ended as the spec failed.
func expiredContext(trace model.Trace, failedAt time.Duration) (first model.Event, expired bool) {
	for _, e := range trace {
		if e.Deadline > 0 && e.Sent() <= failedAt && e.Deadline != first.Deadline {
			first = e
		}
	}
	if first.Deadline == 0 || failedAt < first.Deadline-beforeDeadline || failedAt > first.Deadline+afterDeadline {
		return model.Event{}, false
	}
	// Calls with contexts of their own may lie in between.
	return trace[slices.IndexFunc(trace, func(e model.Event) bool { return e.Deadline == first.Deadline })], true
}

// pressedWait completes w, or returns nil if nothing was held between the two times.
func pressedWait(trace model.Trace, w model.Wait, from, to time.Duration) *model.Wait {
	var heldUntil time.Duration
	for _, e := range trace {
		// What it costs to hold the test is for the judge's frozen trial, unless the timeout is known.
		counts := e.Type == model.Held && (e.Actor != model.ActorTest || w.RanOut)
		if counts && e.At < to {
			heldUntil = max(heldUntil, e.End())
		}
		if e.Type == model.Truncated && heldUntil > 0 {
			heldUntil = to
		}
	}
	if heldUntil <= from {
		return nil
	}
	w.Length = to - from
	w.Unheld = max(0, to-heldUntil)
	return &w
}
