package judge

import (
	"cmp"
	"slices"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge/stats"
)

const (
	// Runs is the fewest on each side that can be significant: 5 of 5 against 0 of 5 has a chance of 0.004.
	Runs      = 5
	maxChance = 0.005
	// maxChanceIfFlaky is stricter, since a spec that fails by itself has many plans tried on it.
	maxChanceIfFlaky = 0.0005
	// BaselineRuns is how many controls tell broken from flaky. A spec that passes half the time
	// fails them all once in 256.
	BaselineRuns = 8
	// NewPlaneRuns passes on new planes are significant beside 5 failures on lent ones.
	NewPlaneRuns = 3
	// A margin is known to within two fifths, and a hold shorter than MinMargin is lost in the noise.
	marginPrecision = 1.4
	MinMargin       = 5 * time.Millisecond
	// MarginRuns failures make a length one that fails, and not one that can.
	MarginRuns = 2
)

// Finding is a failure with its evidence. It is only a remark while it is Unconfirmed.
type Finding struct {
	Verdict Verdict
	Failure model.Failure
	Plan    model.Plan
	model.Scenario
	stats.Counts
	Diagnosis
	// Margin is the shortest delay that fails it, and Timeout how long the wait of a slow one lasts when nothing comes.
	Margin, Timeout time.Duration
	// JitterFailed of JitterRuns trials with random delays had the failure.
	JitterFailed, JitterRuns int
	// Round is the one whose trial first had the failure, after that many trials with holds.
	Round                string
	TrialsToFirstFailure int
	Failing, Passing     Record
}

// Failures returns the IDs of the failures that are the spec's own or may be, in the order of their
// first showing. s is the evidence of one setting.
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
	// With no trace, any other failure could be the doing of our load. The observed runs have those.
	if r.Unobserved {
		return r.Failure.Says == model.DataRace
	}
	if r.nonConvergence != nil {
		return !s.isUsual(*r.nonConvergence, *r.final)
	}
	return !s.PassesWithFullTimeout(r)
}

// PassesWithFullTimeout reports whether we stopped a trial's wait early, and should not have: the spec passes
// every time that the wait has its whole timeout, and needs about as long there.
func (s Evidence) PassesWithFullTimeout(r Record) bool {
	if !r.CutShort {
		return false
	}
	runs := s.For(Confirm).Where(func(full Record) bool { return full.About == r.Failure.ID })
	tookAsLong := func(full Record) bool { return slack*float64(full.Waits[r.GaveUp]) >= float64(r.Waits[r.GaveUp]) }
	return len(runs.Passing()) >= Runs && len(runs.Failing(r.Failure.ID)) == 0 && slices.ContainsFunc(runs, tookAsLong)
}

// Showing returns the trials in which a failure needs a verdict.
func (s Evidence) Showing(id string) Evidence { return s.Failing(id).Where(s.counts) }

// Own returns the trials that have a failure, and not for lack of time.
func (s Evidence) Own(id string) Evidence {
	return s.Showing(id).Where(func(r Record) bool { return s.ReasonOf(r) == ItsOwn })
}

// CountsOf compares a plan's confirming runs with the controls.
func (s Evidence) CountsOf(plan model.Plan, id string) stats.Counts {
	reached := func(r Record) bool { return r.Failed(id) || r.ReachedSpec() }
	runs, controls := s.For(Confirm).Under(plan).Where(reached), s.For(Control).Where(reached)
	if len(plan) == 0 {
		runs = controls
	}
	failed := runs.Count(func(r Record) bool { return r.Failed(id) && s.ReasonOf(r) == ItsOwn })
	return stats.Counts{Failed: failed, Runs: len(runs), ControlFailed: len(controls.Failing(id)), ControlRuns: len(controls)}
}

// Significant reports whether the plan makes the failure likelier.
func Significant(c stats.Counts) bool {
	if c.ControlFailed > 0 {
		return c.Fisher() < maxChanceIfFlaky
	}
	return c.Fisher() < maxChance
}

// IsNotDueToReuse reports whether runs show a failure on a new plane too, or as far as its rate lets them.
func IsNotDueToReuse(runs Evidence, id string) bool {
	onNew := runs.Where(func(r Record) bool { return r.NewPlane })
	if len(onNew.Failing(id)) > 0 {
		return true
	}
	c := stats.Counts{Failed: len(runs.Failing(id)), Runs: len(runs) - len(onNew), ControlRuns: len(onNew)}
	return len(onNew) >= NewPlaneRuns && c.Fisher() > 0.05
}

// Finding judges one failure. s is the evidence of one setting.
func (s Evidence) Finding(id string) Finding {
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
		verdict, f = Slow, s.findingUnder(id, slow.First().Plan)
	case f.Failure.Late && !s.FailsAlone(id):
		verdict = Slow // our own load may have added to the holds
	}
	return s.conclude(f, verdict, proof)
}

// findingUnder returns a failure with the counts and the example of one plan.
func (s Evidence) findingUnder(id string, plan model.Plan) Finding {
	showing, jitter := s.Showing(id), s.Where(func(r Record) bool { return r.Round == Jitter && r.ReachedSpec() })
	first := showing.First()
	f := Finding{
		Plan: plan, Scenario: first.Scenario, Round: cmp.Or(first.Round, string(first.Purpose)), Counts: s.CountsOf(plan, id),
		TrialsToFirstFailure: s.Count(func(r Record) bool { return len(r.Plan) > 0 && r.Seq <= first.Seq }),
		JitterFailed:         jitter.Count(func(r Record) bool { return r.Failed(id) && !s.IsSlow(r) }), JitterRuns: len(jitter),
		Passing: s.For(Control).Passing().First(), Failing: s.example(showing.Under(plan), first),
	}
	f.Failure = *f.Failing.Failure
	return f
}

func (s Evidence) conclude(f Finding, verdict Verdict, proof Record) Finding {
	id := f.Failure.ID
	if f.Verdict = verdict; verdict == Race || verdict == Slow {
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

// secondCause returns the race that fails a statement although the remedy of its first race is on, if there is one.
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

// Key tells a spec's findings apart.
func (f Finding) Key() string {
	if f.Partial != nil {
		return f.Failure.ID + " again"
	}
	return f.Failure.ID
}

// example prefers a run that polled as the spec does.
func (s Evidence) example(failing Evidence, fallback Record) Record {
	traced := failing.Where(func(r Record) bool { return r.Trace != nil })
	for _, r := range []Record{traced.For(Confirm).First(), traced.First()} {
		if r.Seq > 0 {
			return r
		}
	}
	return fallback
}

func (s Evidence) unheldVerdict() Verdict {
	if slices.ContainsFunc(s, func(r Record) bool { return r.Failure == nil && r.Skipped == "" }) {
		return Flaky
	}
	return Broken
}

// BestPlan returns a run of the shortest of the confirmed plans that fail most surely, and whether that is significant.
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

// OnNewPlanes reports whether lending is ruled out as the reason of a failure.
func (s Evidence) OnNewPlanes(id string) bool {
	return IsNotDueToReuse(s.Where(func(r Record) bool { return r.Purpose == Confirm && r.About == id || r.Failed(id) }), id)
}

// MarginBounds returns the longest timed hold that has passed and the shortest that fails, or 0.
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
	// If no length is too short, a plan's other holds may be what fails the spec.
	if fails <= MinMargin && len(plan) == 1 || float64(fails) <= marginPrecision*float64(passes) {
		return fails
	}
	return 0
}
