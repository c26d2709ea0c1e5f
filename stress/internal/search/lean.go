package search

import (
	"context"
	"slices"

	"github.com/unflake/unflake/internal/engine"
	"github.com/unflake/unflake/stress/internal/trial"
)

// leans reports whether a failure only comes because the spec runs without those before it,
// which is no order that its suite has. If so, they run first from here on.
func (s *Search) leans(ctx context.Context, plan engine.Plan, f trial.Failure) (bool, error) {
	if f.Node != "" || len(s.after) > 0 || len(s.cfg.Before) == 0 {
		return false, nil
	}
	t := s.trialOf(plan, f)
	t.After, t.Fresh = s.cfg.Before, true
	all, err := s.batch(ctx, []trial.Trial{t, t}, func(r result) bool { return r.Failed(f.ID) })
	if err != nil || !slices.ContainsFunc(all, result.Passed) {
		return false, err
	}
	s.after, s.reference = s.cfg.Before, trial.Outcome{}
	s.forget(f.ID)
	return true, nil
}
