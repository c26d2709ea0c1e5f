package engine

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// maxTurns of a loop have steps. The rest would only fill the trace.
const maxTurns = 100

// AtStep is passed before each step of a spec. test is the Go test that the step is a statement of, or nil.
func (e *Engine) AtStep(name, file string, line int, test any) {
	if e.InBubble() {
		return
	}
	if e.link != nil && e.link.ending.Load() {
		leaveSpec(name, test)
		return
	}
	e.mu.Lock()
	t, site := e.trial, model.Site{Kind: model.KindStep, Actor: model.ActorTest, Step: name}
	if !t.armed || len(e.test.waits) > 0 || t.passages[site] >= maxTurns {
		e.mu.Unlock()
		return
	}
	close(t.step)
	t.step, t.retrying = make(chan struct{}), ""
	site = t.number(site, model.Object{})
	now := time.Now()
	e.testActs(now)
	e.recordLocked(model.Event{Type: model.Passed, Site: site, Line: file + ":" + strconv.Itoa(line)}, now)
	past := t.inLastStep
	t.inLastStep = t.LastStep.Kind != "" && t.LastStep.Matches(site)
	last := t.inLastStep
	e.mu.Unlock()

	// A Go test may go on after it has failed, so only its end tells.
	if past && e.link != nil && !e.link.request.Plain {
		e.abandon(model.PastLastStep)
		leaveSpec(name, test)
		return
	}
	e.hold(context.Background(), site, model.Object{}, now)
	if last && t.Hopeless > 0 && e.link != nil {
		e.whenStuck(t, t.Hopeless, func(w *wait) {
			if w.kind != extendable {
				e.abandon(model.StuckInLastStep)
				e.interruptSpec()
			}
		})
	}
}

// Holds notes which object a variable holds at a step, in a build that asks.
func (e *Engine) Holds(step, variable, kind, namespace, name string) {
	e.emit(model.Message{Holding: &model.Holding{Step: step, Variable: variable, Kind: kind, Namespace: namespace, Name: name}})
}

// aid carries out a hold that only a step can have.
func (e *Engine) aid(t *trial, hold int, step model.Site) {
	h, ended := t.Plan[hold], model.Reached
	e.mu.Lock()
	e.recordLocked(model.Event{Type: model.Held, Site: step, Hold: hold}, time.Now())
	t.fired[hold] = true
	if isRetry(h) {
		t.retrying = h.Until.State
	}
	e.mu.Unlock()

	switch {
	case h.Until.State == model.StateSettled:
		ended = e.settle(h)
	case h.Until.State == model.StateFact && h.Fact.Cached:
		ended = e.awaitCaches(h)
	case h.Until.State == model.StateFact:
		ended = e.await(time.Duration(h.For), func() bool { return e.isTrue(h.Fact) })
	case h.Until.State == model.StateReconciled && h.When == model.Before:
		e.settle(h)
		e.ReconcileAgain()
		ended = e.settle(h)
	case h.Until.State == model.StateReconciled:
		e.whenStuck(t, patienceOf(h), func(*wait) { e.ReconcileAgain() })
	}
	e.record(model.Event{Type: model.Released, Site: step, Hold: hold, Ended: ended})
}

// standIn makes a wait of ours the test's until the function that is returned is called.
func (e *Engine) standIn(w *wait) (done func()) {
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

// settle lets what is held go on in the plan's order. To release it all at once would bring about another order.
func (e *Engine) settle(h model.Hold) model.Ending {
	w := &wait{kind: settling}
	defer e.standIn(w)()
	w.stepped = w.began
	for ; time.Since(w.began) < time.Duration(h.For); time.Sleep(tick) {
		if e.settleFurther(w, h) {
			return model.Reached
		}
	}
	return model.HitLimit
}

func (e *Engine) settleFurther(w *wait, h model.Hold) (settled bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	now := time.Now()
	// A starved controller that polls has a passage parked for ever.
	if h.Until.State == model.StateSettled && e.activity.anyLoop((*reconcileLoop).polls) && now.Sub(latest(e.activity.changed, w.began)) > nearRequeue {
		return true
	}
	if len(e.parked) == 0 || !e.activity.isIdle(now) && now.Sub(w.stepped) < stall {
		// To sit out delayed work at every step would be slow. Before a second reconcile, it would look like a missed wake-up.
		delayed := h.Until.State == model.StateReconciled && e.activity.delayedSoon(now)
		return !delayed && e.isQuiet(now, patienceOf(h))
	}
	next := e.parked[0]
	for _, p := range e.parked {
		if p.goesBefore(next) {
			next = p
		}
	}
	w.stepped = now
	e.releaseWhere(func(p *parked) bool { return p == next }, whenYielding(e.trial.Plan[next.hold]))
	return false
}

// isQuiet reports whether nothing is held, and nothing has moved for that long. Where a controller
// never rests, it is enough that nothing has changed for longer.
func (e *Engine) isQuiet(now time.Time, calm time.Duration) bool {
	a := &e.activity
	if !e.heldUntil(now).Before(now) || !a.isIdle(now) {
		return false
	}
	unchanged := now.Sub(latest(a.changed, e.trial.lastHeld)) > calm+nearRequeue
	return unchanged || a.isDone(now, calm) && !a.retrying()
}

// await waits as an Eventually would, so starved actors get the steps that it needs and no more.
func (e *Engine) await(limit time.Duration, satisfied func() bool) model.Ending {
	w := &wait{kind: extendable, timeout: limit, unpolled: true}
	defer e.standIn(w)()
	for ; !satisfied(); time.Sleep(tick) {
		e.mu.Lock()
		// A write that is retried may succeed with nothing else moving.
		hopeless := time.Since(w.began) > stall && e.isQuiet(time.Now(), nearRequeue)
		e.mu.Unlock()
		if hopeless || time.Since(w.began) > limit {
			return model.HitLimit
		}
	}
	return model.Reached
}

// awaitCaches waits until a fact is true and no event of its resource is on its way to a cache.
func (e *Engine) awaitCaches(h model.Hold) model.Ending {
	lastBehind := time.Now()
	return e.await(time.Duration(h.For), func() bool {
		if !e.isTrue(h.Fact) || e.isDelivering(h.Fact.Resource) {
			lastBehind = time.Now()
		}
		return time.Since(lastBehind) > watchDelay
	})
}

// whenStuck calls act once for each wait of this step that goes on although all has been quiet for that long.
func (e *Engine) whenStuck(t *trial, calm time.Duration, act func(*wait)) {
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
			if w := e.stuckWait(calm); w != nil && w != last {
				last = w
				act(w)
			}
		}
	}()
}

func (e *Engine) stuckWait(calm time.Duration) *wait {
	e.mu.Lock()
	defer e.mu.Unlock()
	now := time.Now()
	if w := e.test.currentWait(now); w != nil && w.kind != staying && now.Sub(w.began) > calm && e.isQuiet(now, calm) && !e.activity.delayedSoon(now) {
		return w
	}
	return nil
}
