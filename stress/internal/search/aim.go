package search

import (
	"slices"
	"strings"
	"time"

	"github.com/unflake/unflake/internal/engine"
)

const (
	// nearby is how close two touches of an object must be to be worth swapping.
	nearby = time.Second
	// maxTimer is the longest timed requeue that a slow test might run into.
	maxTimer = 10 * time.Second
)

// aim is what the traces say of a site's chances.
type aim struct {
	// weight is how likely it is to matter.
	weight float64
	// likely is set if it deserves a long hold before other sites have had a short one.
	likely bool
	// exposed is set for a write that the test does not wait for, before it writes that object itself.
	exposed bool
	// timer is how long after it a controller's timer runs out.
	timer time.Duration
}

// join takes in another passage. A hold after a call only delays what its caller does next.
func (a *aim) join(b aim, side engine.When) {
	if side == engine.After {
		b = aim{weight: b.weight / 2}
	}
	*a = aim{max(a.weight, b.weight), a.likely || b.likely, a.exposed || b.exposed, max(a.timer, b.timer)}
}

// course is what a trace tells the search.
type course struct {
	passages, requeues []engine.Event
	// polls are the test's reads that it had to repeat. Took spans them, from the first to the last.
	polls []engine.Event
	held  bool
	// pause is the longest that the test went without a call, before its teardown.
	pause time.Duration
	// teardown is when the last spec began to clean up, or 0 if that is not known.
	teardown time.Duration
}

func courseOf(trace engine.Trace) (c course) {
	var lastCall time.Duration
	var lastNew engine.Event
	for _, e := range trace {
		if e.Type == engine.Held && e.Text == string(engine.FaultRestart) {
			c.held = true
			break // the sites from here on are there only with this fault
		}
		if e.Actor == engine.ActorTest && c.teardown == 0 {
			if lastCall > 0 {
				c.pause = max(c.pause, e.At-lastCall)
			}
			lastCall = e.At
		}
		switch {
		case e.Type == engine.Held:
			c.held = true
		case e.Type == engine.Passed && !e.Repeat:
			if c.passages = append(c.passages, e); e.Kind == engine.KindTest {
				lastNew = e
			}
		case e.Type == engine.Passed && e.Site == lastNew.Site && !e.IsWrite():
			e.Took = e.At - lastNew.Sent()
			c.polls = append(c.polls, e)
		case e.Type == engine.Requeued && e.Took <= maxTimer:
			c.requeues = append(c.requeues, e)
		case e.Type == engine.Stepped && e.Text == "[It]":
			c.teardown = 0
		case e.Type == engine.Stepped && c.teardown == 0 && cleansUp(e.Text):
			c.teardown = e.At
		}
	}
	return c
}

func cleansUp(step string) bool {
	return slices.ContainsFunc([]string{"[After", "[JustAfter", "[DeferCleanup"}, func(node string) bool { return strings.HasPrefix(step, node) })
}

func (c course) inTeardown(e engine.Event) bool { return c.teardown > 0 && e.At >= c.teardown }

// aimAt favours a passage that comes shortly before the test, or another actor, writes to
// the same object or kind: holding it swaps the two. A teardown deletes everything, so
// it says little.
func (c course) aimAt(i int, window time.Duration) aim {
	e := c.passages[i]
	a := aim{weight: 1}
	switch {
	case e.Kind == engine.KindStart, e.Kind == engine.KindWatch:
		a.weight = 4
	case e.IsWrite():
		a.weight = 3
	case e.Kind == engine.KindHandler && e.Verb != "delete":
		a.weight = 2
	}
	if c.inTeardown(e) {
		return aim{weight: a.weight / 2}
	}
	if a.timer = c.timerAfter(e); a.timer > 0 {
		a.weight = 12
	}
	// A watch stands for all its handlers, and for every stale read.
	a.likely = e.Kind == engine.KindWatch || a.timer > 0

	bonus := 1.0
	free := e.IsWrite() && e.Kind != engine.KindTest && !c.awaited(e)
	for _, next := range c.passages[i+1:] {
		if next.At-e.At > window {
			break
		}
		if next.Sent() < e.At || next.Actor == e.Actor || !next.IsWrite() || next.BaseResource() != e.BaseResource() {
			continue
		}
		b := 2.0
		if e.SameObject(next) {
			b *= 1.5
		}
		if c.inTeardown(next) {
			b /= 2
		} else if next.Kind == engine.KindTest || e.Kind == engine.KindTest {
			b *= 2
			if next.Kind == engine.KindTest && e.SameObject(next) {
				if free {
					b, a.exposed = b*2, true
				}
				a.likely = a.likely || free || e.Kind == engine.KindHandler && a.weight > 1 && c.actsOn(i)
			}
		}
		bonus = max(bonus, b)
	}
	a.weight *= bonus
	return a
}

// awaited reports whether the test polled for a write. It cannot overtake that one.
func (c course) awaited(write engine.Event) bool {
	return slices.ContainsFunc(c.polls, func(poll engine.Event) bool {
		return poll.SameObject(write) && poll.Sent() < write.At && write.Sent() < poll.At
	})
}

// actsOn reports whether the controller that sees an object ever writes to it afterwards.
func (c course) actsOn(i int) bool {
	seen := c.passages[i]
	return slices.ContainsFunc(c.passages[i+1:], func(e engine.Event) bool { return e.Actor == seen.Actor && e.IsWrite() && e.SameObject(seen) })
}

// timerAfter returns how long after the test's read a controller comes back to the object
// by itself. A test that is slower than that reads another state.
func (c course) timerAfter(read engine.Event) (timer time.Duration) {
	if read.Kind != engine.KindTest || read.IsWrite() {
		return 0
	}
	for _, r := range c.requeues {
		if r.Name == read.Name && r.Namespace == read.Namespace && r.At < read.At+nearby {
			timer = max(timer, r.End()-read.At)
		}
	}
	return timer
}

// pair is two passages of different actors that touch the same object, in order.
type pair struct {
	first, second engine.Site
	gap           time.Duration
}

// pairsOf finds the writes that can be made to collide: the first is held until the
// second actor has read, and the second until the first has landed. A create or a delete
// rests on no read.
func pairsOf(passages []engine.Event) []pair {
	pairs := []pair{}
	for i, a := range passages {
		if !a.IsWrite() || a.Kind == engine.KindTest {
			continue
		}
		for _, b := range passages[i+1:] {
			if b.At-a.At > 3*nearby {
				break
			}
			if (b.Verb == "update" || b.Verb == "patch") && b.IsWrite() && b.Actor != a.Actor && a.SameObject(b) {
				pairs = append(pairs, pair{a.Site, b.Site, b.At - a.At})
				break
			}
		}
	}
	return pairs
}
