package engine

import "time"

const (
	// watchDelay is how long a write takes to come back as a watch event, on a loaded machine.
	watchDelay = 40 * time.Millisecond
	// handOver is how long one goroutine takes to wake the next, as from a handler to a reconcile.
	handOver = 8 * time.Millisecond
	// startUp is from a controller's start to its first reconcile: two polls of 100 ms for its caches.
	startUp = 250 * time.Millisecond
)

// moving counts an actor as moving until done is called.
func (e *Engine) moving() (done func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.activity.moving++
	return func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.activity.stopMoving()
	}
}

// testWriting is moving for a write of the test. One that is refused sets nothing off, so a poll that repeats it can be given up.
func (e *Engine) testWriting(c *call) (done func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.activity.moving++
	return func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.activity.moving--
		if !c.futile {
			e.activity.moved = time.Now()
		}
	}
}

func (a *activity) stopMoving() {
	a.moving--
	a.moved = time.Now()
}

// still reports whether no free actor has anything to do right now.
func (a *activity) still(now time.Time) bool {
	return a.moving <= 0 && now.Sub(a.changed) >= watchDelay && now.Sub(a.moved) >= handOver && now.Sub(a.started) >= startUp
}

// restedSince reports whether nothing has moved since then, and no requeue is due soon. A controller that polls
// moves for ever, so it is also enough that nothing has changed or been released for a while longer.
func (a *activity) restedSince(then time.Time) bool {
	onlyPolls := latest(latest(a.changed, a.released), a.started).Before(then.Add(-stall))
	return a.moving <= 0 && (a.moved.Before(then) || onlyPolls && a.anyLoop((*reconcileLoop).polls)) && !a.requeueDue(time.Now())
}

func (l *reconcileLoop) polls() bool { return l.idle > idleRequeues && time.Since(l.last) < stall }

func (a *activity) requeueDue(now time.Time) bool {
	return a.anyLoop(func(l *reconcileLoop) bool { return now.Before(l.due.Add(handOver)) })
}

func (a *activity) retrying() bool {
	return a.anyLoop(func(l *reconcileLoop) bool { return l.retrying })
}

func (a *activity) timerBetween(from, to time.Time) bool {
	return a.delayedBefore(to) || a.anyLoop(func(l *reconcileLoop) bool { return l.timer.After(from) && l.timer.Before(to) })
}

// delayedSoon reports whether a handler has queued a reconcile that counts as work left.
func (a *activity) delayedSoon(now time.Time) bool { return a.delayedBefore(now.Add(nearRequeue)) }

func (a *activity) delayedBefore(then time.Time) bool {
	// One that is long overdue is of a controller that has stopped.
	return a.anyLoop(func(l *reconcileLoop) bool { return time.Since(l.delayed) < stall && l.delayed.Before(then) })
}

func (a *activity) anyLoop(is func(*reconcileLoop) bool) bool {
	for key, loop := range a.loops {
		if is(loop) && !key.manager.stopped() {
			return true
		}
	}
	return false
}
