package engine

import (
	"maps"
	"slices"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// quiesceLimit outlasts a chain of a few requeues that each count as work left.
const quiesceLimit = 4 * nearRequeue

// AtEnd is passed at the end of a spec's body, before its teardown.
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

// converge lets the controllers come to rest, and once more after the second reconcile.
func (e *Engine) converge(t *trial) {
	defer e.liftHolds(t)()
	if e.quiesce(time.Duration(t.IdlePeriod)) {
		e.ReconcileAgain()
		e.quiesce(model.DefaultPatience)
	}
}

// liftHolds parks no further passage until restore is called. A cache that lags for good can keep a sound controller busy.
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

// ReconcileAgain gives each controller each object that it has reconciled once more. The function that it
// returns names the controllers that have changed something since.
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
		// One that has asked to run again later has missed nothing.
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
