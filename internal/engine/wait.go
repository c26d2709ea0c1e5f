package engine

import (
	"slices"
	"time"

	"github.com/unflake/unflake/internal/engine/stacks"
	"github.com/unflake/unflake/internal/model"
)

const (
	// overtime is added to every timeout that can be extended, so that our own load fails no spec.
	overtime = 2 * time.Second
	// starveUnknown is how long a wait is starved whose timeout we cannot see. Few are shorter.
	starveUnknown = 2 * time.Second
	// starveExtendable is the least that a wait is starved if it gets the time back: a dozen polls.
	starveExtendable = 4 * time.Second
	// recheck is how often an assertion that runs in stretches asks whether to go on.
	recheck = 500 * time.Millisecond
)

type waitKind int

const (
	// extendable is an assertion that gets back the time that holds take from it.
	extendable waitKind = iota
	// fixed is an assertion whose timeout we know and cannot change.
	fixed
	// consistently is a Consistently or a Never, which does not wait for anything.
	consistently
	// looping is a call that the test repeats.
	looping
	// draining is the test standing at a step while what is held goes on.
	draining
	// silent is the test blocked on something that we cannot see.
	silent
)

// wait is the test wanting something. Engine.mu guards it.
type wait struct {
	kind     waitKind
	id, line string
	began    time.Time
	// timeout is 0, and deadline zero, if there is none that we know.
	timeout  time.Duration
	deadline time.Time

	// polling is when the current poll began, and zero between two.
	polling time.Time
	// lastFailedPoll is when the latest poll began that is known not to have satisfied the wait.
	lastFailedPoll time.Time
	// released is when a passage last went on for this wait's sake.
	released time.Time
	// reads and writes say what its polls do.
	reads, writes bool
	// heardNews is set if the API server's latest answer to a loop was not the same as before.
	heardNews bool
	// background is set if it is not on the goroutine that runs the spec.
	background bool
	// unpolled is set if its polls cannot be seen.
	unpolled bool
	// poke makes it poll at once. It is nil unless that is allowed.
	poke chan struct{}
	// hurried is set if it may be poked, or given up.
	hurried, abortedAsIdle bool
}

// starveUntil is when the wait must be left in peace. Two fifths leave more than half of its time.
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

// needsMore reports whether all is quiet and the test has seen that this is not enough.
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
		// It polls something in memory, which any step may have changed.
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

// hurry makes a wait poll once things have changed, and gives up one that is hopeless. It reports
// whether there is a wait to hurry.
func (e *Engine) hurry(now time.Time) bool {
	w, a, t := e.test.currentWait(now), &e.activity, e.trial
	if w == nil || !w.hurried {
		return slices.ContainsFunc(e.test.waits, func(w *wait) bool { return w.hurried })
	}
	if a.isIdle(now) && w.lastFailedPoll.Before(a.moved) {
		w.pollSoon()
	}
	idle := latest(latest(w.began, a.moved), e.heldUntil(now))
	if t.IdleTimeout > 0 && now.Sub(idle) > t.IdleTimeout && a.moving <= 0 && e.starting == 0 {
		w.abortedAsIdle = !a.retrying() && !a.timerBetween(now, e.expiry(w, now))
	}
	return true
}

// expiry is when an extendable wait fails. It has its whole timeout after the last release.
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
	// The spec may sleep and assert while a goroutine of its own polls.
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
	// Gomega lets a poll finish that has begun in time.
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
	// It was told to stop, which is an answer too.
	return model.Satisfied
}

func (e *Engine) recordWaiting(w *wait) {
	e.recordLocked(model.Event{Type: model.Waiting, Point: model.Point{Actor: model.ActorTest}, Text: w.id, Line: w.line, Took: w.timeout}, w.began)
}

func (e *Engine) recordWait(w *wait, ended model.Ending, end time.Time) {
	e.recordLocked(model.Event{Type: model.Waited, Point: model.Point{Actor: model.ActorTest}, Text: w.id, Line: w.line, Took: end.Sub(w.began), Ended: ended}, end)
}

// Eventually follows an assertion that polls. Its timeout is 0 if only its context ends it.
// If it is regular, it may be polled more often than it asks.
//
// The assertion runs in stretches, each as long as stretch says, until that is 0. After a poll
// that did not satisfy it, it passes its timer through pause.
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

// Poll follows an assertion whose timeout cannot be extended. It calls poll before each of its
// polls, and what that returns after one that did not satisfy it.
func (e *Engine) Poll(timeout time.Duration) (poll func() (lastFailedPoll func()), done func(passed bool)) {
	w := &wait{kind: fixed, timeout: timeout}
	e.beginWait(w)
	poll = func() func() {
		e.polling(w)
		return func() { e.polled(w) }
	}
	return poll, func(passed bool) { e.endWait(w, passed) }
}

// Consistently follows an assertion that something stays as it is for that long.
func (e *Engine) Consistently(length time.Duration) (done func()) {
	w := &wait{kind: consistently, timeout: length}
	e.beginWait(w)
	return func() { e.endWait(w, true) }
}

// Wait follows a wait of the harness, which keeps its own timer.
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
