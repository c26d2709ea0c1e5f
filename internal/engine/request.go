package engine

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"
)

// Transport wraps a client's transport. If the client is a manager's, base is
// that manager's context.
func (e *Engine) Transport(base context.Context, next http.RoundTripper) http.RoundTripper {
	return &siteTransport{engine: e, manager: managerOf(base), next: next}
}

type siteTransport struct {
	engine  *Engine
	manager *managed
	next    http.RoundTripper
}

// WrappedRoundTripper lets client-go reach the connections underneath.
func (t *siteTransport) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t *siteTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.route(req)
	if err != nil && req.Context().Err() == nil {
		t.engine.checkServer(req.URL.Host)
	}
	return resp, err
}

func (t *siteTransport) route(req *http.Request) (*http.Response, error) {
	e, ctx := t.engine, req.Context()
	verb, resource, object := parseRequest(req)
	if !e.admit(req.URL) || resource == "" {
		return t.next.RoundTrip(req)
	}
	c, seen := e.newCall(ctx, verb, resource, object)
	if !seen {
		return t.next.RoundTrip(req)
	}
	// Configs are copied and wrapped again, so there may be more of us below.
	req = req.WithContext(e.Unseen(ctx))
	background := c.site.Actor == ActorBackground
	if c.site.Kind != KindTest && resource != "leases" {
		defer e.working("a request of " + c.site.Actor)()
	}
	switch {
	case verb == "watch" && background && t.manager != nil:
		return e.watch(t.manager, resource, req, t.next)
	case verb == "watch", background && (resource == "leases" || verb == "list" && c.stack.informer):
		// Holding a lease would depose a leader, and an informer's list is not an actor's call.
		return t.next.RoundTrip(req)
	}

	e.enter(ctx, c)
	resp, answer, err := e.send(c, req, t.next)
	code := 0
	if err == nil {
		code = resp.StatusCode
	}
	e.leave(ctx, c, answer, code)
	return resp, err
}

// exchange sends the call and reads which object answered.
func (e *Engine) exchange(c *call, req *http.Request, next http.RoundTripper) (resp *http.Response, answer Object, err error) {
	if c.site.IsWrite() {
		landed := e.writing(c)
		defer func() { landed(answer, err == nil && resp.StatusCode < http.StatusMultipleChoices) }()
	}
	resp, err = next.RoundTrip(req)
	if err != nil || c.site.Verb == "list" || c.site.Verb == "deletecollection" {
		return resp, Object{}, err
	}
	body, err := io.ReadAll(resp.Body)
	_ = resp.Body.Close()
	if err != nil {
		return nil, Object{}, err
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, describe(body), nil
}

// parseRequest reads a request as the API server does. The resource is empty for
// discovery, health checks and streams.
func parseRequest(req *http.Request) (verb, resource string, object Object) {
	parts := strings.Split(strings.Trim(req.URL.Path, "/"), "/")
	switch {
	case len(parts) > 2 && parts[0] == "api":
		parts = parts[2:]
	case len(parts) > 3 && parts[0] == "apis":
		parts = parts[3:]
	default:
		return "", "", Object{}
	}
	if len(parts) > 2 && parts[0] == "namespaces" && parts[2] != "status" && parts[2] != "finalize" {
		object.Namespace, parts = parts[1], parts[2:]
	}
	resource = parts[0]
	if len(parts) > 1 {
		object.Name = parts[1]
	}
	if len(parts) > 2 {
		switch parts[2] {
		case "log", "exec", "attach", "portforward", "proxy":
			return "", "", Object{}
		}
		resource += "/" + parts[2]
	}
	return verbOf(req, object.Name != ""), resource, object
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
