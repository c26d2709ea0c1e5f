package engine

import (
	"runtime"
	"time"

	"github.com/unflake/unflake/internal/engine/stacks"
)

// A test that makes no calls is silent. It may be sleeping, which is not a wait, or blocked until an actor makes
// progress. Its goroutine's stack shows which.

// maxStacks is enough bytes for the stacks of a few thousand goroutines.
const maxStacks = 8 << 20

// silence records where the silent test's goroutine was last seen, and since when.
type silence struct {
	looked, since time.Time
	where         string
	stacks        []byte
}

// noticeSilence begins or ends a silent wait. Only the pacing goroutine calls it.
func (e *Engine) noticeSilence() {
	t, s, now := &e.test, &e.test.silence, time.Now()
	e.mu.Lock()
	acted, w, afterRead := t.acted, t.currentWait(now), t.lastCall != nil && !t.lastCall.point.IsWrite()
	silentNow := t.held == 0 && len(t.waits) == 0 && (w == nil || w.kind == silent) && !e.heldUntil(now).Before(now)
	e.mu.Unlock()
	if !silentNow || now.Sub(latest(acted, s.looked)) < stacks.MinSilence {
		return
	}
	if s.stacks == nil {
		s.stacks = make([]byte, maxStacks)
	}
	where, waitsAfter := stacks.FindTest(string(s.stacks[:runtime.Stack(s.stacks, true)]), afterRead)
	s.looked = time.Now()
	if where != s.where || s.since.Before(acted) {
		s.where, s.since = where, now
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	if !t.acted.Equal(acted) || t.own != nil && t.own.id == where {
		return
	}
	e.leaveOwnWait(now)
	if where != "" && now.Sub(s.since) >= waitsAfter {
		t.own = &wait{kind: silent, id: where, line: where, began: s.since.Add(-stacks.MinSilence), unpolled: true}
		e.recordWaiting(t.own)
	}
}
