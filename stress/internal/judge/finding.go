package judge

import (
	"cmp"
	"slices"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge/causal"
	"github.com/unflake/unflake/stress/internal/judge/stats"
)

const (
	// Runs is the smallest sample per side that is significant: 5 of 5 failures against 0 of 5 gives p = 0.004.
	Runs      = 5
	maxChance = 0.005
	// maxChanceIfFlaky is stricter, because many plans are tried on a spec that fails without holds.
	maxChanceIfFlaky = 0.0005
	// BaselineRuns is how many controls distinguish broken from flaky.
	// A spec that passes half the time fails all of them once in 256 hunts.
	BaselineRuns = 8
	// NewPlaneRuns is how many passes on new control planes are significant against 5 failures on reused ones.
	NewPlaneRuns = 3
	// A margin is measured to within 40%. A hold shorter than MinMargin is lost in the noise.
	marginPrecision = 1.4
	MinMargin       = 5 * time.Millisecond
	// MarginRuns is how many failures show that a delay fails the spec reliably, and not just occasionally.
	MarginRuns = 2
)

// Finding is a failure with its evidence. While Unconfirmed, it is reported only as a remark.
type Finding struct {
	Verdict Verdict
	Failure model.Failure
	Plan    model.Plan
	model.Scenario
	stats.Counts
	Diagnosis
	// Polluter is the spec after which a Polluted one fails, and Leftover what that leaves behind.
	Polluter string
	Leftover causal.Leftover
	// Margin is the shortest delay that causes the failure. Timeout is the full length of a Slow finding's wait.
	Margin, Timeout time.Duration
	// JitterFailed of JitterRuns trials with random delays had the failure.
	JitterFailed, JitterRuns int
	// Round is the round that first showed the failure, and TrialsToFirstFailure counts the trials with holds up to then.
	Round                string
	TrialsToFirstFailure int
	Failing, Passing     Record
}

// Failures returns the IDs of the failures that may be the spec's own, in order of first occurrence. s must cover one scenario.
func (s Evidence) Failures() (ids []string) {
	for _, r := range s.Where(s.counts).firstOfEach(Record.failureID) {
		ids = append(ids, r.Failure.ID)
	}
	return ids
}

// counts reports whether a trial had a failure that needs a verdict.
func (s Evidence) counts(r Record) bool {
	if r.Failure == nil || r.Purpose == Timeout {
		return false
	}
	// Without a trace, any failure but a data race could be due to our load. The observed runs cover those failures.
	if r.Unobserved {
		return r.Failure.Says == model.DataRace
	}
	if r.nonConvergence != nil {
		return !s.isUsual(*r.nonConvergence, *r.final)
	}
	if r.Purpose == Control && r.CutShort {
		return s.FailsWithFullTimeout(r.Failure.ID)
	}
	return !s.PassesWithFullTimeout(r)
}

// PassesWithFullTimeout reports whether the idle timeout aborted r's wait by mistake: with its full
// timeout the spec always passes, and the wait takes about as long.
func (s Evidence) PassesWithFullTimeout(r Record) bool {
	if !r.CutShort {
		return false
	}
	runs := s.For(Confirm).Where(func(full Record) bool { return full.About == r.Failure.ID && !full.CutShort })
	tookAsLong := func(full Record) bool { return slack*float64(full.Waits[r.GaveUp]) >= float64(r.Waits[r.GaveUp]) }
	return len(runs.Passing()) >= Runs && len(runs.Failing(r.Failure.ID)) == 0 && slices.ContainsFunc(runs, tookAsLong)
}

// FailsWithFullTimeout reports whether a confirming run or a control has had the failure with no wait aborted by the idle timeout.
func (s Evidence) FailsWithFullTimeout(id string) bool {
	return slices.ContainsFunc(s, func(r Record) bool {
		return (r.Purpose == Confirm || r.Purpose == Control) && r.Failed(id) && !r.CutShort
	})
}

// Showing returns the trials that had the failure, except those in which it needs no verdict.
func (s Evidence) Showing(id string) Evidence { return s.Failing(id).Where(s.counts) }

// Own returns the trials whose failure is the spec's own, and not caused by a used-up timeout.
func (s Evidence) Own(id string) Evidence {
	return s.Showing(id).Where(func(r Record) bool { return s.ReasonOf(r) == ItsOwn })
}

// CountsOf compares a plan's confirming runs with the controls.
func (s Evidence) CountsOf(plan model.Plan, id string) stats.Counts {
	// An aborted wait might have ended well, until a run has shown that it does not.
	certain := s.FailsWithFullTimeout(id)
	reached := func(r Record) bool {
		return r.Failed(id) && (certain || !r.CutShort) || !r.Failed(id) && r.ReachedSpec()
	}
	runs, controls := s.For(Confirm).Under(plan).Where(reached), s.For(Control).Where(reached)
	if len(plan) == 0 {
		runs = controls
	}
	failed := runs.Count(func(r Record) bool { return r.Failed(id) && s.ReasonOf(r) == ItsOwn })
	return stats.Counts{Failed: failed, Runs: len(runs), ControlFailed: len(controls.Failing(id)), ControlRuns: len(controls)}
}

// Significant reports whether the plan makes the failure significantly more likely than in the controls.
func Significant(c stats.Counts) bool {
	if c.ControlFailed > 0 {
		return c.Fisher() < maxChanceIfFlaky
	}
	return c.Fisher() < maxChance
}

// IsNotDueToReuse reports whether the runs rule out control plane reuse as the cause: the failure
// occurred on a new control plane too, or is rare enough that the passes on new ones are not significant.
func IsNotDueToReuse(runs Evidence, id string) bool {
	onNew := runs.Where(func(r Record) bool { return r.NewPlane })
	if len(onNew.Failing(id)) > 0 {
		return true
	}
	c := stats.Counts{Failed: len(runs.Failing(id)), Runs: len(runs) - len(onNew), ControlRuns: len(onNew)}
	return len(onNew) >= NewPlaneRuns && c.Fisher() > 0.05
}

// Finding judges one failure. s must cover one scenario.
func (s Evidence) Finding(id string) Finding { return s.conclude(s.undiagnosed(id)) }

// VerdictOf returns the verdict of Finding, without the cost of analyzing a trace.
func (s Evidence) VerdictOf(id string) Verdict {
	f, _ := s.undiagnosed(id)
	return f.Verdict
}

// undiagnosed returns a finding with its verdict, and the proof of its remedy if there is one.
func (s Evidence) undiagnosed(id string) (Finding, Record) {
	showing, controls := s.Showing(id), s.For(Control)
	slow, own := showing.Where(s.IsSlow), s.Own(id)
	best, significant := s.BestPlan(id)
	proof, proved := s.proofOf(id)
	if best.Seq == 0 {
		best = slices.Concat(own.For(Control), own, showing)[0]
	}
	verdict, f := Unconfirmed, s.findingUnder(id, best.Plan)
	switch {
	case proved && s.OnNewPlanes(id):
		verdict, f = Race, s.findingUnder(id, proof.base())
	case significant:
		verdict = Race
	case len(controls) >= BaselineRuns && len(showing) > 1 && s.FailsAlone(id) && IsNotDueToReuse(controls, id):
		verdict, f = s.unheldVerdict(), s.findingUnder(id, nil)
	case len(slow) > len(own):
		measured := slow.Where(func(r Record) bool { return s.marginOf(id, r.Plan) > 0 })
		verdict, f = Slow, s.findingUnder(id, append(measured, slow.First())[0].Plan)
	case f.Failure.Late && !s.FailsAlone(id):
		verdict = Slow // load from parallel trials may have added to the holds
	}
	f.Verdict = verdict
	return f, proof
}

// findingUnder returns a finding, still without a verdict, with the counts and example run of one plan.
func (s Evidence) findingUnder(id string, plan model.Plan) Finding {
	showing, jitter := s.Showing(id), s.Where(func(r Record) bool { return r.Round == Jitter && r.ReachedSpec() })
	first := showing.First()
	f := Finding{
		Plan: plan, Scenario: first.Scenario, Round: cmp.Or(first.Round, string(first.Purpose)), Counts: s.CountsOf(plan, id),
		TrialsToFirstFailure: s.Count(func(r Record) bool { return len(r.Plan) > 0 && r.Seq <= first.Seq }),
		JitterFailed:         jitter.Count(func(r Record) bool { return r.Failed(id) && !s.IsSlow(r) }), JitterRuns: jitter.Trials(),
		Passing: s.For(Control).Passing().First(), Failing: s.example(showing.Under(plan), first),
	}
	f.Failure = *f.Failing.Failure
	return f
}

func (s Evidence) conclude(f Finding, proof Record) Finding {
	id, verdict := f.Failure.ID, f.Verdict
	if verdict == Race || verdict == Slow {
		f.Margin = s.marginOf(id, f.Plan)
	}
	switch {
	case verdict == Race:
		s.diagnose(&f, proof)
	case len(f.Plan) > 0:
		f.Failed, f.Runs = len(s.Under(f.Plan).Failing(id)), len(s.Under(f.Plan))
	}
	if verdict == Slow && f.Failing.ShortenedWait != nil {
		f.Timeout, _ = s.timeoutOf(f.Failing)
	}
	return f
}

// secondCause looks for a second race that fails the same statement even with the first race's remedy applied.
func (s Evidence) secondCause(id string) (f Finding, found bool) {
	remaining := s.For(Confirm).Failing(id).Where(func(r Record) bool {
		return len(r.Remedy.Holds()) > 0 && r.About == id && Significant(s.CountsOf(r.Plan, id))
	}).First()
	if remaining.Seq == 0 || !s.OnNewPlanes(id) {
		return f, false
	}
	f = s.findingUnder(id, remaining.Plan)
	f.Verdict, f.Partial = Race, remaining.Remedy
	s.diagnose(&f, Record{})
	return f, true
}

// Key identifies a finding within its spec.
func (f Finding) Key() string {
	if f.Partial != nil {
		return f.Failure.ID + " again"
	}
	return f.Failure.ID
}

// example picks a failing run with a trace. It prefers a confirming run, which polls at the spec's own rate.
func (s Evidence) example(failing Evidence, fallback Record) Record {
	traced := failing.Where(func(r Record) bool { return r.Trace != nil })
	for _, r := range []Record{traced.For(Confirm).First(), traced.First()} {
		if r.Seq > 0 {
			return r
		}
	}
	return fallback
}

// unheldVerdict returns the verdict for a failure that occurs without holds.
func (s Evidence) unheldVerdict() Verdict {
	if slices.ContainsFunc(s, func(r Record) bool { return r.Failure == nil && r.Skipped == "" }) {
		return Flaky
	}
	return Broken
}

// BestPlan returns a confirming run of the plan that fails most reliably, and whether its counts are significant.
// Ties go to the shortest plan.
func (s Evidence) BestPlan(id string) (best Record, significant bool) {
	onNewPlanes := s.OnNewPlanes(id)
	var bestRank []float64
	for _, r := range s.For(Confirm).Failing(id).Where(func(r Record) bool { return r.Remedy == nil }).Distinct() {
		c := s.CountsOf(r.Plan, id)
		rank := []float64{0, float64(c.Failed) / float64(c.Runs), -float64(len(r.Plan)), -float64(r.Plan.LongestDelay()), float64(c.Runs)}
		if Significant(c) && onNewPlanes {
			rank[0] = 1
		}
		if slices.Compare(rank, bestRank) > 0 {
			best, bestRank, significant = r, rank, rank[0] == 1
		}
	}
	return best, significant
}

// OnNewPlanes reports whether control plane reuse is ruled out as the cause of a failure.
func (s Evidence) OnNewPlanes(id string) bool {
	return IsNotDueToReuse(s.Where(func(r Record) bool { return r.Purpose == Confirm && r.About == id || r.Failed(id) }), id)
}

// MarginBounds returns the longest delay that passed and the shortest that fails reliably. Each is 0 if unknown.
func (s Evidence) MarginBounds(id string, plan model.Plan) (passes, fails time.Duration) {
	origin := PlanKey(plan)
	measured := s.For(Margin).Where(func(r Record) bool { return r.About == id && r.Origin == origin })
	for _, r := range measured {
		if len(measured.Under(r.Plan).Failing(id)) >= MarginRuns && (fails == 0 || r.Delay < fails) {
			fails = r.Delay
		}
	}
	for _, r := range measured {
		if !r.Failed(id) && (fails == 0 || r.Delay < fails) {
			passes = max(passes, r.Delay)
		}
	}
	return passes, fails
}

func (s Evidence) marginOf(id string, plan model.Plan) time.Duration {
	passes, fails := s.MarginBounds(id, plan)
	// If even the shortest delay fails, the plan's other holds may be the cause, so only a single hold has a margin.
	if fails <= MinMargin && len(plan) == 1 || float64(fails) <= marginPrecision*float64(passes) {
		return fails
	}
	return 0
}
