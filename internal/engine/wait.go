package engine

import (
	"slices"
	"time"
)

// minOvertime is the least that a spec gets to recover after a release.
const minOvertime = 2 * time.Second

// specWait is an Eventually or, without a timeout, a Consistently.
type specWait struct {
	began   time.Time
	timeout time.Duration
}

// Wait follows one asynchronous assertion. The timeout is 0 for one that cannot
// run out. If expired is not nil the assertion must use it in place of its own
// timer: after a hold it runs into overtime, which tells a spec that was only
// slowed down from one that will never get there, and lets the former clean up.
func (e *Engine) Wait(timeout time.Duration) (expired <-chan time.Time, done func(passed bool)) {
	w := &specWait{began: time.Now(), timeout: timeout}
	ev := Event{Type: Waiting, Site: Site{Actor: ActorTest}, Took: timeout, Line: inspectStack().line}
	e.mu.Lock()
	t := e.trial
	t.waits = append(t.waits, w)
	if timeout > 0 {
		e.recordLocked(ev, w.began)
	}
	e.mu.Unlock()

	ended, late := make(chan struct{}), make(chan struct{})
	if timeout > 0 && len(t.plan) > 0 {
		alarm := make(chan time.Time, 1)
		expired = alarm
		go e.expire(t, w, alarm, late, ended)
	}
	return expired, func(passed bool) {
		close(ended)
		e.mu.Lock()
		defer e.mu.Unlock()
		t.waits = slices.DeleteFunc(t.waits, func(o *specWait) bool { return o == w })
		t.pollingSince = time.Time{}
		switch {
		case !passed && timeout > 0 && time.Since(w.began) >= timeout:
			ev.Type = TimedOut
		case passed && isClosed(late):
			ev.Type = Overtime
		default:
			return
		}
		e.recordLocked(ev, w.began.Add(timeout))
	}
}

func (e *Engine) expire(t *trial, w *specWait, alarm chan<- time.Time, late, ended chan struct{}) {
	deadline := w.began.Add(w.timeout)
	for time.Now().Before(deadline) {
		timer := time.NewTimer(time.Until(deadline))
		select {
		case <-ended:
			timer.Stop()
			return
		case <-timer.C:
		}
		e.mu.Lock()
		deadline = t.lastRelease.Add(max(w.timeout/2, minOvertime))
		e.mu.Unlock()
		if time.Now().Before(deadline) && !isClosed(late) {
			close(late)
		}
	}
	alarm <- time.Now()
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
