package engine

import (
	"context"
	"io"
	"net/http"
)

// watchBody is the response body of a watch. The watch is open until the body is closed or its context ends.
type watchBody struct {
	io.ReadCloser
	ctx      context.Context
	resource string
	forget   func()
}

func (b *watchBody) Close() error {
	b.forget()
	return b.ReadCloser.Close()
}

// watchCounter keeps track of the watches on a server.
type watchCounter struct {
	engine   *Engine
	resource string
	next     http.RoundTripper
}

func (c watchCounter) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := c.next.RoundTrip(req)
	e := c.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	if s := e.servers[req.URL.Host]; s != nil && err == nil {
		body := &watchBody{ReadCloser: resp.Body, ctx: req.Context(), resource: c.resource}
		body.forget = func() {
			e.mu.Lock()
			defer e.mu.Unlock()
			delete(s.watches, body)
		}
		s.watches[body], resp.Body = true, body
	}
	return resp, err
}

// openWatch names a resource that is still watched, which would keep a real API server from stopping.
func (e *Engine) openWatch(address string) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, m := range e.managers {
		// A stopped manager's watches are about to end.
		if m != nil && m.stopped() {
			return ""
		}
	}
	if s := e.servers[address]; s != nil {
		for watch := range s.watches {
			if watch.ctx.Err() == nil {
				return watch.resource
			}
		}
	}
	return ""
}
