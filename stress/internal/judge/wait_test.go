package judge

import (
	"testing"
	"time"

	"github.com/unflake/unflake/internal/model"
)

func TestTheTraceAndNoMessageSaysWhetherTimeRanOut(t *testing.T) {
	const s = time.Second
	held := func(until time.Duration) model.Event { return model.Event{Type: model.Held, Took: until} }
	call := func(verb string, at, deadline time.Duration) model.Event {
		return model.Event{Type: model.Passed, Point: model.Point{Kind: model.KindTest, Verb: verb}, At: at, Deadline: deadline}
	}
	waiting := func(at time.Duration) model.Event { return model.Event{Type: model.Waiting, At: at} }
	waited := func(at time.Duration, ended model.Ending) model.Event {
		return model.Event{Type: model.Waited, At: at, Ended: ended}
	}
	for name, c := range map[string]struct {
		trace model.Trace
		want  Reason
	}{
		"a sleep":                       {model.Trace{held(20 * s), call("get", 9*s, 0)}, ItsOwn},
		"a wait that got its time back": {model.Trace{waiting(0), held(8 * s), waited(10*s, model.Expired)}, ItsOwn},
		"most of a timeout was left":    {model.Trace{waiting(0), held(4 * s), waited(10*s, model.TimedOut)}, ItsOwn},
		"less was left":                 {model.Trace{waiting(0), held(6 * s), waited(10*s, model.TimedOut)}, OutOfTime},
		"a wait's deadline":             {model.Trace{held(9 * s), waiting(s), call("get", 2*s, 10*s)}, OutOfTime},
		"an earlier wait's deadline":    {model.Trace{held(2 * s), call("get", s, 10*s-1), waiting(2 * s), call("get", 2*s, 10*s)}, ItsOwn},
		"the spec's deadline":           {model.Trace{call("get", s, 10*s), held(7 * s), waiting(8 * s), call("get", 8*s, 10*s)}, OutOfTime},
		"a loop that the engine lost":   {model.Trace{held(20 * s), waiting(s)}, Undecided},
		"a loop, and then a write":      {model.Trace{held(20 * s), waiting(s), waited(2*s, model.Left), call("update", 3*s, 0)}, ItsOwn},
		"a wait that we gave up":        {model.Trace{waiting(0), held(9 * s), waited(10*s, model.IdleTimedOut)}, ItsOwn},
	} {
		evidence := Evidence{}.Add(look, model.Outcome{Trace: c.trace, Failure: &model.Failure{Message: "Timed out: expected DeadlineExceeded to equal PodsReadyTimeout", At: 10 * s}})
		got := evidence.ReasonOf(evidence[0])
		if got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestAnEventuallyGetsALongDelayBack(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		held, took time.Duration
		fails      bool
	}{"a long delay": {900 * ms, 1100 * ms, false}, "a short delay, and then a requeue": {50 * ms, 1500 * ms, true}} {
		trace := model.Trace{{Type: model.Waiting, Took: time.Second}, {Type: model.Held, Took: c.held}, {Type: model.Waited, At: c.took, Ended: model.Overtime}}
		if o := withTiming(model.Outcome{Trace: trace, Failure: &model.Failure{Late: true, Abrupt: true, At: c.took}}); (o.Failure != nil) != c.fails {
			t.Errorf("%s: got %+v", name, o.Failure)
		}
	}
}

func TestAnAbortedWaitInsideAnotherCutsTheTrialShort(t *testing.T) {
	const s = time.Second
	wait := func(id string, from, to time.Duration, ended model.Ending) model.Trace {
		return model.Trace{{Type: model.Waiting, Text: id, At: from}, {Type: model.Waited, Text: id, At: to, Took: to - from, Ended: ended}}
	}
	for name, c := range map[string]struct {
		trace model.Trace
		want  bool
	}{
		"alone":               {wait("a", s, 5*s, model.IdleTimedOut), true},
		"inside another":      {append(wait("inner", 2*s, 4*s, model.IdleTimedOut), wait("outer", s, 5*s, model.Satisfied)...), true},
		"in the teardown":     {append(wait("a", s, 5*s, model.Expired), wait("b", 6*s, 9*s, model.IdleTimedOut)...), false},
		"an earlier one":      {append(wait("a", 0, s, model.IdleTimedOut), wait("b", 2*s, 5*s, model.Expired)...), false},
		"followed by a write": {append(wait("a", 0, s, model.IdleTimedOut), model.Event{Type: model.Passed, Point: model.Point{Kind: model.KindTest, Verb: "update"}, At: 2 * s}), false},
	} {
		if o := withTiming(model.Outcome{Trace: c.trace, Failure: &model.Failure{At: 5 * s}}); o.CutShort != c.want {
			t.Errorf("%s: cut short: %t", name, o.CutShort)
		}
	}
}
