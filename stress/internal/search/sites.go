package search

import (
	"hash/fnv"
	"math"
	"time"

	"github.com/unflake/unflake/internal/engine"
)

const (
	// maxTargets bounds the catalogue of a spec that never stops making new calls.
	maxTargets = 2000
	// faultPassages is how many passages of one site get a fault each.
	faultPassages = 4
	// nearby is how close two touches of an object must be to be worth swapping.
	nearby = time.Second
)

// target is a site, or a fault at one, with what the search knows of it.
type target struct {
	engine.Hold
	// weight is how likely it is to matter.
	weight   float64
	passages int
	early    bool
	// foreign is set if another shard takes it first.
	foreign bool
	// turns counts the probes that were drawn for it, held those in which it fired.
	turns, held, history int
	// last counts the start orders in which it was very late.
	last int
	// longest is the longest hold that does not use up a timeout, once one has.
	longest time.Duration
	solo    bool
	// culprit is set once it is in a finding.
	culprit bool
}

func (t *target) name() string {
	if t.Fault != "" {
		return t.String()
	}
	return t.Site.String()
}

// catalogue is the sites of a spec, in the order of their first passage.
type catalogue struct {
	all   []*target
	index map[engine.Hold]*target
	pairs []pair
	// work counts, by its start, what each runnable did in a control.
	work map[engine.Site]int
	// pause is the longest that the test went without a call.
	pause time.Duration
}

// pair is two passages of different actors that touch the same object, in order.
type pair struct {
	first, second engine.Site
	gap           time.Duration
}

func (c *catalogue) add(trace engine.Trace, cfg Config) {
	var passages []engine.Event
	held, lastCall := false, time.Duration(0)
	for _, e := range trace {
		if e.Type == engine.Held && e.Text == string(engine.FaultRestart) {
			break // the sites from here on are there only with this fault
		}
		held = held || e.Type == engine.Held
		if e.Type == engine.Passed && !e.Repeat {
			passages = append(passages, e)
		}
		if e.Actor == engine.ActorTest && !held {
			if lastCall > 0 {
				c.pause = max(c.pause, e.At-lastCall)
			}
			lastCall = e.At
		}
	}
	for i, e := range passages {
		weight := weigh(e, passages[i+1:])
		for _, h := range holdsAt(e, cfg.Faults) {
			t := c.target(h, cfg)
			if t == nil {
				continue
			}
			t.passages, t.early = max(t.passages, e.Nth), t.early || e.Early
			if t.weight = max(t.weight, weight); h.When == engine.After {
				t.weight = min(t.weight, weight/2)
			}
		}
	}
	if !held && c.pairs == nil {
		c.pairs, c.work = pairsOf(passages), map[engine.Site]int{}
		for _, e := range passages {
			c.work[engine.Site{Kind: engine.KindStart, Manager: e.Manager, Start: e.Start, Actor: e.Actor}]++
		}
	}
}

func (c *catalogue) target(h engine.Hold, cfg Config) *target {
	t := c.index[h]
	if t != nil || len(c.all) >= maxTargets {
		return t
	}
	t = &target{Hold: h, solo: h.Fault != ""}
	sum := fnv.New32a()
	_, _ = sum.Write([]byte(t.name())) // a hash cannot fail
	t.history, t.foreign = cfg.History[t.name()], cfg.Parts > 1 && int(sum.Sum32()>>8)%cfg.Parts != cfg.Part
	if c.index == nil {
		c.index = map[engine.Hold]*target{}
	}
	c.index[h], c.all = t, append(c.all, t)
	return t
}

// holdsAt returns what can be done at a passage. A controller's site stands for all
// its passages; each of the test's calls is a site of its own.
func holdsAt(e engine.Event, faults bool) []engine.Hold {
	var holds []engine.Hold
	if faults && e.Nth <= faultPassages {
		for _, f := range []engine.Fault{engine.FaultConflict, engine.FaultError, engine.FaultLost, engine.FaultRelist, engine.FaultRestart} {
			if f.Reaches(e.Site, e.Restartable) {
				holds = append(holds, engine.Hold{Site: e.Site, Fault: f})
			}
		}
	}
	site := e.Site
	if site.Kind != engine.KindTest {
		site.Nth = 0
	}
	if !site.IsCall() {
		return append(holds, engine.Hold{Site: site})
	}
	for _, site.When = range []engine.When{engine.Before, engine.After} {
		holds = append(holds, engine.Hold{Site: site})
	}
	return holds
}

// weigh favours a passage that comes shortly before the test, or another actor,
// writes to the same object or kind: holding it swaps the two.
func weigh(e engine.Event, later []engine.Event) float64 {
	weight := 1.0
	switch {
	case e.Kind == engine.KindStart, e.Kind == engine.KindWatch:
		weight = 4
	case e.IsWrite():
		weight = 3
	case e.Kind == engine.KindHandler && e.Verb != "delete":
		weight = 2
	}
	bonus := 1.0
	for _, next := range later {
		if next.At-e.At > nearby {
			break
		}
		if next.Actor == e.Actor || !next.IsWrite() || next.BaseResource() != e.BaseResource() {
			continue
		}
		b := 2.0
		if e.SameObject(next) {
			b *= 1.5
		}
		if next.Kind == engine.KindTest || e.Kind == engine.KindTest {
			b *= 2
		}
		bonus = max(bonus, b)
	}
	return weight * bonus
}

// pairsOf finds the writes that can be made to collide: the first is held until the
// second actor has read, and the second until the first has landed.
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
			if b.IsWrite() && b.Verb != "create" && b.Actor != a.Actor && a.SameObject(b) {
				pairs = append(pairs, pair{a.Site, b.Site, b.At - a.At})
				break
			}
		}
	}
	return pairs
}

// of returns the target that a hold was drawn from, or nil.
func (c *catalogue) of(h engine.Hold) *target {
	h.For = 0
	if t := c.index[h]; t != nil {
		return t
	}
	h.Nth = 0
	return c.index[h]
}

// early reports whether only a fresh process can serve the hold. A start that we
// have not seen may be one.
func (c *catalogue) early(h engine.Hold) bool {
	t := c.of(h)
	return h.Kind == engine.KindStart && (t == nil || t.early)
}

// passes is how many turns every site of ours has had.
func (c *catalogue) passes() int {
	least := math.MaxInt
	for _, t := range c.all {
		if !t.foreign && !t.culprit {
			least = min(least, t.turns)
		}
	}
	return least
}

// aimedPairs is how many of the pairs a hunt must try.
func (c *catalogue) aimedPairs() int { return min(len(c.pairs), 10) }

// starts returns the starts that may be shuffled.
func (c *catalogue) starts() (starts []*target) {
	for _, t := range c.all {
		if t.Kind == engine.KindStart && !t.culprit && !t.solo {
			starts = append(starts, t)
		}
	}
	return starts
}

// restart gives every site its turns anew.
func (c *catalogue) restart() {
	for _, t := range c.all {
		t.turns = 0
	}
}
