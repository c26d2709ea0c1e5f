package engine

import (
	"context"
	"net/http"
	"time"
)

// unobserved is an engine that takes no lock while a spec runs, and so adds no happens-before edge between the test and
// the controllers. It still reuses control planes, selects specs and keeps the suite away from real clusters.
type unobserved struct{ *Engine }

func (u unobserved) AtStep(name, _ string, _ int, test any) {
	if u.link.ending.Load() {
		leaveSpec(name, test)
	}
}

func (u unobserved) Node(text string) { u.noteNode(text) }

func (unobserved) AtEnd() {}

func (unobserved) Reach(string) {}

func (unobserved) Runnable(context.Context, string, bool) func(context.Context) context.Context {
	return func(ctx context.Context) context.Context { return ctx }
}

// Reconcile, Delayed and Handler need no override: they do nothing when their contexts have no actor.

func (unobserved) InformerHandler() eventGate { return nil }

func (unobserved) Lister(string) func(verb, namespace, name string) func(version string) { return nil }

func (unobserved) CacheRead(_ context.Context, _, _, _, _, _, _, _ string) (done func(version string), live bool) {
	return func(string) {}, false
}

func (unobserved) Eventually(timeout time.Duration, _ time.Time, _ bool) (func() time.Duration, func(<-chan time.Time) <-chan time.Time, func(bool)) {
	end := time.Now().Add(timeout + overtime)
	return func() time.Duration { return time.Until(end) }, func(timer <-chan time.Time) <-chan time.Time { return timer }, func(bool) {}
}

func (unobserved) Poll(time.Duration) (func() func(), func(bool)) {
	return func() func() { return func() {} }, func(bool) {}
}

func (unobserved) Consistently(time.Duration) func() { return func() {} }

// guardedTransport asks the engine only about the first request to each API server.
type guardedTransport struct {
	engine *Engine
	next   http.RoundTripper
}

// WrappedRoundTripper lets client-go reach the connections underneath.
func (t guardedTransport) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t guardedTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if _, known := t.engine.link.admitted.Load(req.URL.Host); !known {
		if ours, err := t.engine.admit(req.URL); err != nil {
			return nil, err
		} else if ours {
			t.engine.link.admitted.Store(req.URL.Host, true)
		}
	}
	return t.next.RoundTrip(req)
}
