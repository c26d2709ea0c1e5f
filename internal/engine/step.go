package engine

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// maxTurns is how many iterations of a loop count as steps. The rest would only fill the trace.
const maxTurns = 100

// AtStep is called before each step of a spec. test is the Go test that contains the step, or nil.
func (e *Engine) AtStep(name, file string, line int, test any) {
	if e.InBubble() {
		return
	}
	if e.link != nil && e.link.ending.Load() {
		leaveSpec(name, test)
		return
	}
	if named, ok := test.(interface{ Name() string }); ok {
		e.noteSpec(named.Name())
	}
	e.mu.Lock()
	t, point := e.trial, model.Point{Kind: model.KindStep, Actor: model.ActorTest, Step: name}
	if !t.armed || len(e.test.waits) > 0 || t.hits[point] >= maxTurns {
		e.mu.Unlock()
		return
	}
	close(t.step)
	t.step, t.retrying = make(chan struct{}), ""
	point = t.number(point, model.Object{})
	now := time.Now()
	e.testActs(now)
	e.recordLocked(model.Event{Type: model.Passed, Point: point, Line: file + ":" + strconv.Itoa(line)}, now)
	past := t.inLastStep
	t.inLastStep = t.LastStep.Kind != "" && t.LastStep.Matches(point)
	last := t.inLastStep
	e.mu.Unlock()

	// A plain Go test may continue after it has failed, so it must run to its end to show the result.
	if past && e.link != nil && !e.link.request.Plain {
		e.abandon(model.PastLastStep)
		leaveSpec(name, test)
		return
	}
	e.hold(context.Background(), point, model.Object{}, now)
	if last && t.IdleTimeout > 0 && e.link != nil {
		e.whenStuck(t, t.IdleTimeout, func(w *wait) {
			if w.kind != extendable {
				e.abandon(model.StuckInLastStep)
				e.interruptSpec()
			}
		})
	}
}

// Holds records which object a variable refers to at a step, in a build that is instrumented for it.
func (e *Engine) Holds(step, variable, kind, namespace, name string) {
	e.emit(model.Message{Holding: &model.Holding{Step: step, Variable: variable, Kind: kind, Namespace: namespace, Name: name}})
}

// holdAtStep carries out a hold that waits for one of model.StepStates.
func (e *Engine) holdAtStep(t *trial, hold int, step model.Point) {
	h, ended := t.Plan[hold], model.Reached
	e.mu.Lock()
	e.recordLocked(model.Event{Type: model.Held, Point: step, Hold: hold}, time.Now())
	t.fired[hold] = true
	if isRetry(h) {
		t.retrying = h.Until.State
	}
	e.mu.Unlock()

	switch {
	case h.Until.State == model.StateDrained:
		ended = e.drain(h)
	case h.Until.State == model.StatePostcondition && h.Postcondition.Cached:
		ended = e.awaitCaches(h)
	case h.Until.State == model.StatePostcondition:
		ended = e.await(time.Duration(h.For), func() bool { return e.isTrue(h.Postcondition) })
	case h.Until.State == model.StateResynced && h.When == model.Before:
		e.drain(h)
		e.ReconcileAgain()
		ended = e.drain(h)
	case h.Until.State == model.StateResynced:
		e.whenStuck(t, patienceOf(h), func(*wait) { e.ReconcileAgain() })
	}
	e.record(model.Event{Type: model.Released, Point: step, Hold: hold, Ended: ended})
}

// waitForTest treats a wait that the engine injects as the test's own, until done is called.
func (e *Engine) waitForTest(w *wait) (done func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	w.began = time.Now()
	e.test.waits = append(e.test.waits, w)
	return func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.test.waits = slices.DeleteFunc(e.test.waits, func(other *wait) bool { return other == w })
		e.test.acted = time.Now()
	}
}

// drain releases the held hits one at a time, in the plan's order, and waits until all actors are idle. Releasing them
// all at once would produce a different order.
func (e *Engine) drain(h model.Hold) model.Ending {
	w := &wait{kind: draining}
	defer e.waitForTest(w)()
	w.released = w.began
	for ; time.Since(w.began) < time.Duration(h.For); time.Sleep(tick) {
		if e.drainFurther(w, h) {
			return model.Reached
		}
	}
	return model.HitLimit
}

func (e *Engine) drainFurther(w *wait, h model.Hold) (drained bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	now := time.Now()
	// A starved controller that polls always has a hit parked, so it would never finish draining.
	if h.Until.State == model.StateDrained && e.activity.anyLoop((*reconcileLoop).polls) && now.Sub(latest(e.activity.changed, w.began)) > nearRequeue {
		return true
	}
	if len(e.parked) == 0 || !e.activity.isIdle(now) && now.Sub(w.released) < stall {
		// Waiting for delayed reconciles at every step would be slow. A resync needs it, or they would look like missed wake-ups.
		delayed := h.Until.State == model.StateResynced && e.activity.delayedSoon(now)
		return !delayed && e.isQuiescent(now, patienceOf(h))
	}
	next := e.parked[0]
	for _, p := range e.parked {
		if p.goesBefore(next) {
			next = p
		}
	}
	w.released = now
	e.releaseWhere(func(p *parked) bool { return p == next }, whenYielding(e.trial.Plan[next.hold]))
	return false
}

// isQuiescent reports whether nothing is held and the actors have been idle for the given time. If a controller is
// never idle for that long, it is enough that nothing has changed for nearRequeue longer.
func (e *Engine) isQuiescent(now time.Time, idle time.Duration) bool {
	a := &e.activity
	if !e.heldUntil(now).Before(now) || !a.isIdle(now) {
		return false
	}
	unchanged := now.Sub(latest(a.changed, e.trial.lastHeld)) > idle+nearRequeue
	return unchanged || a.isDone(now, idle) && !a.retrying()
}

// await waits as an Eventually would, so starved actors are released only as far as the condition needs.
func (e *Engine) await(limit time.Duration, satisfied func() bool) model.Ending {
	w := &wait{kind: extendable, timeout: limit, unpolled: true}
	defer e.waitForTest(w)()
	for ; !satisfied(); time.Sleep(tick) {
		e.mu.Lock()
		// Allow some time first, since a retried write may succeed while all actors are idle.
		abortedAsIdle := time.Since(w.began) > stall && e.isQuiescent(time.Now(), nearRequeue)
		e.mu.Unlock()
		if abortedAsIdle || time.Since(w.began) > limit {
			return model.HitLimit
		}
	}
	return model.Reached
}

// awaitCaches waits until the postcondition is true and no event of its resource is on its way to a cache.
func (e *Engine) awaitCaches(h model.Hold) model.Ending {
	lastBehind := time.Now()
	return e.await(time.Duration(h.For), func() bool {
		if !e.isTrue(h.Postcondition) || e.isDelivering(h.Postcondition.Resource) {
			lastBehind = time.Now()
		}
		return time.Since(lastBehind) > watchDelay
	})
}

// whenStuck calls act once for each wait in this step that continues although the actors have been idle for the given time.
func (e *Engine) whenStuck(t *trial, idle time.Duration, act func(*wait)) {
	e.mu.Lock()
	step := t.step
	e.mu.Unlock()
	go func() {
		var last *wait
		for {
			select {
			case <-step:
				return
			case <-t.over:
				return
			case <-time.After(handOver):
			}
			if w := e.stuckWait(idle); w != nil && w != last {
				last = w
				act(w)
			}
		}
	}()
}

func (e *Engine) stuckWait(idle time.Duration) *wait {
	e.mu.Lock()
	defer e.mu.Unlock()
	now := time.Now()
	if w := e.test.currentWait(now); w != nil && w.kind != consistently && now.Sub(w.began) > idle && e.isQuiescent(now, idle) && !e.activity.delayedSoon(now) {
		return w
	}
	return nil
}
