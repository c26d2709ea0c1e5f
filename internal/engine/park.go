package engine

import (
	"context"
	"slices"
	"time"

	"github.com/unflake/unflake/internal/model"
)

const (
	// tick is how often parked hits are checked. It is well below any idle time that matters.
	tick = 3 * time.Millisecond
	// stall is how long an actor that is never idle, or a poll that never returns, can delay the release of the others.
	stall = 400 * time.Millisecond
)

// parked is a hit whose hold ends on an event, not after a fixed time.
type parked struct {
	hold     int
	hit      model.Point
	since    time.Time
	released chan struct{}
}

// park carries out a hold that ends on an event.
func (e *Engine) park(ctx context.Context, t *trial, hold int, hit model.Point, object model.Object) {
	p := &parked{hold: hold, hit: hit, since: time.Now(), released: make(chan struct{})}
	e.mu.Lock()
	if e.trial != t || t.spent[hold] {
		e.mu.Unlock()
		return
	}
	e.recordLocked(model.Event{Type: model.Held, Point: hit, Object: object, Hold: hold}, p.since)
	t.fired[hold] = true
	e.parked = append(e.parked, p)
	resume := e.suspend(ctx, hit)
	e.releaseDue(p.since)
	e.pace()
	e.mu.Unlock()
	defer resume()

	select {
	case <-p.released:
	case <-ctx.Done():
		e.mu.Lock()
		defer e.mu.Unlock()
		e.releaseWhere(func(other *parked) bool { return other == p }, model.GaveWay)
	}
}

// noteHit activates the holds whose From matches the hit, and marks as reached those whose Until does.
func (e *Engine) noteHit(hit model.Point) {
	if hit.Actor != model.ActorTest {
		e.activity.moved = time.Now()
	}
	for i, h := range e.trial.Plan {
		if h.From.Matches(hit) {
			e.trial.begun[i] = true
		}
		awaited := h.Until.Hit
		if awaited.When == model.After {
			awaited.When = ""
		}
		if e.trial.begun[i] && awaited != (model.Point{}) && awaited.When == hit.When && awaited.Matches(hit) {
			e.trial.reached[i] = true
		}
	}
}

// pace starts the goroutine that releases holds. It runs while something is held or a wait may be polled early or aborted.
func (e *Engine) pace() {
	if e.pacing {
		return
	}
	e.pacing = true
	go func() {
		for more := true; more; {
			time.Sleep(tick)
			e.noticeSilence()
			e.mu.Lock()
			now := time.Now()
			e.releaseDue(now)
			e.releaseStarved(now)
			hurrying := e.hurry(now)
			more = hurrying || len(e.parked) > 0 || now.Before(e.trial.lastHeld)
			e.pacing = more
			e.mu.Unlock()
		}
	}()
}

// releaseDue releases the hits whose holds are over. Unlike releaseStarved, it does not go one at a time.
func (e *Engine) releaseDue(now time.Time) {
	t := e.trial
	for _, p := range slices.Clone(e.parked) {
		if ended := e.due(p, now); ended != "" {
			t.spent[p.hold] = t.spent[p.hold] || ended == model.HitLimit
			e.releaseWhere(func(other *parked) bool { return other == p }, ended)
		}
	}
}

// due returns why a hit may be released now, or "" if it may not.
func (e *Engine) due(p *parked, now time.Time) model.Ending {
	h, w := e.trial.Plan[p.hold], e.test.currentWait(now)
	switch {
	case e.trial.reached[p.hold]:
		return model.Reached
	case now.Sub(p.since) > time.Duration(h.For):
		return model.HitLimit
	case w != nil && w.kind == consistently && h.Until.State == model.StateNeeded:
		return ""
	case w != nil && w.kind != draining && now.After(w.starveUntil(h)):
		return whenYielding(h)
	case h.Until.State == model.StateQuiet && e.activity.isDone(now, patienceOf(h)):
		return model.Reached
	case p.hit.Actor == model.ActorTest && now.Sub(p.since) > patienceOf(h) && e.activity.isDone(now, patienceOf(h)):
		return whenYielding(h)
	}
	return ""
}

// releaseStarved releases one hit if the test's wait cannot be satisfied otherwise.
func (e *Engine) releaseStarved(now time.Time) {
	w := e.test.currentWait(now)
	if w == nil || w.kind == consistently || w.kind == draining || e.test.held > 0 {
		return
	}
	var next *parked
	for _, p := range e.parked {
		h := e.trial.Plan[p.hold]
		if h.Until.State != model.StateQuiet && now.Sub(w.began) >= patienceOf(h) && (next == nil || p.goesBefore(next)) {
			next = p
		}
	}
	if next == nil || !w.needsMore(&e.activity, now, patienceOf(e.trial.Plan[next.hold])) {
		return
	}
	w.released = now
	e.releaseWhere(func(p *parked) bool { return p == next }, whenYielding(e.trial.Plan[next.hold]))
}

// goesBefore orders releases by the plan's order. Within a hold, a controller's events go before its reconciles, which
// the test may then not need. Starving a watch explores the opposite order.
func (p *parked) goesBefore(earlier *parked) bool {
	if p.hold != earlier.hold {
		return p.hold < earlier.hold
	}
	return p.hit.Kind == model.KindHandler && earlier.hit.Kind != model.KindHandler
}

func (e *Engine) releaseWhere(chosen func(*parked) bool, ended model.Ending) {
	now := time.Now()
	e.parked = slices.DeleteFunc(e.parked, func(p *parked) bool {
		if !chosen(p) {
			return false
		}
		if now.Sub(p.since) > tick && now.After(e.trial.lastHeld) {
			e.trial.lastHeld = now
		}
		if p.hit.Actor != model.ActorTest {
			e.activity.moved = now
		}
		e.recordLocked(model.Event{Type: model.Released, Point: p.hit, Hold: p.hold, Ended: ended}, now)
		close(p.released)
		return true
	})
}

// heldUntil is the latest moment at which anything was or is known to be held.
func (e *Engine) heldUntil(now time.Time) time.Time {
	if len(e.parked) > 0 {
		return latest(now, e.trial.lastHeld)
	}
	return e.trial.lastHeld
}

func patienceOf(h model.Hold) time.Duration {
	if h.Patience == 0 {
		return model.DefaultPatience
	}
	return time.Duration(h.Patience)
}

// whenYielding returns the ending of a hold that is released to unblock the test.
func whenYielding(h model.Hold) model.Ending {
	if h.Until.State == model.StateWaiting || h.Until.State == model.StateNeeded {
		return model.Reached
	}
	return model.GaveWay
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
