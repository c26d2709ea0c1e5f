package engine

import (
	"context"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// The holds in this file are not delays. They simulate a change to a controller without editing its source.

// readsLive reports whether the plan sends this cached read to the API server.
func (e *Engine) readsLive(read model.Point, line string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	for i, h := range e.trial.Plan {
		if h.Until.State == model.StateLive && h.Target == line && h.Matches(read) {
			e.fireAtOnce(i, read)
			return true
		}
	}
	return false
}

// fireAtOnce records a hold that fired with no length. The caller holds e.mu.
func (e *Engine) fireAtOnce(hold int, hit model.Point) {
	e.recordLocked(model.Event{Type: model.Held, Point: hit, Hold: hold, Ended: model.Reached}, time.Now())
	e.trial.fired[hold] = true
}

// requeueAfterEvent simulates a missing watch: it requeues the controller's objects once the cache has stored the event.
func (e *Engine) requeueAfterEvent(t *trial, hold int, event model.Point) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.trial != t {
		return
	}
	e.fireAtOnce(hold, event)
	for key, loop := range e.activity.loops {
		if key.controller == t.Plan[hold].Target && !key.manager.stopped() && loop.enqueue != nil {
			time.AfterFunc(handOver, loop.enqueue)
		}
	}
}

// withhold blocks a write to simulate a controller that never makes it. It is not a delay, so waits get no extra time.
func (e *Engine) withhold(ctx context.Context, t *trial, hold int, write model.Point) {
	e.mu.Lock()
	if e.trial != t {
		e.mu.Unlock()
		return
	}
	e.fireAtOnce(hold, write)
	resume := e.suspend(ctx, write)
	e.mu.Unlock()
	defer resume()
	select {
	case <-t.bodyOver:
	case <-t.over:
	case <-ctx.Done():
	}
}
