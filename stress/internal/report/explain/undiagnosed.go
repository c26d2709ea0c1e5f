package explain

import (
	"math"
	"slices"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

// With no remedy and no blame, all that can be said of a race is how its failing run differs from a passing one.

// tellUndiagnosed tells what overtook the delay and what the failing statement saw. It returns when the first happened.
func (t *teller) tellUndiagnosed() time.Duration {
	if call := t.last(t.Failure.At, isTestsCall); call.Sent() >= t.lastReadingStep() {
		t.tellConflict(call)
		t.tellReactions(call, call.At)
		t.tell(call, t.whatNeverHappens(call))
	}
	if hold, call := t.longestDelayOfTheTest(); call.Type != "" {
		t.tell(call, ". The controllers have finished with all that came before it")
		return hold.End()
	}
	write, hold := t.overtakingWrite()
	t.tell(write, ", while "+delayed(hold))
	return write.Sent()
}

// longestDelayOfTheTest returns a delay and the call after it, if the plan holds only the test until the controllers
// are idle. The controllers did the most in the longest delay, so that one is the likeliest to matter.
func (r run) longestDelayOfTheTest() (hold, call model.Event) {
	if !r.Plan.DelaysOnlyTheTest() || r.Plan.HasTimed() {
		return hold, call
	}
	for _, e := range r.trace {
		if e.Type == model.Held && e.End() <= r.Failure.At && e.Took > hold.Took {
			hold = e
		}
	}
	return hold, r.first(func(e model.Event) bool { return hold.Type != "" && isTestsCall(e) && e.At > hold.End() })
}

// lastReadingStep returns when the steps began that the failing assertion takes its data from. A wait reads for itself.
func (r run) lastReadingStep() time.Duration {
	if final := r.Failing.StepSummaries().Final(); final.Waits {
		return final.At
	}
	return 0
}

// overtakingWrite returns the test's last write during a delay of another actor, and that delay.
func (r run) overtakingWrite() (write, hold model.Event) {
	for _, write := range slices.Backward(r.trace) {
		if !isTestsCall(write) || !write.Wrote() || write.At > r.Failure.At {
			continue
		}
		hold := r.first(func(e model.Event) bool {
			return e.Type == model.Held && e.Actor != model.ActorTest && e.At <= write.Sent() && write.Sent() <= e.End()
		})
		if hold.Type != "" {
			return write, hold
		}
	}
	return write, hold
}

func delayed(hold model.Event) string {
	switch hold.Kind {
	case model.KindWatch:
		return "the manager's cache still lacks a change to " + objectOf(hold)
	case model.KindStart:
		return actor(hold.Actor) + " has not started yet"
	}
	return actor(hold.Actor) + " is still delayed"
}

// whatNeverHappens names a controller's write to what the test reads, which a passing run has and the failing run has not.
func (r run) whatNeverHappens(read model.Event) string {
	if read.IsWrite() {
		return ""
	}
	passing := run{trace: WithKinds(r.Passing.Trace, nil)}
	same := passing.last(math.MaxInt64, func(e model.Event) bool { return isTestsCall(e) && causal.HitName(e) == causal.HitName(read) })
	write := passing.last(same.At, func(e model.Event) bool {
		isRead := e.SameObject(same) || same.Name == "" && e.GroupResource() == same.GroupResource()
		return e.Wrote() && e.Kind == model.KindRequest && isRead && causal.Find(r.trace, e) < 0
	})
	if write.Type == "" {
		return ""
	}
	return ". In a passing run, " + Event(r.own(write)) + " by now. Here it has not"
}

// undiagnosedCause says what the failure depends on, as far as the plan alone shows that.
func (r run) undiagnosedCause() string {
	_, late := r.longestDelayOfTheTest()
	switch write, hold := r.overtakingWrite(); {
	case late.Type != "":
		return "the spec passes only if the test is quicker than the controllers; most likely they must not be idle yet when " + Event(late)
	case r.Plan.DelaysOnlyTheTest():
		return "the spec fails if the controllers finish their work between the test's calls, and passes if the test is quicker"
	case write.Type != "":
		return Event(write) + " while " + delayed(hold) + ", and nothing in the spec rules that out"
	}
	return "the spec goes on while the delay above lasts, and nothing in it rules that out"
}
