package judge

import (
	"slices"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

// A failure is attributed to a deadline if it falls in this window around it.
// A client refuses calls slightly before the deadline, and a failure takes a moment to be reported.
const beforeDeadline, afterDeadline = 20 * time.Millisecond, 250 * time.Millisecond

// longDelay is more than a busy machine adds to one wait. An extendable wait is not failed for a delay this long.
const longDelay = 500 * time.Millisecond

// withTiming uses the trace to add to an outcome how much time the holds took from the wait that failed.
func withTiming(o model.Outcome) model.Outcome {
	f := o.Failure
	if f == nil || f.Abrupt && !f.Late {
		return o
	}
	begin, end := waitBefore(o.Trace, f.At)
	w, from, to := model.Wait{ID: begin.Text, RanOut: end.Ended != model.Left}, begin.At, end.At
	summaries := causal.StepSummariesOf(o.Trace, f.At)
	lastCalls := summaries[:summaries.Last(func(c causal.StepSummary) bool { return c.Calls > 0 })+1].Final()
	switch call, expired := expiredContext(o.Trace, f.At); {
	case f.OutOfTime:
		w, from, to = model.Wait{RanOut: true}, o.Began, f.At
	case expired && end.Ended != model.Expired:
		w.RanOut, from, to = true, call.Sent(), call.Deadline
		if call.At < begin.At {
			w.ID = "" // the deadline predates the last wait, so it belongs to the whole spec
		}
	case f.Late && end.At-begin.At-heldBetween(o.Trace, from, to) >= begin.Took:
		return o
	case f.Late && heldBetween(o.Trace, from, to) >= longDelay:
		o.Failure = nil
		return o
	case f.Late:
		to = from + begin.Took
	case begin.Type != "" && gaveUpBetween(o.Trace, from, f.At):
		o.CutShort = true
		return o
	case end.Ended == model.TimedOut, end.Ended == model.Left:
	case lastCalls.Held > 0 && lastCalls.At > end.At && lastCalls.Refused == 0:
		// A polling loop whose first call is held past its deadline never repeats the call, so it is not traced as a wait.
		w, from, to = model.Wait{}, lastCalls.At, f.At
	default:
		return o
	}
	w.Length, w.Held, w.Step = to-from, heldBetween(o.Trace, from, to), summaries.During(from, to).Point()
	if w.Held > 0 {
		o.ShortenedWait = &w
	}
	return o
}

// gaveUpBetween reports whether the idle timeout aborted a wait that began in that time. It may be one that is nested in another.
func gaveUpBetween(trace model.Trace, from, to time.Duration) bool {
	return slices.ContainsFunc(trace, func(e model.Event) bool {
		return e.Ended == model.IdleTimedOut && from <= e.At-e.Took && e.At-e.Took <= to
	})
}

// waitBefore returns the start and end of the last wait to end before a failure, or zero events if the test then wrote.
func waitBefore(trace model.Trace, failedAt time.Duration) (begin, end model.Event) {
	for i, e := range trace {
		if e.Type != model.Waiting || e.At > failedAt {
			continue
		}
		// The process may exit before the engine records the end of the wait.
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

// expiredContext returns the first call with the same deadline as the test's last, if that expired as the spec failed.
func expiredContext(trace model.Trace, failedAt time.Duration) (first model.Event, expired bool) {
	for _, e := range trace {
		if e.Deadline > 0 && e.Sent() <= failedAt && e.Deadline != first.Deadline {
			first = e
		}
	}
	if first.Deadline == 0 || failedAt < first.Deadline-beforeDeadline || failedAt > first.Deadline+afterDeadline {
		return model.Event{}, false
	}
	// Search from the start, since calls with other contexts may lie in between.
	return trace[slices.IndexFunc(trace, func(e model.Event) bool { return e.Deadline == first.Deadline })], true
}

// heldBetween returns how long at least one hold was active between two times.
func heldBetween(trace model.Trace, from, to time.Duration) (held time.Duration) {
	for _, e := range trace {
		end := min(e.End(), to)
		if e.Type == model.Truncated && held > 0 {
			end = to // the trace lacks the later holds
		}
		if (e.Type == model.Held || e.Type == model.Truncated) && end > max(from, e.At) {
			held += end - max(from, e.At)
			from = end
		}
	}
	return held
}

// waitsByStep returns the duration of the longest wait in each step of a run.
func waitsByStep(o model.Outcome) map[model.Point]time.Duration {
	summaries, longest := causal.StepSummariesOf(o.Trace, o.Took), map[model.Point]time.Duration{}
	for _, c := range summaries {
		longest[c.Point()] = 0
	}
	for _, e := range o.Trace {
		if step := summaries.During(e.At-e.Took, e.At).Point(); e.Type == model.Waited {
			longest[step] = max(longest[step], e.Took)
		}
	}
	// The process may exit before the engine records the end of a wait.
	if w := o.ShortenedWait; w != nil && w.ID != "" {
		longest[w.Step] = max(longest[w.Step], w.Length)
	}
	return longest
}
