package engine

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/unflake/unflake/internal/model"
)

// Transport wraps a client's transport. If the client is a manager's, base is
// that manager's context.
func (e *Engine) Transport(base context.Context, next http.RoundTripper) http.RoundTripper {
	if e.link != nil && e.link.request.Unobserved {
		return guardedTransport{e, next}
	}
	return &pointTransport{engine: e, manager: managerOf(base), next: next}
}

type pointTransport struct {
	engine  *Engine
	manager *managed
	next    http.RoundTripper
}

// WrappedRoundTripper lets client-go reach the connections underneath.
func (t *pointTransport) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t *pointTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	e, ctx := t.engine, req.Context()
	about, object := parseRequest(req)
	ours, err := e.admit(req.URL)
	if err != nil {
		return nil, err
	}
	if !ours || about.Resource == "" {
		return t.next.RoundTrip(req)
	}
	object.Cluster = e.clusterAt(req.URL.Host)
	c, seen := e.newCall(ctx, about, object)
	if !seen {
		return t.next.RoundTrip(req)
	}
	// Configs are copied and wrapped again, so there may be more of us below.
	req = req.WithContext(e.Unseen(ctx))
	next := t.next
	if about.Verb == "watch" {
		next = watchCounter{e, about.Resource, next}
	} else if isSecret(about) {
		next = secretWatcher{e, next}
	}
	lease := about.Resource == "leases"
	if c.point.Kind != model.KindTest && !lease {
		defer e.working("a request of " + c.point.Actor)()
	}
	switch {
	case about.Verb == "watch" && c.background && t.manager != nil:
		return e.watch(t.manager, about, req, next)
	case about.Verb == "watch" && c.stack.informer:
		return e.watch(e.unmanaged, about, req, next)
	case about.Verb == "watch", c.background && lease:
		// Holding a lease would depose a leader.
		return next.RoundTrip(req)
	case c.stack.informer:
		// An informer's list is not an actor's call.
		e.endRelist(cmp.Or(t.manager, e.unmanaged), about)
		defer e.moving()()
		return next.RoundTrip(req)
	}

	if about.IsReview() && c.point.Kind == model.KindTest {
		question, err := rereadable(&req.Body)
		if err != nil {
			return nil, err
		}
		c.question = string(question)
	}
	e.enter(ctx, c)
	answered := e.lagServer(c)
	resp, answer, err := e.sendRetrying(c, req, next)
	code := 0
	if err == nil {
		code = resp.StatusCode
	}
	answered(answer, code)
	e.leave(ctx, c, answer, code)
	return resp, err
}

// exchange sends the call and reads which object answered.
func (e *Engine) exchange(c *call, req *http.Request, next http.RoundTripper) (resp *http.Response, answer model.Object, err error) {
	if c.point.Kind != model.KindTest {
		defer e.moving()()
	} else if c.point.IsWrite() {
		defer e.testWriting(c)()
	}
	if c.point.IsWrite() {
		landed := e.writing(c)
		defer func() { landed(answer, err == nil && resp.StatusCode < http.StatusMultipleChoices) }()
	}
	resp, err = next.RoundTrip(req)
	if err != nil || c.point.Verb == "list" {
		return resp, model.Object{}, err
	}
	if c.point.Verb == "deletecollection" {
		e.reportWrite(c, req, resp.StatusCode, answer, nil)
		return resp, answer, nil
	}
	body, err := rereadable(&resp.Body)
	if err != nil {
		return nil, model.Object{}, err
	}
	answer = identify(body)
	answer.Cluster = c.object.Cluster
	e.reportWrite(c, req, resp.StatusCode, answer, body)
	if resp.StatusCode < http.StatusMultipleChoices {
		e.observe(c, req, resp.StatusCode, answer, body)
	}
	if c.point.Verb == "create" && resp.StatusCode == http.StatusConflict {
		answer = model.Object{Cluster: answer.Cluster, Namespace: c.object.Namespace, Name: refusedName(body)}
	}
	return resp, answer, nil
}

// parseRequest reads a request as the API server does. The resource is empty for
// discovery, health checks and streams.
func parseRequest(req *http.Request) (about model.Point, object model.Object) {
	parts := strings.Split(strings.Trim(req.URL.Path, "/"), "/")
	switch {
	case len(parts) > 2 && parts[0] == "api":
		about.Group, parts = model.CoreGroup, parts[2:]
	case len(parts) > 3 && parts[0] == "apis":
		about.Group, parts = parts[1], parts[3:]
	default:
		return model.Point{}, model.Object{}
	}
	if len(parts) > 2 && parts[0] == "namespaces" && parts[2] != "status" && parts[2] != "finalize" {
		object.Namespace, parts = parts[1], parts[2:]
	}
	about.Resource = parts[0]
	if len(parts) > 1 {
		object.Name = parts[1]
	}
	if len(parts) > 2 {
		switch parts[2] {
		case "log", "exec", "attach", "portforward", "proxy":
			return model.Point{}, model.Object{}
		}
		about.Resource += "/" + parts[2]
	}
	about.Verb = verbOf(req, object.Name != "")
	return about, object
}

func verbOf(req *http.Request, named bool) string {
	switch req.Method {
	case http.MethodPost:
		return "create"
	case http.MethodPut:
		return "update"
	case http.MethodPatch:
		return "patch"
	case http.MethodDelete:
		if named {
			return "delete"
		}
		return "deletecollection"
	}
	if w := req.URL.Query().Get("watch"); w == "true" || w == "1" {
		return "watch"
	}
	if named {
		return "get"
	}
	return "list"
}
