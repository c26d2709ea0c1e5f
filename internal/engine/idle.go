package engine

import "time"

const (
	// watchDelay is how long a write takes to come back as a watch event, on a loaded machine.
	watchDelay = 40 * time.Millisecond
	// handOver is how long one goroutine takes to wake the next, as from a handler to a reconcile.
	handOver = 8 * time.Millisecond
	// startUp is the time from a controller's start to its first reconcile: two 100 ms polls for its caches to sync.
	startUp = 250 * time.Millisecond
)

// moving counts an actor as running until done is called.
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

// testWriting is like moving, for a write by the test. A refused write triggers nothing, so it does not reset the idle
// time, and a poll that repeats it can be aborted.
func (e *Engine) testWriting(c *call) (done func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.activity.moving++
	return func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.activity.moving--
		if !c.noOp {
			e.activity.moved = time.Now()
		}
	}
}

func (a *activity) stopMoving() {
	a.moving--
	a.moved = time.Now()
}

// idleFor defines idleness: how long all actors that are not held have had nothing to do. It is 0 while one runs, and
// while a write's watch event or a controller's first reconcile may be imminent. Some actors never stop, so it is
// enough that nothing has changed for a while, which is short for a controller that is known to poll.
func (a *activity) idleFor(now time.Time) time.Duration {
	if a.moving > 0 || now.Sub(a.changed) < watchDelay || now.Sub(a.moved) < handOver || now.Sub(a.started) < startUp {
		return 0
	}
	grace := nearRequeue
	if a.anyLoop((*reconcileLoop).polls) {
		grace = stall
	}
	return max(now.Sub(a.moved), now.Sub(a.lastNews())-grace)
}

// lastNews is when an actor last had a reason to do something new.
func (a *activity) lastNews() time.Time { return latest(latest(a.changed, a.released), a.started) }

func (a *activity) isIdle(now time.Time) bool { return a.idleFor(now) > 0 }

// isDone reports whether the actors have been idle for longer than idle, and no requeue is due soon.
func (a *activity) isDone(now time.Time, idle time.Duration) bool {
	return a.idleFor(now) > idle && !a.requeueDue(now)
}

// polls reports whether the controller keeps requeueing the object on a timer without writing anything.
func (l *reconcileLoop) polls() bool { return l.idle > idleRequeues && time.Since(l.last) < stall }

func (a *activity) requeueDue(now time.Time) bool {
	return a.anyLoop(func(l *reconcileLoop) bool { return now.Before(l.due.Add(handOver)) })
}

func (a *activity) retrying() bool {
	return a.anyLoop(func(l *reconcileLoop) bool { return l.retrying })
}

// mayActBefore reports whether a reconcile is due between now and then that could change something. One that only
// repeats an error or a poll cannot, once it has seen the latest change.
func (a *activity) mayActBefore(now, then time.Time) bool {
	return a.delayedBefore(then) || a.anyLoop(func(l *reconcileLoop) bool {
		due := l.retrying || l.timer.After(now) && l.timer.Before(then)
		repeats := (l.retrying || l.idle > idleRequeues) && l.last.Sub(a.lastNews()) > stall
		return due && !repeats
	})
}

// delayedSoon reports whether a handler has queued a reconcile that counts as pending work.
func (a *activity) delayedSoon(now time.Time) bool { return a.delayedBefore(now.Add(nearRequeue)) }

func (a *activity) delayedBefore(then time.Time) bool {
	// A reconcile that is long overdue belongs to a controller that has stopped.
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
