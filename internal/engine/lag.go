package engine

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// takingEffect is how long the API server needs to act on an event. A CRD, which it then writes twice, takes longest.
const takingEffect = 100 * time.Millisecond

// stalledAfter is more than a call takes on a loaded machine, and less than a spec's shortest timeout.
const stalledAfter = 500 * time.Millisecond

// cachedByServer is the resources that the API server itself acts on, from its watches on etcd.
var cachedByServer = map[string][]string{
	"admissionregistration.k8s.io": {
		"mutatingwebhookconfigurations", "validatingwebhookconfigurations", "mutatingadmissionpolicies",
		"mutatingadmissionpolicybindings", "validatingadmissionpolicies", "validatingadmissionpolicybindings",
	},
	"rbac.authorization.k8s.io": {"roles", "rolebindings", "clusterroles", "clusterrolebindings"},
	"apiextensions.k8s.io":      {"customresourcedefinitions"},
	"scheduling.k8s.io":         {"priorityclasses"},
	"storage.k8s.io":            {"storageclasses"},
	model.CoreGroup:             {"resourcequotas", "namespaces"},
}

// serverActsOn reports whether the API server must learn of such a call from its own watch. It looks a namespace up
// if that is new to it, so only a change to one counts.
func serverActsOn(call model.Point) bool {
	newOrGone := call.Verb == "create" || call.Verb == "delete"
	return slices.Contains(cachedByServer[call.Group], call.Resource) && (call.Resource != "namespaces" || !newOrGone)
}

// lagServer is passed before a call is sent. If that is a write of the test which the API server has
// to learn of, answered starts the passage at which it does.
func (e *Engine) lagServer(c *call) (answered func(answer model.Object, code int)) {
	point := model.Point{Kind: model.KindServer, Actor: model.ActorServer, Group: c.point.Group, Resource: c.point.Resource}
	cached := e.link != nil && serverActsOn(c.point)
	e.mu.Lock()
	lags, armed := e.trial.Plan.HoldsServer(), e.trial.armed
	e.mu.Unlock()
	if !cached || !armed {
		return func(model.Object, int) {}
	}
	// The API server answers a list, and from 1.38 on a get or a delete, only once it has caught up.
	stalled := time.AfterFunc(stalledAfter, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.releaseWhere(func(p *parked) bool { return point.Matches(p.hit) }, model.GaveWay)
	})
	if c.point.Verb == "list" {
		stalled.Reset(0)
	}
	if c.point.Kind != model.KindTest || !c.point.IsWrite() {
		return func(model.Object, int) { stalled.Stop() }
	}
	tell := func(ask model.Ask) {
		if lags {
			_, _ = e.ask(ask) // neither can fail
		}
	}
	tell(model.Ask{Lag: point.Resource})
	return func(answer model.Object, code int) {
		stalled.Stop()
		if code == 0 || code >= http.StatusMultipleChoices {
			tell(model.Ask{CatchUp: point.Resource})
			return
		}
		if answer.Name == "" {
			answer = c.object
		}
		hit := e.pass(point, answer)
		go func() {
			e.hold(context.Background(), hit, answer, time.Now())
			defer e.moving()()
			tell(model.Ask{CatchUp: point.Resource})
			e.record(model.Event{Type: model.Passed, Point: hit, Object: answer})
			time.Sleep(takingEffect)
		}()
	}
}
