package engine

import (
	"cmp"
	"net/http"
	"time"

	"github.com/unflake/unflake/internal/engine/stacks"
	"github.com/unflake/unflake/internal/model"
)

// testState is what the test is doing. Engine.mu guards it.
type testState struct {
	// waits lists the assertions in progress, the innermost last.
	waits []*wait
	// own is a hand-written wait in the spec: a polling loop, or a silent wait.
	own *wait
	// lastCall is the test's latest call, and interval is the time between that call's polls.
	lastCall *testHit
	interval time.Duration
	// acted is when the test was last seen to do anything.
	acted time.Time
	// held counts the test's calls that are being held.
	held    int
	silence silence
}

// currentWait returns the wait or Consistently that the test is in, or nil.
func (t *testState) currentWait(now time.Time) *wait {
	if n := len(t.waits); n > 0 {
		return t.waits[n-1]
	}
	if t.own != nil && t.loopIsOver(now) {
		return nil
	}
	return t.own
}

// loopIsOver reports whether a polling loop has missed its next poll, allowing for back-off.
func (t *testState) loopIsOver(now time.Time) bool {
	return t.own.kind == looping && t.own.polling.IsZero() && now.Sub(t.acted) > 3*t.interval+stacks.MinSilence
}

// testActs notes that the test has gone on to something new.
func (e *Engine) testActs(now time.Time) {
	e.leaveOwnWait(now)
	e.test.acted = now
}

// leaveOwnWait ends and records the spec's hand-written wait, if there is one.
func (e *Engine) leaveOwnWait(now time.Time) {
	w := e.test.own
	if w == nil {
		return
	}
	if e.test.loopIsOver(now) {
		now = e.test.acted
	}
	e.test.own = nil
	// A loop counts as satisfied if it ended on a changed response and nothing was held while it ran.
	if w.heardNews && e.trial.lastHeld.Before(w.began) {
		e.recordWait(w, model.Satisfied, now)
	} else {
		e.recordWait(w, model.Left, now)
	}
}

// testCalls notes a call by the test. A repeated read, or a retry of a refused write, counts as a polling loop.
func (e *Engine) testCalls(c *call, now time.Time) {
	t, p := &e.test, c.hit
	if !c.stack.OnSpecGoroutine && len(t.waits) == 0 {
		return // a fake kubelet may poll while the spec sleeps
	}
	defer func() { t.lastCall, p.sent = p, now }()
	if n := len(t.waits); n > 0 {
		w := t.waits[n-1]
		c.stack.Line = cmp.Or(c.stack.Line, w.line)
		w.reads = true
		w.writes = w.writes || c.point.IsWrite()
		t.acted = now
		return
	}
	if !c.repeat || c.point.IsWrite() && p.code < http.StatusBadRequest {
		e.testActs(now)
		return
	}
	if t.own == nil || t.own.kind != looping || t.loopIsOver(now) {
		e.leaveOwnWait(now)
		t.own = &wait{kind: looping, id: c.stack.Place(), line: c.stack.Line, began: p.sent, deadline: c.deadline, reads: true}
		t.interval = 0
		e.recordWaiting(t.own)
	}
	c.onlyCall = t.lastCall == p
	t.own.lastFailedPoll = latest(t.own.lastFailedPoll, p.sent)
	t.own.polling = now
	t.interval = max(t.interval, now.Sub(p.sent))
	t.acted = now
}

// testHears notes the response to a call by the test.
func (e *Engine) testHears(c *call, changed bool, code int, now time.Time) {
	t := &e.test
	if !c.stack.OnSpecGoroutine {
		return
	}
	t.acted = now
	if t.own == nil || t.own.kind != looping {
		return
	}
	// An unchanged response fails this poll as it failed the previous one. The engine cannot tell if a list is unchanged.
	if c.onlyCall && !changed && c.object.Name != "" {
		t.own.lastFailedPoll = latest(t.own.lastFailedPoll, t.own.polling)
	}
	t.own.polling = time.Time{}
	t.own.heardNews = changed && code != 0
}
