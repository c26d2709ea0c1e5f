package search

import (
	"context"
	"slices"
	"time"

	"github.com/unflake/unflake/internal/engine"
	"github.com/unflake/unflake/stress/internal/stats"
	"github.com/unflake/unflake/stress/internal/trial"
)

const (
	// firstFresh is the first probe to get a fresh process and the suite's teardown: what one
	// warm trial leaves behind can satisfy the next. Each costs a dozen others, so they thin out.
	firstFresh = 12
	// maxPursuits is how often one failure is followed up in vain.
	maxPursuits = 3
	// maxOvertime is how many fresh probes may follow the end of a turn.
	maxOvertime = 3
	// maxProbes is the most that can be under way.
	maxProbes = 1024
)

// probe runs held trials for as long as more says, and follows up their failures.
func (s *Search) probe(ctx context.Context, more func() bool) error {
	results, underWay := make(chan result, maxProbes), 0
	// The worker that ran the first control shows whether the spec can run twice there,
	// while the first probes start others.
	first := s.probes == 0 && more()
	if first {
		s.launch(ctx, 0, s.trialOf(nil, trial.Failure{}), results)
		underWay++
	}
	// A turn that ended with only warm probes would leave the spec untested.
	for overtime := maxOvertime; ; first = false {
		owed := underWay == 0 && s.probes > 0 && s.freshHeld == 0 && overtime > 0 && !s.Done() && !more()
		if owed {
			overtime--
		}
		for underWay < min(s.cfg.Width(), maxProbes) && (more() || owed && underWay == 0) && (!first || underWay <= s.cfg.Width()/3) {
			plan := s.draw()
			if len(plan) == 0 {
				break
			}
			s.probes++
			t := s.trialOf(plan, trial.Failure{})
			t.Fresh = t.Fresh || first
			if owed || dueFresh(s.probes) || s.freshHeld == 0 && s.probes%2 == 0 && underWay == 0 {
				t.Fresh, t.Last = true, true
			}
			s.launch(ctx, s.probes, t, results)
			underWay++
		}
		if underWay == 0 {
			return nil
		}
		r := <-results
		underWay--
		if r.err != nil {
			return r.err
		}
		if err := s.assess(ctx, r); err != nil {
			return err
		}
	}
}

// dueFresh picks the probes 12, 36, 108, and every 108th from there.
func dueFresh(probe int) bool {
	return probe == firstFresh || probe == 3*firstFresh || probe%(9*firstFresh) == 0
}

func (s *Search) eachTarget(plan engine.Plan, f func(t *target, i int)) {
	for i, h := range plan {
		if t := s.sites.of(h); t != nil {
			f(t, i)
		}
	}
}

func (s *Search) assess(ctx context.Context, r result) error {
	if len(r.After) != len(s.after) || s.freshOnly && !r.Outcome.Fresh {
		// It began before we knew what the spec needs.
		s.eachTarget(r.Plan, func(t *target, _ int) { t.turns = max(0, t.turns-1) })
		return nil
	}
	if r.Slow {
		s.shorten(r)
		return nil
	}
	s.eachTarget(r.Plan, func(t *target, i int) {
		if r.Trace.Fired(i) {
			t.held++
		} else if r.Failure != nil && t.held == 0 && !t.solo {
			// The spec failed before it got there, so the site has had no turn.
			t.solo, t.turns = true, max(0, t.turns-1)
		}
	})
	if r.Outcome.Fresh && r.Skipped == "" && len(r.Unfired(r.Plan)) < len(r.Plan) {
		s.freshHeld++
	}
	if r.Failure != nil {
		return s.follow(ctx, r)
	}
	s.observe(r)
	return nil
}

// shorten gives the sites to blame for a slow trial another turn, with shorter holds.
func (s *Search) shorten(r result) {
	s.eachTarget(r.Plan, func(t *target, i int) {
		length := time.Duration(r.Plan[i].For)
		blamed := slices.ContainsFunc(r.Trace, func(e engine.Event) bool { return e.Type == engine.Held && e.Hold == i && e.End() > r.SlowFrom })
		switch {
		case !blamed:
			if r.Trace.Fired(i) {
				t.held++
			}
		case t.Fault != "":
			t.held++
		case length > shortest:
			t.longest = max(shortest, time.Duration(rounded(length/3)))
			t.turns = max(0, t.turns-1)
		case len(r.Plan) > 1:
			t.solo, t.turns = true, max(0, t.turns-1)
		default:
			t.held++
			s.slowAt = r.Plan[i].String()
		}
	})
}

// follow takes a failure as far as it goes. Until it is confirmed it stands as a
// remark, which is what is left if the budget ends first.
func (s *Search) follow(ctx context.Context, r result) error {
	id := r.Failure.ID
	known, seen := s.findings[id]
	switch {
	case s.cfg.Ignore != nil && s.cfg.Ignore(*r.Failure) && !seen:
		return nil
	case known.Verdict == Race, known.Verdict == Broken, s.pursued[id] >= maxPursuits:
		return nil
	case known.Verdict == Flaky:
		return s.pursueFlaky(ctx, r)
	}
	s.pursued[id]++
	s.report(Finding{Verdict: Unconfirmed, Failure: *r.Failure, Plan: r.Plan, Failing: r.Outcome, Counts: stats.Counts{Failed: 1, Runs: 1}})
	if r.Plan = fired(r); len(r.Plan) > 0 {
		if settled, err := s.pursue(ctx, r); settled || err != nil {
			return err
		}
	}
	return s.baseline(ctx, r)
}

// pursueFlaky asks whether a plan makes a flaky failure likelier.
func (s *Search) pursueFlaky(ctx context.Context, r result) error {
	if r.Plan = fired(r); len(r.Plan) == 0 {
		return nil
	}
	for range 2 {
		all, err := s.batch(ctx, slices.Repeat([]trial.Trial{s.trialOf(r.Plan, *r.Failure)}, 2), nil)
		if err != nil || !all[0].Failed(r.Failure.ID) || !all[1].Failed(r.Failure.ID) {
			return err
		}
	}
	s.pursued[r.Failure.ID]++
	_, err := s.pursue(ctx, r)
	return err
}

// fired returns the holds that fired before the failure.
func fired(r result) engine.Plan {
	var plan engine.Plan
	for i, h := range r.Plan {
		if slices.ContainsFunc(r.Trace, func(e engine.Event) bool { return e.Type == engine.Held && e.Hold == i && e.At <= r.Failure.At }) {
			plan = append(plan, h)
		}
	}
	return plan
}
