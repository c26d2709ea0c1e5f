package schedule

import "github.com/unflake/unflake/stress/internal/search"

// lead is how many trials a spec may get ahead in round 3 for having a plane. Starting one costs about five.
const lead = 30

// choose returns the next task. Packages mostly differ in their planes, so of tasks that are about as
// urgent it takes one that need not start a plane.
func (s *scheduler) choose() (task, bool) {
	best, found := s.mostDue()
	if !found || best.Tier == search.Confirming || s.hasFreePlane(best.target) {
		return best, found
	}
	cheaper, found := s.mostUrgent(func(t *Target, p search.Proposal) bool {
		farAhead := p.Tier == search.Round3 && len(t.Evidence) > len(best.target.Evidence)+lead
		return phaseOf(p.Tier) == phaseOf(best.Tier) && !farAhead && s.hasFreePlane(t)
	})
	if found {
		return cheaper, true
	}
	return best, true
}

func (s *scheduler) hasFreePlane(t *Target) bool {
	return s.planesOf(t.Suite) > s.processesOf[t.Suite]
}

// phaseOf joins the tiers whose order is not worth a plane.
func phaseOf(tier search.Tier) search.Tier {
	switch tier {
	case search.Controls:
		return search.Round1
	case search.Proving, search.Measuring, search.Repeating:
		return search.Round2
	}
	return tier
}

// mostDue returns the most urgent task. While any spec is untested, failures get only half of the processes.
func (s *scheduler) mostDue() (task, bool) {
	best, found := s.mostUrgent(func(*Target, search.Proposal) bool { return true })
	if !found || best.Tier != search.Confirming || 2*s.confirming <= s.processes {
		return best, found
	}
	wide, untested := s.mostUrgent(func(t *Target, p search.Proposal) bool {
		return t != best.target && phaseOf(p.Tier) == search.Round1
	})
	if untested {
		return wide, true
	}
	return best, true
}

// mostUrgent finishes one spec before the next, except in the last tier, which never ends.
func (s *scheduler) mostUrgent(is func(*Target, search.Proposal) bool) (best task, found bool) {
	for _, t := range s.targets {
		p, open := t.open(func(p search.Proposal) bool { return is(t, p) })
		if !open {
			continue
		}
		hadLess := found && p.Tier == best.Tier && p.Tier == search.Round3 && len(t.Evidence) < len(best.target.Evidence)
		if !found || p.Tier < best.Tier || hadLess {
			best, found = task{t, p}, true
		}
	}
	return best, found
}
