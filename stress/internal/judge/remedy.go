package judge

import (
	"slices"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge/causal"
	"github.com/unflake/unflake/stress/internal/judge/stats"
)

// Blame says whose fault a race is. It is empty if no experiment has shown that.
type Blame string

// The values of Blame.
const (
	BlameSpec       Blame = "spec"
	BlameController Blame = "controller"
)

// Diagnosis is what the experiments on a race have shown.
type Diagnosis struct {
	// Remedy is set once it is proved. With it applied, RemedyFailed of RemedyRuns trials failed.
	Remedy                   model.Remedy
	RemedyFailed, RemedyRuns int
	Blame                    Blame
	// MissedWakeUp is set if a resync makes the spec pass.
	MissedWakeUp bool
	// HidesStart is set if the remedy waits for the state that a Consistently then asserts.
	HidesStart bool
	// Overwrite is a controller's write that undid a test write which the controller had not read.
	Overwrite model.Event
	// Undone is a change that a controller made and then reverted, if the remedy waits only for that revert.
	Undone model.Event
	// Partial is the remedy for another race at the same statement. This race still occurs with it applied.
	Partial model.Remedy
	// DrainAt is the step at which draining rescues the spec, if waiting for a postcondition does not.
	DrainAt model.Step
	// Tried lists the postconditions that were awaited without success, if no remedy was found.
	Tried        []model.Postcondition
	MissedChange causal.MissedChange
	// LiveReadRepairs is set if the plan passes when MissedChange.Read goes to the API server instead of the cache.
	// WatchRepairs is set if it passes when the controller watches that read's resource.
	LiveReadRepairs, WatchRepairs bool
}

// IsWorkaround reports whether the remedy may hide a bug, and so needs a person's review.
func (d Diagnosis) IsWorkaround() bool {
	return d.Remedy != nil && (d.MissedWakeUp || d.HidesStart || d.Overwrite.Type != "" || d.Undone.Type != "")
}

// StepSummaries returns the steps of a failing run, up to the one that failed.
func (r Record) StepSummaries() causal.StepSummaries {
	return causal.StepSummariesOf(r.Trace, r.Failure.At)
}

// HeldActor returns the actor of the plan's first hold, or "" if that is the test or there is no hold.
func (r Record) HeldActor() string {
	if len(r.Plan) == 0 || r.Plan[0].Actor == model.ActorTest {
		return ""
	}
	return r.Plan[0].Actor
}

// Rescues reports whether r got past the step at which failing failed. r may still have hit a later race.
func (r Record) Rescues(failing Record) bool {
	return r.Passed() || r.Skipped == model.PastLastStep || r.Failure != nil && !r.Failed(failing.Failure.ID) && r.StepsTaken > failing.StepsTaken
}

// RescuedByResync reports whether a resync got r past the step at which failing failed. A pass may be luck,
// so the resync must also have changed an object, unless the spec checks in-memory state.
func (r Record) RescuedByResync(failing Record) bool {
	if _, resynced := r.Trace.Last(model.Resynced); !resynced || !r.Rescues(failing) {
		return false
	}
	steps := failing.StepSummaries()
	return causal.MissedWakeUp(r.Trace).Corrected.Type != "" || steps.Last(causal.StepSummary.WatchesMemory) == len(steps)-1
}

// TookEffect reports whether the plan's first hold and all the remedy's holds fired, and no hold hit its time limit.
func (r Record) TookEffect() bool {
	return !r.HitLimit && (len(r.Fired) == 0 || r.Fired[0]) && !slices.Contains(r.Fired[len(r.base()):], false)
}

// base is the plan without its remedy.
func (q Query) base() model.Plan { return q.Plan[:len(q.Plan)-len(q.Remedy.Holds())] }

// ProofCounts compares the failures of q's plan without its remedy to those with it, which fill the Control fields.
func (s Evidence) ProofCounts(q Query) stats.Counts {
	c := s.CountsOf(q.base(), q.About)
	failing := s.Showing(q.About).Under(q.base()).First()
	with := s.For(Prove).Under(q.Plan)
	c.ControlFailed = len(with.Failing(q.About))
	c.ControlRuns = c.ControlFailed + with.Count(func(r Record) bool { return failing.Seq > 0 && r.TookEffect() && r.Rescues(failing) })
	return c
}

// Proves reports whether the counts show that q's remedy removes its failure.
func (s Evidence) Proves(q Query) bool {
	c := s.ProofCounts(q)
	// Be stricter if the spec fails without holds: many remedies are tried, and one will pass a few runs by luck.
	if len(s.For(Control).Failing(q.About)) > 0 {
		return c.ControlFailed == 0 && c.Fisher() < maxChanceIfFlaky
	}
	return c.ControlFailed == 0 && c.ControlRuns >= Runs && c.Fisher() < maxChance
}

// proofOf returns a run of the last proved remedy, since a later remedy covers more plans.
func (s Evidence) proofOf(id string) (proof Record, proved bool) {
	about := s.Where(func(r Record) bool { return r.About == id && r.Remedy != nil })
	for _, r := range about.firstOfEach(func(r Record) string { return r.key }) {
		// A state is proved transient if the spec fails when the test is delayed, and passes otherwise.
		transient := r.Purpose == Confirm && r.Remedy[0].Kind == model.RemedyTransient && Significant(s.CountsOf(r.Plan, id))
		if transient || r.Purpose == Prove && s.Proves(r.Query) && len(r.Remedy.Holds()) >= len(proof.Remedy.Holds()) {
			proof, proved = r, true
		}
	}
	return proof, proved
}

// DiagnosisRuns is how many runs must fail to show that the state stays wrong. A single run may be slow or fail by chance.
const DiagnosisRuns = 2

// diagnose fills in the remedy and the blame of a race. proof may be the zero Record.
func (s Evidence) diagnose(f *Finding, proof Record) {
	id, summaries := f.Failure.ID, f.Failing.StepSummaries()
	diagnoses := s.Where(func(r Record) bool {
		return r.Purpose == Diagnose && r.About == id && (r.Remedy == nil) == (proof.Seq > 0)
	})
	second := diagnoses.Latest()
	staysWrong := diagnoses.Count(func(r Record) bool { return r.Failed(id) || r.Skipped == model.StuckInLastStep }) >= DiagnosisRuns
	f.MissedChange = causal.StaleRead(f.Failing.Trace, f.Failure.At)
	for _, r := range diagnoses {
		if r.RescuedByResync(f.Failing) {
			f.MissedWakeUp, f.MissedChange = true, causal.MissedWakeUp(r.Trace)
		}
	}
	switch f.Failure.NonConvergence {
	case model.MissedWakeUp:
		f.MissedWakeUp, f.MissedChange = true, causal.MissedChangeOf(f.Failing.Trace, f.Failing.nonConvergence.at.Reconcile)
	case model.LastingDifference:
		f.MissedChange = causal.StaleReadBy(f.Failing.Trace, f.Failure.At, []string{f.Failing.nonConvergence.at.Actor})
	}
	switch {
	case f.Plan.HasFault():
	case f.Failure.Outside:
		f.Blame = BlameController
	case proof.Seq > 0:
		s.blameSpec(f, proof, summaries)
	case second.Seq > 0 && len(second.Remedy) > 0 && !second.base().HoldsServer():
		if f.DrainAt = second.Remedy[0].At; !f.MissedWakeUp && f.DrainAt.Name != "" {
			f.MissedChange = f.missedChangeAfterDraining()
		}
		if f.MissedWakeUp || f.MissedChange.Read.Type != "" && (f.DrainAt != model.Step{} || staysWrong) {
			f.Blame = BlameController
			s.addRepairs(f)
		}
	}
	if f.Blame == "" {
		f.Tried = s.triedPostconditions(id)
	}
}

func (s Evidence) triedPostconditions(id string) (postconditions []model.Postcondition) {
	for _, r := range s.For(Bisect) {
		for _, h := range r.Plan {
			if r.About == id && h.Until.State == model.StatePostcondition && !slices.Contains(postconditions, h.Postcondition) {
				postconditions = append(postconditions, h.Postcondition)
			}
		}
	}
	return postconditions
}

// Refutes reports whether a Prove trial failed with a remedy that ends in this hold.
func (s Evidence) Refutes(id string, hold model.Hold) bool {
	return slices.ContainsFunc(s.For(Prove), func(r Record) bool {
		return r.About == id && r.Plan[len(r.Plan)-1] == hold && (r.Failed(id) || r.HitLimit && hold.Until.State == model.StatePostcondition)
	})
}

// missedChangeAfterDraining picks the missed change to report. It prefers a stale read at or after step f.DrainAt.
func (f *Finding) missedChangeAfterDraining() causal.MissedChange {
	trace := f.Failing.Trace
	for _, missedChange := range []causal.MissedChange{causal.StaleReadFrom(trace, f.DrainAt, f.Failure.At), f.MissedChange} {
		if missedChange.Read.Type != "" {
			return missedChange
		}
	}
	return causal.LateHandler(trace, f.DrainAt)
}

func (s Evidence) blameSpec(f *Finding, proof Record, summaries causal.StepSummaries) {
	f.Remedy, f.Blame = proof.Remedy, BlameSpec
	if proof.Purpose == Confirm {
		return
	}
	c := s.ProofCounts(proof.Query)
	f.RemedyFailed, f.RemedyRuns = c.ControlFailed, c.ControlRuns
	if passed := s.For(Prove).Under(proof.Plan).Passing(); len(passed) > 0 {
		f.Passing = passed.First()
	}
	f.Overwrite = causal.Overwrite(f.Failing.Trace, f.Failure.At)
	for _, edit := range proof.Remedy {
		if undone := causal.OnlyUndone(f.Passing.Trace, edit.At, summaries.Final().Step); undone.Type != "" {
			f.Undone = undone
		}
	}
	edit := proof.Remedy[len(proof.Remedy)-1]
	from := summaries.Last(func(c causal.StepSummary) bool { return c.Point() == edit.At.Point() })
	f.HidesStart = from >= 0 && summaries.Final().HasConsistently && !summaries[from:].Sum().Wrote() && edit.Kind != model.RemedyMove
}
