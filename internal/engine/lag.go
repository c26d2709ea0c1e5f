package engine

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// takingEffect is how long the API server needs to act on an event. A CRD takes longest, since the server writes it twice.
const takingEffect = 100 * time.Millisecond

// stalledAfter is longer than a call takes on a loaded machine, and shorter than a spec's shortest timeout.
const stalledAfter = 500 * time.Millisecond

// cachedByServer lists, by group, the resources that the API server itself acts on through its watches on etcd.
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

// serverActsOn reports whether the API server learns of the call's effect only through its own watch. The server looks
// up an unknown namespace directly, so only updates to a namespace count.
func serverActsOn(call model.Point) bool {
	newOrGone := call.Verb == "create" || call.Verb == "delete"
	return slices.Contains(cachedByServer[call.Group], call.Resource) && (call.Resource != "namespaces" || !newOrGone)
}

// lagServer is called before a call is sent. If the test is writing a resource that the API server caches, answered
// starts a KindServer hit, and the server sees the write once that hit is released.
func (e *Engine) lagServer(c *call) (answered func(answer model.Object, code int)) {
	point := model.Point{Kind: model.KindServer, Actor: model.ActorServer, Group: c.point.Group, Resource: c.point.Resource}
	cached := e.link != nil && serverActsOn(c.point)
	e.mu.Lock()
	lags, armed := e.trial.Plan.HoldsServer(), e.trial.armed
	e.mu.Unlock()
	if !cached || !armed {
		return func(model.Object, int) {}
	}
	// Release the holds if the call stalls: the API server answers a list, and from 1.38 on a get or a delete, only
	// once its cache has caught up.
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
			_, _ = e.ask(ask) // neither Lag nor CatchUp can fail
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
