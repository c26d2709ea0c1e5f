package schedule

import "github.com/unflake/unflake/stress/internal/search"

// lead is how many trials a spec may get ahead in round 3 because it has a free control plane.
// Starting one costs about five trials.
const lead = 30

// choose returns the next task.
// Packages rarely share a control plane, so among tasks of similar urgency it prefers one that does not have to start a new one.
func (s *scheduler) choose() (task, bool) {
	if first, found := s.firstControlAhead(); found {
		return first, true
	}
	best, found := s.mostDue()
	if !found || best.Priority == search.Confirming || s.hasFreePlane(best.target) {
		return best, found
	}
	cheaper, found := s.mostUrgent(func(t *Target, p search.Proposal) bool {
		farAhead := p.Priority == search.Round3 && t.trials() > best.target.trials()+lead
		return phaseOf(p.Priority) == phaseOf(best.Priority) && !farAhead && s.hasFreePlane(t)
	})
	if found {
		return cheaper, true
	}
	return best, true
}

// firstControlAhead starts a later spec's first control early, so that workers do not wait for it later.
// First controls run one at a time, since they might modify the checkout. Many workers use them up faster than that on
// a stretch of light specs, so the supply is one spec for each running process. The next package, whose first control must
// start a control plane, begins once the supply is down to its last spec.
func (s *scheduler) firstControlAhead() (task, bool) {
	ahead := 0
	for _, t := range s.targets {
		if len(t.Evidence) == 1 && len(t.running) == 0 && len(t.proposals) > 0 {
			ahead++
		}
	}
	if s.turnTaken || ahead >= s.processes() {
		return task{}, false
	}
	return s.mostUrgent(func(t *Target, p search.Proposal) bool {
		return len(t.Evidence) == 0 && p.Priority == search.Controls && (s.processesOf[t.Suite] > 0 || ahead <= 1)
	})
}

func (s *scheduler) hasFreePlane(t *Target) bool {
	return s.planesOf(t.Suite) > s.processesOf[t.Suite]
}

// phaseOf merges the priorities whose relative order is not worth starting a control plane for.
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

// urgencyOf ranks a spec's round 1 ahead of the next spec's controls, so that a short budget still yields some verdicts.
func urgencyOf(priority search.Priority) search.Priority {
	if priority == search.Controls {
		return search.Round1
	}
	return priority
}

// mostUrgent returns the most urgent task that satisfies the predicate. Before round 2 it finishes one spec at a time.
// Round 2 is long and starts with the likeliest plans, so from there on the spec with the fewest trials goes first.
func (s *scheduler) mostUrgent(is func(*Target, search.Proposal) bool) (best task, found bool) {
	for _, t := range s.targets {
		// A second such trial would only wait for the first, ahead of another suite's or a more urgent one.
		if t.apart && s.apartIn[t.Suite] > 0 || s.vettingIn[t.Suite] > 0 {
			continue
		}
		p, open := t.open(func(p search.Proposal) bool {
			return is(t, p) && (!s.turnTaken || !s.needsTurn(t.Suite, taskOf(t, p).job()))
		})
		if !open {
			continue
		}
		hadLess := found && p.Priority == best.Priority && p.Priority >= search.Round2 && t.trials() < best.target.trials()
		if !found || urgencyOf(p.Priority) < urgencyOf(best.Priority) || hadLess {
			best, found = taskOf(t, p), true
		}
	}
	return best, found
}
