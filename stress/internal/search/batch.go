package search

import (
	"context"
	"slices"

	"github.com/unflake/unflake/internal/engine"
	"github.com/unflake/unflake/stress/internal/trial"
)

// result is a trial that has ended.
type result struct {
	// index is its place in its batch.
	index int
	trial.Trial
	trial.Outcome
	err error
}

// trialOf returns a trial of plan, in a fresh process if only that will do.
func (s *Search) trialOf(plan engine.Plan, f trial.Failure) trial.Trial {
	suite := f.Node != ""
	return trial.Trial{Plan: plan, After: s.after, Last: suite, Fresh: suite || s.freshOnly || slices.ContainsFunc(plan, s.sites.early)}
}

// launch starts a trial. There must be room in results, or a reader.
func (s *Search) launch(ctx context.Context, index int, t trial.Trial, results chan<- result) {
	s.pending.Add(1)
	go func() {
		defer s.pending.Done()
		o, err := s.cfg.Run(ctx, t)
		if err == nil {
			s.mu.Lock()
			s.trials++
			s.mu.Unlock()
		}
		results <- result{index, t, o, err}
	}()
}

// batch runs trials side by side, and returns their results in the same order. If
// one is enough, it returns just that one at once, and those that have begun run out.
func (s *Search) batch(ctx context.Context, trials []trial.Trial, enough func(result) bool) ([]result, error) {
	results, over := make(chan result, len(trials)), make(chan struct{})
	defer close(over)
	for i, t := range trials {
		t.Urgent, t.Withdrawn = s.learned, over
		s.launch(ctx, i, t, results)
	}
	all := make([]result, len(trials))
	for range trials {
		r := <-results
		if r.err != nil {
			return nil, r.err
		}
		if enough != nil && enough(r) {
			return []result{r}, nil
		}
		all[r.index] = r
	}
	return all, nil
}

// anyFails returns the first of the plans to fail with f, or nil.
func (s *Search) anyFails(ctx context.Context, plans []engine.Plan, f trial.Failure) (*result, error) {
	trials := make([]trial.Trial, len(plans))
	for i, plan := range plans {
		trials[i] = s.trialOf(plan, f)
	}
	all, err := s.batch(ctx, trials, func(r result) bool { return r.Failed(f.ID) })
	if len(all) == 1 && all[0].Failed(f.ID) {
		return &all[0], nil
	}
	return nil, err
}
