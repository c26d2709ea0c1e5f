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
	model.Setting
	stats.Counts
	Diagnosis
	Margin time.Duration
	// Round is the one whose trial first had the failure, after that many trials with holds.
	Round                string
	TrialsToFirstFailure int
	Failing, Passing     Record
}

// Failures returns the IDs of the failures that are the spec's own or may be, in the order of their
// first showing. s is the evidence of one setting.
func (s Spec) Failures() (ids []string) {
	for _, r := range s.Where(s.counts).firstOfEach(Record.failureID) {
		ids = append(ids, r.Failure.ID)
	}
	return ids
}

// counts reports whether a trial had a failure that needs a verdict.
func (s Spec) counts(r Record) bool {
	if r.Failure == nil || r.Purpose == Linger {
		return false
	}
	// With no trace, any other failure could be the doing of our load. The observed runs have those.
	if r.Unobserved {
		return r.Failure.Says == model.DataRace
	}
	if r.Failure.AtRest != "" {
		return !s.isUsual(r.unrest, r.rest)
	}
	if r.CutShort {
		return !s.PassesWithFullTimeout(r)
	}
	return s.ReasonOf(r) != OutOfTime
}

// PassesWithFullTimeout reports whether we stopped a trial's wait early, and should not have: the same plan passes
// every time that it has its whole timeout, and needs about as long there.
func (s Spec) PassesWithFullTimeout(r Record) bool {
	if !r.CutShort {
		return false
	}
	runs := s.For(Confirm).Under(r.Plan)
	tookAsLong := func(full Record) bool { return longerThan(full.Waits[r.GaveUp]) >= r.Waits[r.GaveUp] }
	return len(runs.Passing()) >= Runs && len(runs.Failing(r.failureID())) == 0 && slices.ContainsFunc(runs, tookAsLong)
}

// Showing returns the trials in which a failure needs a verdict.
func (s Spec) Showing(id string) Spec { return s.Failing(id).Where(s.counts) }

// CountsOf compares a plan's confirming runs with the controls.
func (s Spec) CountsOf(plan model.Plan, id string) stats.Counts {
	s = s.Where(func(r Record) bool { return r.Failed(id) || r.ReachedSpec() })
	runs, controls := s.For(Confirm).Under(plan), s.For(Control)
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

// NotDueToLending reports whether runs show a failure on a new plane too, or as far as its rate lets them.
func NotDueToLending(runs Spec, id string) bool {
	onNew := runs.Where(func(r Record) bool { return r.NewPlane })
	if len(onNew.Failing(id)) > 0 {
		return true
	}
	c := stats.Counts{Failed: len(runs.Failing(id)), Runs: len(runs) - len(onNew), ControlRuns: len(onNew)}
	return len(onNew) >= NewPlaneRuns && c.Fisher() > 0.05
}

// Finding judges one failure. s is the evidence of one setting.
func (s Spec) Finding(id string) Finding {
	showing, controls := s.Showing(id), s.For(Control)
	first := showing.First()
	f := Finding{
		Verdict: Unconfirmed, Plan: first.Plan, Setting: first.Setting, Round: cmp.Or(first.Round, string(first.Purpose)),
		TrialsToFirstFailure: s.Count(func(r Record) bool { return len(r.Plan) > 0 && r.Seq <= first.Seq }),
		Passing:              controls.Passing().First(),
	}
	best, significant := s.bestPlan(id)
	failedControls := controls.Failing(id)
	proof, proved := s.proofOf(id)
	switch remaining := s.refutation(id); {
	case remaining.Seq > 0 && s.OnNewPlanes(id):
		f.Verdict, f.Plan, f.Partial, proof = Race, remaining.Plan, remaining.Remedy, Record{}
	case proved && s.OnNewPlanes(id):
		f.Verdict, f.Plan, f.Margin = Race, proof.base(), s.marginOf(id, proof.base())
	case significant:
		f.Verdict, f.Plan, f.Margin = Race, best.Plan, s.marginOf(id, best.Plan)
	case len(failedControls) > 0:
		f.Plan = nil
		if len(controls) >= BaselineRuns && len(showing) > 1 && NotDueToLending(controls, id) && s.FailsAlone(id) {
			f.Verdict = s.unheldVerdict()
		}
	case best.Seq > 0:
		f.Plan = best.Plan
	}

	f.Counts = s.CountsOf(f.Plan, id)
	if len(f.Plan) > 0 && f.Verdict == Unconfirmed {
		f.Failed, f.Runs = len(showing.Under(f.Plan)), len(s.Under(f.Plan))
	}
	f.Failing = s.example(showing.Under(f.Plan), first)
	f.Failure = *f.Failing.Failure
	if f.Verdict == Race {
		s.diagnose(&f, proof)
	}
	return f
}

// example prefers a run that polled as the spec does.
func (s Spec) example(failing Spec, fallback Record) Record {
	traced := failing.Where(func(r Record) bool { return r.Trace != nil })
	for _, r := range []Record{traced.For(Confirm).First(), traced.First()} {
		if r.Seq > 0 {
			return r
		}
	}
	return fallback
}

func (s Spec) unheldVerdict() Verdict {
	if slices.ContainsFunc(s, func(r Record) bool { return r.Failure == nil && r.Skipped == "" }) {
		return Flaky
	}
	return Broken
}

// bestPlan returns the confirmed plan that fails most surely, and whether it is significant.
func (s Spec) bestPlan(id string) (best Record, significant bool) {
	onNewPlanes := s.OnNewPlanes(id)
	var bestRank []float64
	for _, r := range s.For(Confirm).Failing(id).Distinct() {
		c := s.CountsOf(r.Plan, id)
		rank := []float64{0, float64(c.Failed) / float64(c.Runs), float64(c.Runs), -float64(len(r.Plan))}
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
func (s Spec) OnNewPlanes(id string) bool {
	return NotDueToLending(s.Where(func(r Record) bool { return r.Purpose == Confirm && r.About == id || r.Failed(id) }), id)
}

// MarginBounds returns the longest timed hold that has passed and the shortest that fails, or 0.
func (s Spec) MarginBounds(id string) (passes, fails time.Duration) {
	measured := s.Where(func(r Record) bool { return r.Purpose == Margin && r.About == id })
	for _, r := range measured {
		runs, length := measured.Under(r.Plan), time.Duration(r.Plan[0].For)
		if len(runs.Failing(id)) >= MarginRuns && (fails == 0 || length < fails) {
			fails = length
		}
	}
	for _, r := range measured {
		if length := time.Duration(r.Plan[0].For); !r.Failed(id) && (fails == 0 || length < fails) {
			passes = max(passes, length)
		}
	}
	return passes, fails
}

func (s Spec) marginOf(id string, plan model.Plan) time.Duration {
	passes, fails := s.MarginBounds(id)
	// If no length is too short, a plan's other holds may be what fails the spec.
	if fails <= MinMargin && len(plan) == 1 || float64(fails) <= marginPrecision*float64(passes) {
		return fails
	}
	return 0
}
