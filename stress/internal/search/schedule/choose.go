package schedule

import "github.com/unflake/unflake/stress/internal/search"

// lead is how many trials a spec may get ahead in round 3 for having a plane. Starting one costs about five.
const lead = 30

// choose returns the next task. Packages mostly differ in their planes, so of tasks that are about as
// urgent it takes one that need not start a plane.
func (s *scheduler) choose() (task, bool) {
	if first, found := s.firstControlAhead(); found {
		return first, true
	}
	best, found := s.mostDue()
	if !found || best.Priority == search.Confirming || s.hasFreePlane(best.target) {
		return best, found
	}
	cheaper, found := s.mostUrgent(func(t *Target, p search.Proposal) bool {
		farAhead := p.Priority == search.Round3 && len(t.Evidence) > len(best.target.Evidence)+lead
		return phaseOf(p.Priority) == phaseOf(best.Priority) && !farAhead && s.hasFreePlane(t)
	})
	if found {
		return cheaper, true
	}
	return best, true
}

// specsAhead is how many specs have their first control before their turn. Two keep the workers supplied.
const specsAhead = 2

// firstControlAhead starts a later spec's first control early. First controls run one at a time, since nothing
// is known of what they do to the checkout, and the other workers would have to wait for them.
func (s *scheduler) firstControlAhead() (task, bool) {
	ahead := 0
	for _, t := range s.targets {
		if len(t.Evidence) == 1 && len(t.running) == 0 && len(t.proposals) > 0 {
			ahead++
		}
	}
	if s.turnTaken || s.processes() == 0 || ahead >= specsAhead {
		return task{}, false
	}
	return s.mostUrgent(func(t *Target, p search.Proposal) bool {
		return len(t.Evidence) == 0 && p.Priority == search.Controls && s.processesOf[t.Suite] > 0
	})
}

func (s *scheduler) hasFreePlane(t *Target) bool {
	return s.planesOf(t.Suite) > s.processesOf[t.Suite]
}

// phaseOf joins the tiers whose order is not worth a plane.
func phaseOf(priority search.Priority) search.Priority {
	if priority == search.Proving || priority == search.Measuring || priority == search.Repeating {
		return search.Round2
	}
	return urgencyOf(priority)
}

// mostDue returns the most urgent task. While other specs wait, confirming leaves half of the processes to round 1.
// Proofs and margins leave a quarter to round 2, whose trials are shorter and seldom find anything.
func (s *scheduler) mostDue() (task, bool) {
	best, found := s.mostUrgent(func(*Target, search.Proposal) bool { return true })
	last, quarters := search.Round2, 3
	if best.Priority == search.Confirming {
		last, quarters = search.Round1, 2
	}
	if !found || !best.Priority.FollowsUp() || 4*s.followingUp <= quarters*s.processes() {
		return best, found
	}
	wide, waits := s.mostUrgent(func(t *Target, p search.Proposal) bool {
		return t != best.target && !p.Priority.FollowsUp() && p.Priority <= last
	})
	if waits {
		return wide, true
	}
	return best, true
}

// urgencyOf puts a spec's round 1 before the next spec's controls, so that a short budget gives some verdicts.
func urgencyOf(priority search.Priority) search.Priority {
	if priority == search.Controls {
		return search.Round1
	}
	return priority
}

// mostUrgent finishes one spec before the next, until round 2. That is long, and begins with each spec's
// likeliest plans, so from there on the spec that has had the fewest trials goes first.
func (s *scheduler) mostUrgent(is func(*Target, search.Proposal) bool) (best task, found bool) {
	for _, t := range s.targets {
		p, open := t.open(func(p search.Proposal) bool {
			return is(t, p) && (!s.turnTaken || !s.needsTurn(t.Suite, taskOf(t, p).job()))
		})
		if !open {
			continue
		}
		hadLess := found && p.Priority == best.Priority && p.Priority >= search.Round2 && len(t.Evidence) < len(best.target.Evidence)
		if !found || urgencyOf(p.Priority) < urgencyOf(best.Priority) || hadLess {
			best, found = taskOf(t, p), true
		}
	}
	return best, found
}
