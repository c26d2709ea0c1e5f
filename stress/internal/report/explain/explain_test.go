package explain

import (
	"net/http"
	"testing"

	"github.com/unflake/unflake/internal/engine"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

func TestAdviceSpeaksOfTheFailingRun(t *testing.T) {
	created := func(name string) engine.Event {
		site := engine.Site{Kind: engine.KindRequest, Actor: "shop", Verb: "create", Resource: "orders", Ordinal: 1}
		return engine.Event{Type: engine.Passed, Site: site, Object: engine.Object{ObjectKind: "Order", Name: name}}
	}
	for line, want := range map[string]string{
		"/shop/order_test.go:12": "wait until Order failing is there before order_test.go:12",
		"":                       "wait until Order failing is there before the test's clean-up",
	} {
		d := causal.Diagnosis{Mistake: causal.ActedTooEarly, Step: engine.Event{Line: line}, Awaited: created("passing")}
		if _, try := advise(d, causal.Order{}, engine.Trace{created("failing")}); try != want {
			t.Errorf("got %q, want %q", try, want)
		}
	}
}

func TestAnEventThatNeverCameIsTracedToItsWrite(t *testing.T) {
	watch := engine.Site{Kind: engine.KindWatch, Resource: "secrets", Ordinal: 1, Time: 1}
	create := engine.Site{Kind: engine.KindTest, Actor: engine.ActorTest, Verb: "create", Resource: "secrets", Nth: 1}
	secret := engine.Object{ObjectKind: "Secret", Name: "key", Version: "7"}
	failing := engine.Trace{{Type: engine.Passed, Site: create, Object: secret, Code: http.StatusCreated}, {Type: engine.Held, Site: watch, Object: secret}}
	secret.Version = "70"
	if got, want := truth(engine.Event{Type: engine.Passed, Site: watch, Object: secret}, failing), "the test created Secret key before that"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
