package engine

import (
	"context"
	"time"
)

const (
	// pollingCutoff is how long holds keep firing while the test polls with a
	// timeout that we cannot see.
	pollingCutoff = time.Second
	// maxHeld keeps holds that fire again and again from adding up to a hang.
	maxHeld = 20 * time.Second
)

// hold makes the passage wait as the plan says. The wait counts from arrived, so
// that delays in a stream do not add up.
func (e *Engine) hold(ctx context.Context, passage Site, object Object, arrived time.Time) {
	release, over := e.fire(passage, object, arrived)
	if over == nil {
		return
	}
	defer e.working("a hold at " + passage.String())()
	timer := time.NewTimer(time.Until(release))
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	case <-over:
	}
}

// fire records the holds that match. Its channel is nil if none does.
func (e *Engine) fire(passage Site, object Object, arrived time.Time) (release time.Time, over <-chan struct{}) {
	e.mu.Lock()
	defer e.mu.Unlock()
	t := e.trial
	if t.spare || !t.armed && passage.Kind != KindStart {
		return release, nil
	}
	for i, h := range t.plan {
		until := arrived.Add(time.Duration(h.For))
		if h.Fault != "" || !h.Matches(passage) || t.fired[i] && t.cutOff(until) {
			continue
		}
		e.noteFiring(i, passage, object, arrived, until)
		if until.After(release) {
			release, over = until, t.over
		}
	}
	return release, over
}

func (e *Engine) noteFiring(i int, passage Site, object Object, from, until time.Time) {
	t := e.trial
	t.fired[i] = true
	if until.After(t.lastRelease) {
		t.held += min(until.Sub(from), until.Sub(t.lastRelease))
		t.lastRelease = until
	}
	e.recordLocked(Event{Type: Held, Site: passage, Object: object, Hold: i, Took: until.Sub(from), Text: string(t.plan[i].Fault)}, from)
}

// cutOff reports whether a repeated hold that lasts until release would eat into
// the second half of what the spec is waiting for.
func (t *trial) cutOff(release time.Time) bool {
	for _, w := range t.waits {
		if w.timeout > 0 && release.After(w.began.Add(w.timeout*9/20)) {
			return true
		}
	}
	return t.held > maxHeld || len(t.waits) == 0 && !t.pollingSince.IsZero() && time.Since(t.pollingSince) > pollingCutoff
}
