package engine

import (
	"maps"
	"slices"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// quiesceLimit outlasts a chain of a few requeues that each count as pending work.
const quiesceLimit = 4 * nearRequeue

// AtEnd is called at the end of a spec's body, before its teardown.
func (e *Engine) AtEnd() {
	if e.InBubble() {
		return
	}
	e.mu.Lock()
	t := e.trial
	ends := t.armed && len(e.test.waits) == 0 && !t.bodyEnded
	if ends {
		t.bodyEnded = true
		close(t.bodyOver)
	}
	e.mu.Unlock()
	if ends && t.IdlePeriod > 0 {
		e.converge(t)
	}
}

// converge waits until the controllers are idle, resyncs them, and waits again.
func (e *Engine) converge(t *trial) {
	defer e.liftHolds(t)()
	if e.quiesce(time.Duration(t.IdlePeriod)) {
		e.ReconcileAgain()
		e.quiesce(model.DefaultPatience)
	}
}

// liftHolds parks no more hits until restore is called. A cache that always lags can keep a correct controller busy.
func (e *Engine) liftHolds(t *trial) (restore func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	spent := t.spent
	t.spent = slices.Repeat([]bool{true}, len(spent))
	return func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		t.spent = spent
	}
}

func (e *Engine) quiesce(idle time.Duration) bool {
	ended := e.drain(model.Hold{Until: model.Until{State: model.StateResynced}, Patience: model.Length(idle), For: model.Length(quiesceLimit)})
	e.record(model.Event{Type: model.Quiesced, Point: model.Point{Actor: model.ActorTest}, Ended: ended})
	return ended == model.Reached
}

// ReconcileAgain resyncs: it requeues every object that each controller has reconciled. The returned function names the
// controllers that have changed something since.
func (e *Engine) ReconcileAgain() (busy func() []string) {
	var enqueues []func()
	writes := map[string]int{}
	e.mu.Lock()
	defer func() {
		e.mu.Unlock()
		for _, enqueue := range enqueues {
			enqueue()
		}
	}()
	a, now := &e.activity, time.Now()
	for key, loop := range a.loops {
		// Skip an object that is already scheduled for a later reconcile, since it has not missed a wake-up.
		if !key.manager.stopped() && !loop.timer.After(now) && loop.delayed.IsZero() {
			enqueues = append(enqueues, loop.enqueue)
			writes[key.controller] = a.writes[key.controller]
		}
	}
	if len(enqueues) > 0 {
		a.moved, a.changed, a.last = now, now, now
	}
	e.recordLocked(model.Event{Type: model.Resynced, Point: model.Point{Actor: model.ActorTest}}, now)
	return func() []string {
		e.mu.Lock()
		defer e.mu.Unlock()
		return slices.DeleteFunc(slices.Sorted(maps.Keys(writes)), func(controller string) bool { return a.writes[controller] == writes[controller] })
	}
}
