package failure

import (
	"slices"
	"time"

	"github.com/unflake/unflake/internal/engine"
	"github.com/unflake/unflake/stress/internal/trial"
)

// A deadline is what failed a spec if the failure comes within these of it. A client refuses a call
// a moment early, and a failure takes a moment to be reported.
const beforeDeadline, afterDeadline = 20 * time.Millisecond, 250 * time.Millisecond

// lastWait returns the wait that the failure came out of, if holds took time from it that it did not
// get back, and whether it was given up early.
func lastWait(trace engine.Trace, raw Raw) (pressed *trial.Wait, cutShort bool) {
	if raw.OutOfTime {
		w := trial.Wait{Length: raw.At, RanOut: true}
		if !slices.ContainsFunc(trace, func(e engine.Event) bool { return e.Type == engine.Held }) {
			return nil, false
		}
		return &w, false
	}
	begin, end := waitBefore(trace, raw.At)
	if call, ok := expiredContext(trace, raw.At); ok && end.Ended != engine.Expired {
		w := pressedWait(trace, trial.Wait{ID: begin.Text, Line: call.Line, RanOut: true}, call.Sent(), call.Deadline)
		// A deadline that is older than the last wait is the whole spec's. Every hold counts against it.
		if w != nil && call.At < begin.At {
			w.Unheld = 0
		}
		return w, false
	}
	switch end.Ended {
	case engine.Hopeless:
		return nil, true
	case engine.TimedOut, engine.Left:
		w := trial.Wait{ID: begin.Text, Line: begin.Line, RanOut: end.Ended == engine.TimedOut}
		middle := (begin.At + end.At) / 2
		for _, gap := range trial.Gaps(trace) {
			if gap.From <= middle && middle < gap.From+gap.Length && gap.From+gap.Length <= raw.At {
				w.Gap = gap
			}
		}
		return pressedWait(trace, w, begin.At, end.At), false
	}
	return nil, false
}

// waitBefore returns the two ends of the wait that ended last before a failure, unless the test went on to write.
func waitBefore(trace engine.Trace, failedAt time.Duration) (begin, end engine.Event) {
	for i, e := range trace {
		if e.Type != engine.Waiting || e.At > failedAt {
			continue
		}
		// The process may end before the engine has seen the wait do so.
		ending := engine.Event{At: failedAt, Ended: engine.Left}
		if j := slices.IndexFunc(trace[i:], func(w engine.Event) bool { return w.Type == engine.Waited && w.Text == e.Text }); j >= 0 {
			ending = trace[i+j]
			ending.At = min(ending.At, failedAt)
		}
		if ending.At >= end.At {
			begin, end = e, ending
		}
	}
	wentOn := func(e engine.Event) bool {
		return e.Type == engine.Passed && e.Kind == engine.KindTest && e.IsWrite() && e.Sent() >= end.At && e.At <= failedAt
	}
	if slices.ContainsFunc(trace, wentOn) {
		return engine.Event{}, engine.Event{}
	}
	return begin, end
}

// expiredContext returns the first call with the context of the test's last, if that ended as the spec failed.
func expiredContext(trace engine.Trace, failedAt time.Duration) (first engine.Event, expired bool) {
	for _, e := range trace {
		if e.Deadline > 0 && e.Sent() <= failedAt && e.Deadline != first.Deadline {
			first = e
		}
	}
	if first.Deadline == 0 || failedAt < first.Deadline-beforeDeadline || failedAt > first.Deadline+afterDeadline {
		return engine.Event{}, false
	}
	// Calls with contexts of their own may lie in between.
	return trace[slices.IndexFunc(trace, func(e engine.Event) bool { return e.Deadline == first.Deadline })], true
}

// pressedWait completes w, or returns nil if nothing was held between the two times.
func pressedWait(trace engine.Trace, w trial.Wait, from, to time.Duration) *trial.Wait {
	var heldUntil time.Duration
	for _, e := range trace {
		// While the test is held the others get on, so that costs only a wait with a known timeout.
		counts := e.Type == engine.Held && (e.Kind != engine.KindTest || w.RanOut)
		if counts && e.At < to {
			heldUntil = max(heldUntil, e.End())
		}
		if e.Type == engine.Truncated && heldUntil > 0 {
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
