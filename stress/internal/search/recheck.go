package search

import (
	"context"
	"slices"
	"time"

	"github.com/unflake/unflake/internal/engine"
	"github.com/unflake/unflake/stress/internal/trial"
)

// flakyGoneAfter is how many trials bound a failure's rate below 5 %.
const flakyGoneAfter = 59

// Known is a finding of an earlier hunt.
type Known struct {
	FailureID, Node      string
	Verdict              Verdict
	Plan                 engine.Plan
	After                []string
	Margin               time.Duration
	TrialsToFirstFailure int
}

// recheck replays the findings of an earlier hunt.
func (s *Search) recheck(ctx context.Context) error {
	for _, k := range s.cfg.Known {
		if _, done := s.replayPassed[k.FailureID]; !done {
			if err := s.replay(ctx, k); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Search) replay(ctx context.Context, k Known) error {
	f := Finding{Failure: trial.Failure{ID: k.FailureID, Node: k.Node}, Plan: k.Plan, Margin: k.Margin, TrialsToFirstFailure: k.TrialsToFirstFailure}
	if len(k.After) > 0 {
		s.after = k.After
	}
	runs := 3
	if k.Verdict == Flaky {
		runs = 2 * baselineRuns
	}
	all, err := s.batch(ctx, slices.Repeat([]trial.Trial{s.trialOf(k.Plan, f.Failure)}, runs), func(r result) bool { return r.Failed(k.FailureID) })
	if err != nil {
		return err
	}
	s.replayPassed[k.FailureID] = !slices.ContainsFunc(all, func(r result) bool { return !r.Passed() || len(r.Unfired(k.Plan)) > 0 })
	again := all[0]
	if !again.Failed(k.FailureID) {
		return nil
	}
	if f.Failure = *again.Failure; len(k.Plan) > 0 {
		if err := s.confirm(ctx, &f); err != nil {
			return err
		}
		if f.Verdict == Race {
			return s.settle(ctx, f)
		}
	}
	return s.follow(ctx, again)
}

// gone returns the known failures that have not shown where they should have. A plan
// that no longer fits the spec shows nothing until every site has been held.
func (s *Search) gone() map[string]bool {
	gone := map[string]bool{}
	for _, k := range s.cfg.Known {
		_, seen := s.findings[k.FailureID]
		tried := s.replayPassed[k.FailureID] || k.Node == "" && s.Verdict() == Clean && s.Covered()
		gone[k.FailureID] = !seen && tried && (k.Verdict != Flaky || s.trials >= flakyGoneAfter)
	}
	return gone
}
