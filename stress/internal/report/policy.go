package report

import (
	"fmt"
	"slices"
	"time"

	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/stats"
	"github.com/unflake/unflake/stress/internal/report/explain"
)

const (
	// maxChanceOfRise is the most that Fisher's test may give for a failure to count as more frequent than it was.
	maxChanceOfRise = 0.05
	// minMarginLoss is more than two measurements of one short margin differ by.
	minMarginLoss = 500 * time.Millisecond
)

// CompareWith sets the status of a finding whose id the previous report has too. An id names a statement, and a
// regression can fail the statement of a known race, so a finding that has got worse is new.
func (f *Finding) CompareWith(earlier Finding) {
	f.Status, f.Worse = New, f.worseThan(earlier)
	if f.Worse != "" {
		return
	}
	f.Status = StillThere
	if f.Verdict == judge.Broken {
		f.Worse = earlier.Worse // so that the race's suppression does not cover it from the second night on
	}
}

func (f Finding) worseThan(earlier Finding) string {
	rise := stats.Counts{Failed: f.ControlFailed, Runs: f.ControlRuns, ControlFailed: earlier.ControlFailed, ControlRuns: earlier.ControlRuns}
	margin, was := time.Duration(f.MarginMs)*time.Millisecond, time.Duration(earlier.MarginMs)*time.Millisecond
	switch {
	case earlier.Verdict == judge.Broken:
		return ""
	case f.Verdict == judge.Broken:
		return fmt.Sprintf("it now fails in every run; its verdict was %s", earlier.Verdict)
	case rise.Fisher() < maxChanceOfRise, f.Verdict == judge.Flaky && earlier.Verdict == judge.Race && earlier.ControlFailed == 0:
		return fmt.Sprintf("%d of %d runs now fail with no delay; before, %d of %d did", f.ControlFailed, f.ControlRuns, earlier.ControlFailed, earlier.ControlRuns)
	case margin > 0 && 2*margin <= was && was-margin >= minMarginLoss:
		return fmt.Sprintf("its margin fell from %s to %s", explain.Length(was), explain.Length(margin))
	}
	return ""
}

// Policy says which findings fail the job.
type Policy struct {
	Suppressions []Suppression
	// Margin, if set, lets a race pass whose margin is at least that.
	Margin  time.Duration
	OnlyNew bool
}

// Fails reports whether the finding fails the job.
func (p Policy) Fails(f Finding) bool {
	wide := p.Margin > 0 && f.Worse == "" && f.MarginMs > 0 && time.Duration(f.MarginMs)*time.Millisecond >= p.Margin
	return f.Suppressed == "" && !wide && (!p.OnlyNew || f.Status != StillThere)
}

// LeftOut counts the specs that the budget did not reach.
func (r *Report) LeftOut() int { return r.countSpecs(judge.Untested, judge.OutOfBudget) }

// NeverPassed counts the specs that failed, had no time to be confirmed as broken, and did not pass once.
func (r *Report) NeverPassed() int { return r.countSpecs(judge.Unconfirmed, judge.NeverPassed) }

func (r *Report) countSpecs(verdict judge.Verdict, reason string) (n int) {
	for _, s := range r.Specs {
		if s.Verdict == verdict && s.Reason == reason {
			n++
		}
	}
	return n
}

// ExitCode is 1 for findings, 2 if something could not be hunted or nothing was, else 0.
func (p Policy) ExitCode(r Report) int {
	tested := slices.ContainsFunc(r.Specs, func(s Spec) bool { return s.Verdict != judge.Untested })
	switch {
	case slices.ContainsFunc(r.Findings, p.Fails):
		return 1
	case len(r.Problems) > 0, r.Unfinished, !tested && len(r.Findings) == 0 && !r.NothingChanged:
		return 2
	case r.Changed != "" && r.LeftOut() > 0, r.NeverPassed() > 0:
		return 2
	}
	return 0
}
