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
)

// target is a site, or a fault at one, with what the search knows of it.
type target struct {
	engine.Hold
	aim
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
	// outlasted is set once it has led a probe with a long hold.
	outlasted bool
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
	// pause is the longest that the test went without a call, before its teardown.
	pause time.Duration
}

func (c *catalogue) add(trace engine.Trace, cfg Config) {
	run := courseOf(trace)
	if !run.held {
		c.pause = max(c.pause, run.pause)
	}
	for i, e := range run.passages {
		a := run.aimAt(i, nearby+c.pause)
		for _, h := range holdsAt(e, cfg.Faults) {
			if t := c.target(h, cfg); t != nil {
				t.passages, t.early = max(t.passages, e.Nth), t.early || e.Early
				t.join(a, h.When)
			}
		}
	}
	if !run.held && c.pairs == nil {
		c.pairs, c.work = pairsOf(run.passages), map[engine.Site]int{}
		for _, e := range run.passages {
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
