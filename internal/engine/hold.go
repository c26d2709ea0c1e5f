package engine

import (
	"context"
	"slices"
	"time"

	"github.com/unflake/unflake/internal/model"
)

const (
	// pollingCutoff is how long timed holds keep firing while the test polls with an unknown timeout.
	pollingCutoff = time.Second
	// maxTimed keeps timed holds that fire repeatedly from adding up to a hang.
	maxTimed = 20 * time.Second
	// deadlineShare limits a hold to a third of the time left, so a reconcile keeps a fifth of its time after four holds.
	deadlineShare = 3
)

// hold delays the hit as the plan says. A timed hold counts from arrived, so that delays in a stream do not add up.
func (e *Engine) hold(ctx context.Context, hit model.Point, object model.Object, arrived time.Time) {
	e.holdWhere(ctx, hit, object, arrived, func(model.Hold) bool { return true })
}

func (e *Engine) holdWhere(ctx context.Context, hit model.Point, object model.Object, arrived time.Time, applies func(model.Hold) bool) {
	e.mu.Lock()
	t := e.trial
	holdable := t.armed || hit.Kind == model.KindStart
	if hit.When == model.Before {
		e.noteHit(hit)
	}
	e.mu.Unlock()
	// A hold that outlasted a controller's own deadline would inject a fault that the plan did not ask for.
	if deadline, ok := ctx.Deadline(); ok && hit.Actor != model.ActorTest && hit.Kind != model.KindWatch {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)/deadlineShare)
		defer cancel()
	}
	for i, h := range t.Plan {
		switch {
		case !holdable || !applies(h) || h.Fault != "" || !h.Matches(hit) || !e.hasBegun(t, i):
		case h.Until.State == model.StateDrained && h.Step == "" && hit.Nth > h.From.Nth+turnsHeld:
			// Draining in every iteration of a long loop would take minutes.
		case slices.Contains(model.StepStates, h.Until.State):
			e.holdAtStep(t, i, hit)
		case h.Until.State == model.StateLive:
			// readsLive applies this hold.
		case h.Until.State == model.StateWatched:
			e.requeueAfterEvent(t, i, hit)
		case h.Until.State == model.StateWithheld:
			e.withhold(ctx, t, i, hit)
		case h.Timed():
			e.sleep(ctx, t, i, hit, object, arrived, arrived.Add(time.Duration(h.For)))
		case h.Until.State == model.StateSecond:
			e.sleep(ctx, t, i, hit, object, arrived, time.Now().Truncate(time.Second).Add(time.Second))
		default:
			e.park(ctx, t, i, hit, object)
		}
	}
}

// hasBegun is checked just before each hold, since a hold can begin while an earlier one is delaying the same hit.
func (e *Engine) hasBegun(t *trial, hold int) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return t.begun[hold]
}

// sleep carries out a hold that ends at a fixed time.
func (e *Engine) sleep(ctx context.Context, t *trial, hold int, hit model.Point, object model.Object, arrived, release time.Time) {
	e.mu.Lock()
	if e.trial != t || t.fired[hold] && e.cutOff(release) {
		e.mu.Unlock()
		return
	}
	e.fireTimed(hold, hit, object, arrived, release)
	resume := e.suspend(ctx, hit)
	e.mu.Unlock()
	defer resume()

	timer := time.NewTimer(time.Until(release))
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	case <-t.over:
	}
}

// suspend marks the hit's actor as held until resume is called. The caller holds e.mu, and resume takes it.
func (e *Engine) suspend(ctx context.Context, hit model.Point) (resume func()) {
	done := e.workingLocked("a hold at " + hit.String())
	a, _ := ctx.Value(actorKey{}).(actor)
	if a.reconcile > 0 {
		e.activity.stopMoving()
	}
	if hit.Actor == model.ActorTest {
		e.test.held++
	}
	return func() {
		done()
		e.mu.Lock()
		defer e.mu.Unlock()
		e.activity.moved, e.activity.released = time.Now(), time.Now()
		if a.reconcile > 0 {
			e.activity.moving++
		}
		if hit.Actor == model.ActorTest {
			e.test.held--
			e.test.acted = time.Now()
		}
	}
}

func (e *Engine) fireTimed(hold int, hit model.Point, object model.Object, from, until time.Time) {
	t := e.trial
	if until.After(t.lastHeld) {
		t.timed += min(until.Sub(from), until.Sub(t.lastHeld))
		t.lastHeld = until
	}
	e.recordLocked(model.Event{Type: model.Held, Point: hit, Object: object, Hold: hold, Took: until.Sub(from), Ended: model.Reached, Text: string(t.Plan[hold].Fault)}, from)
	t.fired[hold] = true
	e.pace()
}

// cutOff reports whether to skip a repeated timed hold, because lasting until release would eat into the second half of
// a wait's timeout.
func (e *Engine) cutOff(release time.Time) bool {
	for _, w := range e.test.waits {
		if w.kind != consistently && w.timeout > 0 && release.After(w.began.Add(w.timeout*9/20)) {
			return true
		}
	}
	own := e.test.own
	return e.trial.timed > maxTimed || own != nil && own.kind == looping && time.Since(own.began) > pollingCutoff
}
