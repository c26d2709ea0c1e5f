package search

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/unflake/unflake/internal/engine"
)

const (
	// shortest is the shortest hold that a probe uses.
	shortest = 50 * time.Millisecond
	// Holding everything alike reorders nothing, so a probe holds few sites. The
	// test's own holds do not hide one another, so those go in larger groups.
	maxControllerHolds = 6
	maxTestHolds       = 12
)

// draw returns the next probe's plan.
func (s *Search) draw() engine.Plan {
	s.draws++
	var plan engine.Plan
	// Start orders and pairs come often until each has had its turn.
	switch n := s.draws; {
	case n%3 == 1 && slices.ContainsFunc(s.sites.starts(), func(t *target) bool { return t.last == 0 }), n%12 == 1:
		plan = s.drawStarts()
	case n%6 == 5 && s.pairsTried < s.sites.aimedPairs(), n%12 == 11:
		plan = s.drawPair(s.pairsTried)
		s.pairsTried++
	}
	if len(plan) == 0 {
		plan = s.drawCover()
		s.eachTarget(plan, func(t *target, _ int) { t.turns++ })
	}
	for i, h := range plan {
		if t := s.sites.of(h); t != nil && t.longest > 0 {
			plan[i].For = min(h.For, engine.Length(t.longest))
		}
	}
	return plan
}

// between draws a length, with each order of magnitude as likely as the next.
func (s *Search) between(low, high time.Duration) engine.Length {
	return rounded(time.Duration(float64(low) * math.Pow(float64(high)/float64(low), s.rand.Float64())))
}

// rounded keeps a plan's lengths easy to read.
func rounded(d time.Duration) engine.Length { return engine.Length(d.Round(10 * time.Millisecond)) }

// long outlasts the test's own sleeps.
func (s *Search) long() engine.Length {
	low := min(max(3*time.Second, s.sites.pause*3/2), 30*time.Second)
	return s.between(low, low*7/5)
}

// drawStarts starts the runnables of one manager in a random order with random
// gaps: some at once, some a little late, and in turn a few very late.
func (s *Search) drawStarts() engine.Plan {
	starts := s.sites.starts()
	if len(starts) == 0 {
		return nil
	}
	s.rand.Shuffle(len(starts), func(i, j int) { starts[i], starts[j] = starts[j], starts[i] })
	slices.SortStableFunc(starts, func(a, b *target) int { return cmp.Or(a.last-b.last, s.sites.work[b.Site]-s.sites.work[a.Site]) })
	chosen := starts[0].Site
	starts = slices.DeleteFunc(starts, func(t *target) bool { return t.Manager != chosen.Manager || t.Start != chosen.Start })

	// Two busy ones that are both very late would hide each other, so the busiest goes with the idlest.
	late := []*target{starts[0]}
	for _, t := range slices.Backward(starts[1:]) {
		if t.last == starts[0].last && len(late) < min((len(starts)+2)/3, maxControllerHolds) {
			late = append(late, t)
		}
	}
	// In the first round the busy ones all fall behind the test, which takes no luck.
	first := starts[0].last == 0
	var plan engine.Plan
	for _, t := range starts {
		h := t.Hold
		atOnce := first && s.sites.work[t.Site] <= 1 || !first && s.rand.IntN(2) == 0
		if slices.Contains(late, t) {
			h.For, t.last, t.turns = s.long(), t.last+1, t.turns+1
		} else if h.For = s.between(300*time.Millisecond, 900*time.Millisecond); atOnce || len(plan) >= maxControllerHolds {
			continue
		}
		plan = append(plan, h)
	}
	return plan
}

// drawPair aims two holds at two writes to one object. The test's come first.
func (s *Search) drawPair(n int) engine.Plan {
	pairs := slices.Clone(s.sites.pairs)
	if len(pairs) == 0 {
		return nil
	}
	rank := func(p pair) int {
		if p.second.Kind == engine.KindTest && p.second.Verb == "update" {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(pairs, func(a, b pair) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a.gap, b.gap)) })
	p := pairs[n%len(pairs)]
	p.first.When, p.second.When = engine.Before, engine.Before
	past := s.between(200*time.Millisecond, 600*time.Millisecond)
	first := rounded(p.gap) + past
	return engine.Plan{{Site: p.first, For: first}, {Site: p.second, For: first + 2*past}}
}

// drawCover draws sites without replacement, the likeliest first.
func (s *Search) drawCover() engine.Plan {
	type drawn struct {
		*target
		key float64
	}
	var all []drawn
	for _, t := range s.sites.all {
		if !t.culprit {
			all = append(all, drawn{t, s.rand.ExpFloat64() / (t.weight * t.weight) * float64(1+t.history)})
		}
	}
	if len(all) == 0 {
		return nil
	}
	turns := func(t *target) int {
		if t.foreign {
			return t.turns + 2
		}
		return t.turns
	}
	slices.SortStableFunc(all, func(a, b drawn) int { return cmp.Or(turns(a.target)-turns(b.target), cmp.Compare(a.key, b.key)) })

	// Where the test waits for one held site, the others have time to catch up. So each likely site
	// leads one probe, with a hold that outlasts theirs. The test's own sites get every other turn.
	likely := slices.DeleteFunc(slices.Clone(all), func(d drawn) bool { return !d.likely || d.outlasted || d.solo || d.foreign })
	outlast := len(likely) > 0 && (s.draws%2 == 0 || all[0].Kind != engine.KindTest)
	if outlast {
		d := slices.MinFunc(likely, func(a, b drawn) int { return cmp.Compare(a.key, b.key) })
		all = slices.Insert(slices.DeleteFunc(all, func(other drawn) bool { return other == d }), 0, d)
	}
	lead := all[0].target
	onTest := lead.Kind == engine.KindTest
	size := maxControllerHolds
	if onTest {
		size = maxTestHolds
	}
	// In a small spec most sites lie on one chain, where each hold hides the next.
	size = min(size, 1+len(all)/8)
	if lead.turns > 2 {
		size = 1 + s.rand.IntN(size)
	}
	var plan engine.Plan
	if outlast {
		plan, lead.outlasted = engine.Plan{{Site: lead.Site, For: max(s.long(), rounded(lead.timer+nearby))}}, true
		if lead.exposed {
			return plan // other holds in a row could keep the test from overtaking it
		}
	} else {
		plan = engine.Plan{s.holdOf(lead, true)}
	}
	for _, d := range all[1:] {
		if lead.solo || len(plan) == size {
			break
		}
		// A slow test gives the controllers time to catch up, and would hide their holds.
		fits := !d.solo && (d.Kind == engine.KindTest) == onTest && (lead.early || !d.early)
		if fits && (onTest || !slices.ContainsFunc(plan, func(h engine.Hold) bool { return hides(h.Site, d.Site) })) {
			plan = append(plan, s.holdOf(d.target, false))
		}
	}
	return plan
}

// hides reports whether holding one site is likely to hold back what the other delays.
func hides(a, b engine.Site) bool {
	if a.Kind == engine.KindWatch || b.Kind == engine.KindWatch {
		return a.BaseResource() == b.BaseResource()
	}
	return a.Actor == b.Actor
}

// holdOf varies the length from turn to turn: a short hold may change nothing, and a
// long one can push the bad event past the spec's end.
func (s *Search) holdOf(t *target, lead bool) engine.Hold {
	h, turn := t.Hold, t.turns+t.history
	if h.Fault != "" {
		return h
	}
	switch {
	case turn%3 == 1 && !t.outlasted && (lead || s.sites.pause > time.Second && h.Kind != engine.KindTest):
		h.For, t.outlasted = s.long(), t.outlasted || lead && t.timer == 0
	case turn%3 == 2:
		h.For = s.between(2*shortest, 600*time.Millisecond)
	case h.Kind == engine.KindTest && !lead:
		h.For = s.between(300*time.Millisecond, 700*time.Millisecond)
	default:
		h.For = s.between(600*time.Millisecond, 1800*time.Millisecond)
	}
	if turn > 1 && t.passages > 1 && h.Nth == 0 && s.rand.IntN(2) == 0 {
		h.Nth = 1 + s.rand.IntN(t.passages)
	}
	return h
}
