package search

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/unflake/unflake/internal/engine"
	"github.com/unflake/unflake/stress/internal/stats"
	"github.com/unflake/unflake/stress/internal/trial"
)

const (
	// baselineRuns is how many fresh controls tell broken from flaky. A coin toss
	// fails them all, and the run that led here, once in 512 times.
	baselineRuns = 8
	// tightTimeout is a timeout that our own load might use up.
	tightTimeout = 3 * time.Second
)

// learn runs controls until one passes and gives the spec's sites.
func (s *Search) learn(ctx context.Context) error {
	for i := 0; i < 3 && s.reason == "" && s.reference.Trace == nil; i++ {
		all, err := s.batch(ctx, []trial.Trial{s.trialOf(nil, trial.Failure{})}, nil)
		if err == nil {
			err = s.assess(ctx, all[0])
		}
		if err != nil {
			return err
		}
		s.reason = cmp.Or(s.reason, all[0].Skipped)
	}
	return nil
}

// observe learns from a trial that passed.
func (s *Search) observe(r result) {
	s.sites.add(r.Trace, s.cfg)
	if len(r.Plan) == 0 && r.Passed() && s.reference.Trace == nil {
		s.reference = r.Outcome
	}
}

// baseline finds out whether a failure comes with no hold. seen is one occurrence.
func (s *Search) baseline(ctx context.Context, seen result) error {
	f := Finding{Verdict: Unconfirmed, Failure: *seen.Failure, Plan: seen.Plan, Failing: seen.Outcome}
	if len(seen.Plan) > 0 {
		// Most such failures never return, and warm controls show that cheaply.
		again, err := s.anyFails(ctx, make([]engine.Plan, baselineRuns/2), f.Failure)
		if err != nil || again == nil {
			return err
		}
		seen = *again
	}
	control := s.trialOf(nil, f.Failure)
	control.Fresh = true
	if err := s.countControls(ctx, &f, control); err != nil {
		return err
	}
	if f.Failed < f.Runs && f.Failure.Timeout > 0 && f.Failure.Timeout < tightTimeout && (f.Failed > 0 || seen.Outcome.Fresh) {
		if f.Failed > 0 {
			f.Counts, control.Alone = stats.Counts{}, true
			if err := s.countControls(ctx, &f, control); err != nil {
				return err
			}
		}
		if f.Failed == 0 {
			s.slowAt = "it runs out of " + f.Failure.Timeout.String() + " on a busy machine, with no hold"
			s.forget(f.Failure.ID)
			return nil
		}
	}

	if f.Failed > 0 && (f.Passing.Trace == nil || seen.Shared) {
		if leans, err := s.leans(ctx, nil, f.Failure); leans || err != nil {
			return err
		}
	}
	switch {
	case f.Failed == 0 && !seen.Outcome.Fresh && !s.freshOnly:
		// It only fails on what an earlier trial left behind.
		s.freshOnly = true
		s.forget(f.Failure.ID)
		return nil
	case f.Failed > 0 && f.Passing.Trace == nil:
		f.Verdict, f.Plan = Broken, nil
		if f.Failure.Node == "" {
			s.reason = "it fails with no hold"
		}
	case f.Failed > 0:
		f.Verdict, f.Plan = Flaky, nil
	}
	f.ControlFailed, f.ControlRuns = f.Failed, f.Runs
	s.report(f)
	return nil
}

// countControls adds a batch of controls to f. Passing is set if one passed.
func (s *Search) countControls(ctx context.Context, f *Finding, control trial.Trial) error {
	all, err := s.batch(ctx, slices.Repeat([]trial.Trial{control}, baselineRuns), nil)
	for _, r := range all {
		f.Runs++
		switch {
		case r.Failed(f.Failure.ID):
			f.Failed++
		case r.Passed():
			f.Passing = r.Outcome
			s.observe(r)
		}
	}
	return err
}

// forget takes back a remark whose failure was not the spec's own.
func (s *Search) forget(id string) {
	if f, ok := s.findings[id]; ok && !f.Verdict.IsFinding() {
		f.Verdict = Clean
		s.report(f)
		delete(s.findings, id)
	}
	delete(s.pursued, id)
}
