package explain

import (
	"net/http"
	"testing"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

func TestAdviceSpeaksOfTheFailingRun(t *testing.T) {
	created := func(name string) model.Event {
		site := model.Site{Kind: model.KindRequest, Actor: "shop", Verb: "create", Resource: "orders", Ordinal: 1}
		return model.Event{Type: model.Passed, Site: site, Object: model.Object{ObjectKind: "Order", Name: name}}
	}
	for line, want := range map[string]string{
		"/shop/order_test.go:12": "wait until Order failing is there before order_test.go:12",
		"":                       "wait until Order failing is there before the test's clean-up",
	} {
		d := causal.Diagnosis{Mistake: causal.ActedTooEarly, Step: model.Event{Line: line}, Awaited: created("passing")}
		if _, try := advise(d, causal.Order{}, model.Trace{created("failing")}); try != want {
			t.Errorf("got %q, want %q", try, want)
		}
	}
}

func TestAnEventThatNeverCameIsTracedToItsWrite(t *testing.T) {
	watch := model.Site{Kind: model.KindWatch, Resource: "secrets", Ordinal: 1, Time: 1}
	create := model.Site{Kind: model.KindTest, Actor: model.ActorTest, Verb: "create", Resource: "secrets", Nth: 1}
	secret := model.Object{ObjectKind: "Secret", Name: "key", Version: "7"}
	failing := model.Trace{{Type: model.Passed, Site: create, Object: secret, Code: http.StatusCreated}, {Type: model.Held, Site: watch, Object: secret}}
	secret.Version = "70"
	if got, want := truth(model.Event{Type: model.Passed, Site: watch, Object: secret}, failing), "the test created Secret key before that"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
