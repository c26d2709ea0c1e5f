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
		return model.Event{Type: model.Passed, Site: model.Site{Kind: model.KindTest, Verb: verb}, At: at, Deadline: deadline}
	}
	waiting := func(at time.Duration) model.Event { return model.Event{Type: model.Waiting, At: at} }
	waited := func(at time.Duration, ended model.Ending) model.Event {
		return model.Event{Type: model.Waited, At: at, Ended: ended}
	}
	for name, c := range map[string]struct {
		trace model.Trace
		want  string
	}{
		"a sleep":                       {model.Trace{held(20 * s), call("get", 9*s, 0)}, "failed"},
		"a wait that got its time back": {model.Trace{waiting(0), held(8 * s), waited(10*s, model.Expired)}, "failed"},
		"half of a timeout was left":    {model.Trace{waiting(0), held(4 * s), waited(10*s, model.TimedOut)}, "pressed"},
		"less was left":                 {model.Trace{waiting(0), held(6 * s), waited(10*s, model.TimedOut)}, "slow"},
		"it passed too late":            {model.Trace{waiting(0), held(s), waited(2*s, model.Overtime)}, "slow"},
		"a wait's deadline":             {model.Trace{held(9 * s), waiting(s), call("get", 2*s, 10*s)}, "slow"},
		"an earlier wait's deadline":    {model.Trace{held(2 * s), call("get", s, 10*s-1), waiting(2 * s), call("get", 2*s, 10*s)}, "failed"},
		"the spec's deadline":           {model.Trace{call("get", s, 10*s), held(3 * s), waiting(4 * s), call("get", 4*s, 10*s)}, "slow"},
		"a loop that the engine lost":   {model.Trace{held(20 * s), waiting(s)}, "pressed"},
		"a loop, and then a write":      {model.Trace{held(20 * s), waiting(s), waited(2*s, model.Left), call("update", 3*s, 0)}, "failed"},
		"a wait that we gave up":        {model.Trace{waiting(0), held(s), waited(10*s, model.Hopeless)}, "cut short"},
	} {
		o := withTiming(model.Outcome{Trace: c.trace, Failure: &model.Failure{Message: "Timed out: expected DeadlineExceeded to equal PodsReadyTimeout", At: 10 * s}})
		got := "failed"
		switch {
		case o.Failure == nil && o.Slow != "":
			got = "slow"
		case o.Pressed != nil:
			got = "pressed"
		case o.CutShort:
			got = "cut short"
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
