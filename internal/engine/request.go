package engine

import (
	"cmp"
	"context"
	"net/http"

	"github.com/unflake/unflake/internal/engine/wire"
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
	about, object := wire.ParseRequest(req)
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
	// Configs are copied and wrapped again, so next may contain another pointTransport, which must ignore this call.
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
	case about.Verb == "watch" && c.stack.IsInformer:
		return e.watch(e.unmanaged, about, req, next)
	case about.Verb == "watch", c.background && lease:
		// Delaying a lease request would cost a leader its lease.
		return next.RoundTrip(req)
	case c.stack.IsInformer:
		// An informer's list is not an actor's call.
		e.endRelist(cmp.Or(t.manager, e.unmanaged), about)
		defer e.moving()()
		return next.RoundTrip(req)
	}

	if err := c.inspectBody(req); err != nil {
		return nil, err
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

// inspectBody notes what only the body tells of a call of the test.
func (c *call) inspectBody(req *http.Request) error {
	if c.point.Kind != model.KindTest || !c.point.IsReview() && c.point.Verb != "patch" {
		return nil
	}
	body, err := wire.Rereadable(&req.Body)
	if c.point.IsReview() {
		c.question = string(body)
	}
	c.optimisticLock = c.point.Verb == "patch" && wire.ObjectOf(body).Version != ""
	return err
}

// exchange sends the call, and reads the object's identity from the response.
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
	body, err := wire.Rereadable(&resp.Body)
	if err != nil {
		return nil, model.Object{}, err
	}
	answer = wire.ObjectOf(body)
	answer.Cluster = c.object.Cluster
	e.reportWrite(c, req, resp.StatusCode, answer, body)
	if resp.StatusCode < http.StatusMultipleChoices {
		e.observe(c, req, resp.StatusCode, answer, body)
	}
	if c.point.Verb == "create" && resp.StatusCode == http.StatusConflict {
		answer = model.Object{Cluster: answer.Cluster, Namespace: c.object.Namespace, Name: wire.RefusedName(body)}
	}
	return resp, answer, nil
}
