package hunt

import (
	"slices"

	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/causal"
	"github.com/unflake/unflake/stress/internal/search"
)

const (
	// maxNeighbours is small, since each costs the rounds again, and the others mostly share their teardown.
	maxNeighbours = 2
	// probeRange is how far before and after a hunted spec the others are looked at. Specs that share
	// a name are mostly defined together.
	probeRange = 12
)

// probesFor returns the specs that are not hunted, and could leave something to one that is. They run one at a time, so the nearest come first.
func (h *hunt) probesFor(hunted []*target) (probes []*target) {
	if h.Quick {
		return nil
	}
	gaps := map[*target]int{}
	for _, t := range h.listed {
		gaps[t] = probeRange + 1
		for _, other := range hunted {
			if canRunBefore(t, other) {
				gaps[t] = min(gaps[t], distance(t, other))
			}
		}
		if !t.Spec.Pending && gaps[t] <= probeRange && !slices.Contains(hunted, t) {
			t.probe = true
			probes = append(probes, t)
		}
	}
	slices.SortStableFunc(probes, func(a, b *target) int { return gaps[a] - gaps[b] })
	return probes
}

// canRunBefore leaves out Ordered containers, whose specs have predecessors of their own. Go tests
// can only run in the order of their definition.
func canRunBefore(earlier, later *target) bool {
	a, b := earlier.Spec, later.Spec
	alike := a.Plain && b.Plain && earlier.place < later.place || !a.Plain && a.Test == b.Test
	return earlier != later && earlier.Suite == later.Suite && alike && !a.Ordered && !b.Ordered
}

func distance(a, b *target) int { return max(a.place-b.place, b.place-a.place) }

// meetNeighbours takes a spec's footprint from its first controls, and tells the searches whom it could meet.
func meetNeighbours(t *target, all []*target) {
	first := t.Evidence.For(judge.Control).Passing().First()
	latest := t.Evidence.Latest()
	if t.footprint != nil || latest.Purpose != judge.Control || !latest.Passed() || latest.Seq == first.Seq && !t.probe {
		return
	}
	t.footprint = causal.FootprintOf(first.Trace, t.Latest.Trace)
	for _, other := range all {
		if other.probe && !t.probe && t.footprint.CanMeetAny() && canRunBefore(other, t) && distance(other, t) <= probeRange {
			other.Search.Quotas = []search.Proposal{{Priority: search.Round2, Runs: 1, Query: judge.Query{Purpose: judge.Control}}}
			other.Reconsider()
		}
		pair(other, t)
		pair(t, other)
	}
}

// pair has later searched after earlier, if it could meet that one's leftovers. Two that could meet
// either way are tried only in the order of their definition.
func pair(earlier, later *target) {
	if later.probe || earlier.footprint == nil || later.footprint == nil || !canRunBefore(earlier, later) || !later.footprint.Meets(earlier.footprint) {
		return
	}
	if later.place < earlier.place && earlier.footprint.Meets(later.footprint) || len(later.Search.Neighbours) == maxNeighbours {
		return
	}
	later.Search.Neighbours = append(later.Search.Neighbours, earlier.Spec.Name)
	later.Reconsider()
}
