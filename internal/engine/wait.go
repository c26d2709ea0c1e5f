package engine

import (
	"slices"
	"time"

	"github.com/unflake/unflake/internal/engine/stacks"
	"github.com/unflake/unflake/internal/model"
)

const (
	// overtime is added to every timeout that can be extended, so that unflake's own load fails no spec.
	overtime = 2 * time.Second
	// starveUnknown is how long actors are starved during a wait with an unknown timeout. Few timeouts are shorter.
	starveUnknown = 2 * time.Second
	// starveExtendable is the minimum starving time during a wait whose timeout can be extended: a dozen polls.
	starveExtendable = 4 * time.Second
	// recheck is how often an assertion that runs in stretches asks whether to continue. See Engine.Eventually.
	recheck = 500 * time.Millisecond
)

type waitKind int

const (
	// extendable is an assertion whose timeout is extended by the time that holds take.
	extendable waitKind = iota
	// fixed is an assertion whose timeout is known and cannot be changed.
	fixed
	// consistently is a Consistently or a Never, which does not wait for anything.
	consistently
	// looping is a call that the test repeats.
	looping
	// draining is the test paused at a step while the held hits are released.
	draining
	// silent is the test blocked on something that the engine cannot see.
	silent
)

// wait is a period in which the test waits for a condition. Engine.mu guards it.
type wait struct {
	kind     waitKind
	id, line string
	began    time.Time
	// timeout and deadline are zero if they are absent or unknown.
	timeout  time.Duration
	deadline time.Time

	// polling is when the current poll began. It is zero between polls.
	polling time.Time
	// lastFailedPoll is the start time of the latest poll that is known to have failed.
	lastFailedPoll time.Time
	// released is when a hit was last released to unblock this wait.
	released time.Time
	// reads and writes say whether the polls make any API calls or cache reads, and whether any of those are writes.
	reads, writes bool
	// heardNews is set if the API server's latest response to a loop differed from the previous one.
	heardNews bool
	// background is set if the wait is not on the goroutine that runs the spec.
	background bool
	// unpolled is set if the engine cannot see the wait's polls.
	unpolled bool
	// poke triggers a poll at once. It is nil unless fast polling is allowed.
	poke chan struct{}
	// hurried is set if the wait may be poked, or aborted by the idle timeout.
	hurried, abortedAsIdle bool
}

// starveUntil returns when starving must stop for this wait. Using two fifths of the timeout leaves it more than half.
func (w *wait) starveUntil(h model.Hold) time.Time {
	length := w.timeout * 2 / 5
	switch {
	case w.kind == consistently:
		length = w.timeout / 2
	case w.kind == extendable:
		length = max(length, starveExtendable)
	case w.timeout == 0:
		length = starveUnknown
	}
	if !w.deadline.IsZero() {
		length = min(length, w.deadline.Sub(w.began)*2/5)
	}
	return w.began.Add(min(length, time.Duration(h.For)))
}

// needsMore reports whether the wait needs another release: the actors are idle, and a poll has failed since the last change.
func (w *wait) needsMore(a *activity, now time.Time, patience time.Duration) bool {
	ripe := latest(w.released, w.began.Add(patience))
	stalled := now.Sub(ripe) > stall
	if !a.isIdle(now) && !stalled || w.kind == extendable && a.requeueDue(now) {
		return false
	}
	if w.unpolled || !w.polling.IsZero() && now.Sub(latest(w.polling, w.released)) > stall {
		return true
	}
	news := latest(a.changed, w.began.Add(patience))
	switch {
	case !a.isIdle(now):
		news = ripe
	case !w.reads:
		// The wait polls something in memory, which any action of an actor may have changed.
		news = latest(news, a.moved)
	}
	if !w.lastFailedPoll.After(news) {
		w.pollSoon()
	}
	return w.lastFailedPoll.After(news)
}

func (w *wait) pollSoon() {
	if w.writes || !w.polling.IsZero() {
		return
	}
	select {
	case w.poke <- struct{}{}:
	default:
	}
}

// hurry triggers a poll after a change, and aborts the wait at the idle timeout. It reports whether any wait is hurried.
func (e *Engine) hurry(now time.Time) bool {
	w, a, t := e.test.currentWait(now), &e.activity, e.trial
	if w == nil || !w.hurried {
		return slices.ContainsFunc(e.test.waits, func(w *wait) bool { return w.hurried })
	}
	if a.isIdle(now) && w.lastFailedPoll.Before(a.moved) {
		w.pollSoon()
	}
	idle := min(a.idleFor(now), now.Sub(latest(w.began, e.heldUntil(now))))
	if t.IdleTimeout > 0 && idle > t.IdleTimeout && e.starting == 0 {
		w.abortedAsIdle = !a.mayActBefore(now, e.expiry(w, now))
	}
	return true
}

// expiry returns when an extendable wait fails. The wait gets its full timeout after the last release.
func (e *Engine) expiry(w *wait, now time.Time) time.Time {
	free := latest(w.began, e.heldUntil(now))
	end := free.Add(w.timeout + overtime)
	if e.activity.retrying() {
		// A controller that failed during the hold has backed off for about as long.
		end = end.Add(free.Sub(w.began))
	}
	return end
}

func (e *Engine) beginWait(w *wait) {
	stack := stacks.Inspect()
	e.mu.Lock()
	defer e.mu.Unlock()
	w.id, w.line = stack.Place(), stack.Line
	w.began = time.Now()
	w.polling = w.began
	// A wait on another goroutine is not the test's wait, since the spec may sleep and assert meanwhile.
	if w.background = !stack.OnSpecGoroutine; !w.background {
		e.testActs(w.began)
		e.test.waits = append(e.test.waits, w)
	}
	if w.kind != consistently {
		e.recordWaiting(w)
	} else {
		e.recordLocked(model.Event{Type: model.ConsistentlyBegan, Point: model.Point{Actor: model.ActorTest}, Line: w.line, Took: w.timeout}, w.began)
	}
	if w.hurried {
		e.pace()
	}
}

func (e *Engine) endWait(w *wait, passed bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	now := time.Now()
	e.test.waits = slices.DeleteFunc(e.test.waits, func(other *wait) bool { return other == w })
	if !w.background {
		e.testActs(now)
	}
	if w.kind != consistently {
		e.recordWait(w, e.ending(w, passed, now), now)
	}
}

func (e *Engine) ending(w *wait, passed bool, now time.Time) model.Ending {
	late := w.timeout > 0 && now.Sub(w.began) >= w.timeout
	// Gomega lets a poll finish if it began before the timeout.
	polledLate := late && w.polling.Sub(w.began) >= w.timeout
	starved := e.heldUntil(now).After(w.began) && !e.trial.Plan.HasTimed()
	pastDeadline := !w.deadline.IsZero() && !now.Before(w.deadline)
	switch {
	case passed && polledLate && w.kind == extendable && !starved:
		return model.Overtime
	case passed:
		return model.Satisfied
	case w.abortedAsIdle:
		return model.IdleTimedOut
	case pastDeadline, w.kind == fixed:
		return model.TimedOut
	case late:
		return model.Expired
	case w.timeout == 0:
		return model.Left
	}
	// The assertion was told to stop before its timeout, so it got a definite result.
	return model.Satisfied
}

func (e *Engine) recordWaiting(w *wait) {
	e.recordLocked(model.Event{Type: model.Waiting, Point: model.Point{Actor: model.ActorTest}, Text: w.id, Line: w.line, Took: w.timeout}, w.began)
}

func (e *Engine) recordWait(w *wait, ended model.Ending, end time.Time) {
	e.recordLocked(model.Event{Type: model.Waited, Point: model.Point{Actor: model.ActorTest}, Text: w.id, Line: w.line, Took: end.Sub(w.began), Ended: ended}, end)
}

// Eventually tracks an assertion that polls. timeout is 0 if only a context ends the assertion. If regular is set, it
// may be polled more often than it asks.
//
// The caller runs the assertion repeatedly, each time for the duration that stretch returns, until that is 0. After a
// failed poll, it waits on the channel that pause returns for its timer.
func (e *Engine) Eventually(timeout time.Duration, deadline time.Time, regular bool) (stretch func() time.Duration, pause func(<-chan time.Time) <-chan time.Time, done func(passed bool)) {
	w, ended := &wait{kind: extendable, timeout: timeout, deadline: deadline}, make(chan struct{})
	e.mu.Lock()
	if regular && e.trial.FastPolling {
		w.poke = make(chan struct{})
	}
	patience := e.trial.IdleTimeout
	w.hurried = w.poke != nil || regular && patience > 0
	e.mu.Unlock()
	e.beginWait(w)

	stretch = func() time.Duration {
		e.mu.Lock()
		defer e.mu.Unlock()
		now := time.Now()
		w.polling = now
		left := e.expiry(w, now).Sub(now)
		switch {
		case w.abortedAsIdle || left <= 0:
			return 0
		case w.poke != nil && !w.writes:
			return min(left, recheck)
		case w.hurried && patience > 0:
			return min(left, patience)
		}
		return left
	}
	pause = func(timer <-chan time.Time) <-chan time.Time {
		e.polled(w)
		next := make(chan time.Time)
		go func() {
			select {
			case <-timer:
			case <-w.poke:
			case <-ended:
			}
			e.polling(w)
			close(next)
		}()
		return next
	}
	return stretch, pause, func(passed bool) {
		close(ended)
		e.endWait(w, passed)
	}
}

// Poll tracks an assertion whose timeout cannot be extended. The caller calls poll before each poll, and calls the
// function that poll returns if the poll fails.
func (e *Engine) Poll(timeout time.Duration) (poll func() (lastFailedPoll func()), done func(passed bool)) {
	w := &wait{kind: fixed, timeout: timeout}
	e.beginWait(w)
	poll = func() func() {
		e.polling(w)
		return func() { e.polled(w) }
	}
	return poll, func(passed bool) { e.endWait(w, passed) }
}

// Consistently tracks an assertion that a condition stays true for the given length of time.
func (e *Engine) Consistently(length time.Duration) (done func()) {
	w := &wait{kind: consistently, timeout: length}
	e.beginWait(w)
	return func() { e.endWait(w, true) }
}

// Wait tracks a wait of the harness package, which keeps its own timer.
func (e *Engine) Wait(timeout time.Duration) (done func(passed bool)) {
	w := &wait{kind: fixed, timeout: timeout, unpolled: true}
	e.beginWait(w)
	return func(passed bool) { e.endWait(w, passed) }
}

func (e *Engine) polling(w *wait) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if w.polling.IsZero() {
		w.polling = time.Now()
	}
}

func (e *Engine) polled(w *wait) {
	e.mu.Lock()
	defer e.mu.Unlock()
	w.lastFailedPoll = latest(w.lastFailedPoll, w.polling)
	w.polling = time.Time{}
}
