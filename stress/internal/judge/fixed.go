package judge

import (
	"slices"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge/stats"
)

// maxChanceOfFix is the largest p-value that shows a fix. Three failures against three passes just meet it.
const maxChanceOfFix = 0.0501

// RunsToShowAFix returns how many passes, no fewer than atLeast, are significant against the counts before the fix.
func RunsToShowAFix(before stats.Counts, atLeast int) int {
	c := stats.Counts{Failed: before.Failed, Runs: before.Runs, ControlRuns: atLeast}
	for c.Failed > 0 && c.Fisher() > maxChanceOfFix {
		c.ControlRuns++
	}
	return c.ControlRuns
}

// Objection explains why a change is not accepted as a fix.
type Objection struct {
	// Certain is set if the change is definitely not a fix. Otherwise the result is inconclusive.
	Certain bool
	Why     string
	// Failure is the failure behind the objection, if any.
	Failure *model.Failure
}

func notFixed(why string, f *model.Failure) *Objection { return &Objection{true, why, f} }

func cannotTell(why string, f *model.Failure) *Objection { return &Objection{false, why, f} }

// Tally groups the runs of one plan by outcome.
type Tally struct {
	// Same holds the runs with the recorded failure, and Other those with a different one.
	Same, Other, Slow, Unfired, Passed, Skipped Evidence
}

// Tally groups the runs that replay a plan. If id is empty, any failure counts as the recorded one.
func (s Evidence) Tally(plan model.Plan, id string) (t Tally) {
	for _, r := range s.For(Confirm).Under(plan) {
		switch {
		case s.IsSlow(r) && !r.Failed(id):
			t.Slow = append(t.Slow, r)
		case r.Failure != nil && (id == "" || r.Failed(id)):
			t.Same = append(t.Same, r)
		case r.Failure != nil:
			t.Other = append(t.Other, r)
		case r.Skipped != "":
			t.Skipped = append(t.Skipped, r)
		case !r.AllFired():
			t.Unfired = append(t.Unfired, r)
		default:
			t.Passed = append(t.Passed, r)
		}
	}
	return t
}

// Runs returns the total number of runs.
func (t Tally) Runs() int {
	return len(t.Same) + len(t.Other) + len(t.Slow) + len(t.Unfired) + len(t.Passed) + len(t.Skipped)
}

// FixEvidence is the evidence on a code change that is meant to fix a failure.
type FixEvidence struct {
	Plan model.Plan
	// Recorded is the failure to fix, and Before is how often the plan caused it before the change.
	Recorded model.Failure
	Before   stats.Counts
	// After holds the trials of the changed code.
	After Evidence
	// IsOld reports whether a failure is in a statement that the change did not touch.
	IsOld func(model.Failure) bool
	// Reaches reports whether a run reached the assertion that used to fail.
	Reaches func(Record) bool
	// FixesLaterRaces tolerates another race that the first one was masking, because the caller fixes it next.
	FixesLaterRaces bool
}

// UnderPlan judges the runs of the plan and the controls.
// A failure that may be due to holds using up a timeout is left for the search to decide.
func (m FixEvidence) UnderPlan() *Objection {
	t := m.After.Tally(m.Plan, m.Recorded.ID)
	certain := t.Other.Where(func(r Record) bool { return r.ShortenedWait == nil && (!m.FixesLaterRaces || !m.IsAnother(*r.Failure)) })
	same := t.Same.Where(func(r Record) bool { return !m.After.IsSlow(r) })
	unheld := m.After.FailingUnheld()
	switch {
	case len(t.Skipped) > 0:
		return notFixed("the spec does not run any more: "+t.Skipped[0].Skipped, nil)
	case len(same) > 0:
		return notFixed("the failure is still there", same[0].Failure)
	case len(unheld) > 0:
		return notFixed("the spec now fails with no delay", unheld[0].Failure)
	case len(certain) > 0:
		return notFixed("the spec now fails in another way", certain[0].Failure)
	case len(t.Slow) > 0 && m.Plan.HasTimed() && m.Plan.LongestDelay() <= longDelay:
		return notFixed("the plan's short delay uses up the timeout of the new wait", t.Slow[0].Failure)
	case slices.ContainsFunc(t.Unfired, Record.LacksAnActor):
		return cannotTell("it passes, but without the delays of its plan; edit the plan if a controller or resource was renamed", nil)
	case (stats.Counts{Failed: m.Before.Failed, Runs: m.Before.Runs, ControlRuns: m.gotPast(t)}).Fisher() > maxChanceOfFix:
		return cannotTell("the counts could be chance; raise --count", nil)
	}
	return nil
}

// gotPast counts the runs that show the failure is gone. It excludes runs that failed before reaching the assertion.
func (m FixEvidence) gotPast(t Tally) int {
	return t.Runs() - len(t.Same) - t.Other.Count(func(r Record) bool { return !m.Reaches(r) })
}

// FailingUnheld returns the controls that would have failed under go test.
func (s Evidence) FailingUnheld() Evidence {
	return s.For(Control).Where(func(r Record) bool { return r.Failure != nil && !s.IsSlow(r) })
}

// LacksAnActor reports whether the actor of a hold that did not fire is absent from the trace.
// That distinguishes a renamed injection point from a hit that the fix removed.
func (r Record) LacksAnActor() bool {
	for i, h := range r.Plan {
		actor := model.Point{Actor: h.Actor}
		if h.Kind == model.KindWatch {
			actor = model.Point{Kind: h.Kind, Resource: h.Resource}
		}
		if !r.Fired[i] && !slices.ContainsFunc(r.Trace, func(e model.Event) bool { return e.Type == model.Passed && actor.Matches(e.Point) }) {
			return true
		}
	}
	return false
}

// IsAnother reports whether a failure is a separate race that the change neither introduced nor was meant to fix.
func (m FixEvidence) IsAnother(f model.Failure) bool {
	return f.ID != m.Recorded.ID && f.Statement != m.Recorded.Statement && !f.Late && m.IsOld(f)
}

// Remaining returns the findings, confirmed or not, that count against the change.
func (m FixEvidence) Remaining() []Finding {
	return slices.DeleteFunc(Judge(m.After).Findings, func(f Finding) bool { return f.Verdict == Slow || m.IsAnother(f.Failure) })
}

// AfterSearch judges all the evidence once the search has followed up every failure. describe formats a finding.
func (m FixEvidence) AfterSearch(describe func(Finding) string) *Objection {
	remaining := m.Remaining()
	if i := slices.IndexFunc(remaining, func(f Finding) bool { return f.Verdict.IsFinding() }); i >= 0 {
		return notFixed(describe(remaining[i]), &remaining[i].Failure)
	}
	if len(remaining) > 0 {
		return cannotTell("a failure came back, and could not be confirmed", &remaining[0].Failure)
	}
	if judged := Judge(m.After); judged.Verdict == Untested {
		return cannotTell("the new code was not tested: "+judged.Reason, nil)
	}
	return nil
}
