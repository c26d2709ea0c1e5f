package explain

import (
	"testing"
	"time"

	"github.com/unflake/unflake/internal/engine"
	"github.com/unflake/unflake/stress/internal/trial"
)

func TestNamesTheSwapAndTheRemedy(t *testing.T) {
	write := func(at time.Duration, kind engine.Kind, actor, verb, name string, finalizers int) engine.Event {
		return engine.Event{
			Type: engine.Passed, At: at, Site: engine.Site{Kind: kind, Actor: actor, Resource: "checks", Verb: verb, Nth: 1},
			Object: engine.Object{ObjectKind: "Check", Name: name, Finalizers: finalizers},
		}
	}
	deleted := func(name string) engine.Event {
		e := write(3, engine.KindTest, "test", "delete", name, 0)
		e.Line = "/src/a_test.go:9"
		return e
	}
	guard := write(2, engine.KindRequest, "guard", "update", "check-aaa", 1)
	passing := engine.Trace{write(1, engine.KindTest, "test", "create", "check-aaa", 0), guard, deleted("check-aaa")}
	held := engine.Event{Type: engine.Held, At: 2, Took: 5, Site: guard.Site}
	failing := engine.Trace{write(1, engine.KindTest, "test", "create", "check-bbb", 0), held, deleted("check-bbb")}

	want := Explanation{
		Changed: "the test deleted Check check-bbb (a_test.go:9) before guard updated Check check-bbb",
		Try:     "wait for the finalizer on Check check-bbb before a_test.go:9",
		Passing: Pair{1, 2}, Failing: Pair{-1, 2},
	}
	if got := Compare(passing, failing, trial.Failure{At: 9}, 0); got != want {
		t.Errorf("got %+v", got)
	}
	if got := Compare(passing, passing, trial.Failure{At: 9}, 0); got.Changed+got.Try != "" {
		t.Errorf("with no hold and no difference, got %+v", got)
	}
}
