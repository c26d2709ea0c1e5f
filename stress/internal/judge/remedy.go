package judge

import (
	"slices"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge/causal"
	"github.com/unflake/unflake/stress/internal/judge/stats"
)

// Blame says whose fault a race is. It is empty where no experiment shows that.
type Blame string

// Those who can be to blame.
const (
	BlameSpec       Blame = "spec"
	BlameController Blame = "controller"
)

// Diagnosis is what the experiments on a race have shown.
type Diagnosis struct {
	// Remedy is set once it is proved. With it, RemedyFailed of RemedyRuns failed.
	Remedy                   model.Remedy
	RemedyFailed, RemedyRuns int
	Blame                    Blame
	// MissedWakeUp is set if the second reconcile makes the spec pass.
	MissedWakeUp bool
	// HidesStart is set if the remedy waits for what a Consistently then asserts.
	HidesStart bool
	// Overwrite is a controller's write that undid one of the test's, which it had not read.
	Overwrite model.Event
	// Undone is a change that a controller made and took back, if that is all that the remedy waits for.
	Undone model.Event
	// Partial is the remedy of another race at the same statement, with which this one still fails.
	Partial model.Remedy
	// DrainAt is the step at which settling helps, where no fact does.
	DrainAt model.Step
	// Tried is the facts for which a wait did not help, where no remedy was found.
	Tried        []model.Postcondition
	MissedChange causal.MissedChange
	// LiveReadRepairs is set if the plan passes once the read of Lapse goes to the API server, and WatchRepairs if it
	// passes once the controller watches that read's resource.
	LiveReadRepairs, WatchRepairs bool
}

// IsWorkaround reports whether the remedy may hide something that a person should weigh.
func (d Diagnosis) IsWorkaround() bool {
	return d.Remedy != nil && (d.MissedWakeUp || d.HidesStart || d.Overwrite.Type != "" || d.Undone.Type != "")
}

// StepSummaries returns the steps of a failing run, up to the one that failed.
func (r Record) StepSummaries() causal.StepSummaries {
	return causal.StepSummariesOf(r.Trace, r.Failure.At)
}

// HeldActor names the controller that the plan is about, if it is about one.
func (r Record) HeldActor() string {
	if len(r.Plan) == 0 || r.Plan[0].Actor == model.ActorTest {
		return ""
	}
	return r.Plan[0].Actor
}

// Rescues reports whether a trial got past the step at which another failed. It may have met a later race.
func (r Record) Rescues(failing Record) bool {
	return r.Passed() || r.Skipped == model.PastLastStep || r.Failure != nil && !r.Failed(failing.Failure.ID) && r.StepsTaken > failing.StepsTaken
}

// TookEffect reports whether the plan's first hold and each hold of the remedy did what it was there for.
func (r Record) TookEffect() bool {
	return !r.HitLimit && (len(r.Fired) == 0 || r.Fired[0]) && !slices.Contains(r.Fired[len(r.base()):], false)
}

// base is the plan without its remedy.
func (q Query) base() model.Plan { return q.Plan[:len(q.Plan)-len(q.Remedy.Holds())] }

// ProofCounts sets the failures of a question's plan without its remedy against those with it.
func (s Evidence) ProofCounts(q Query) stats.Counts {
	c := s.CountsOf(q.base(), q.About)
	failing := s.Showing(q.About).Under(q.base()).First()
	with := s.For(Prove).Under(q.Plan)
	c.ControlFailed = len(with.Failing(q.About))
	c.ControlRuns = c.ControlFailed + with.Count(func(r Record) bool { return failing.Seq > 0 && r.TookEffect() && r.Rescues(failing) })
	return c
}

// Proves reports whether the remedy of a question decides between its failure and a pass.
func (s Evidence) Proves(q Query) bool {
	c := s.ProofCounts(q)
	// Many remedies are tried on a spec that fails by itself, and one of them will pass a few runs by luck.
	if len(s.For(Control).Failing(q.About)) > 0 {
		return c.ControlFailed == 0 && c.Fisher() < maxChanceIfFlaky
	}
	return c.ControlFailed == 0 && c.ControlRuns >= Runs && c.Fisher() < maxChance
}

// proofOf returns a run of the last remedy that was proved, since a later one covers more plans.
func (s Evidence) proofOf(id string) (proof Record, proved bool) {
	about := s.Where(func(r Record) bool { return r.About == id && r.Remedy != nil })
	for _, r := range about.firstOfEach(func(r Record) string { return r.key }) {
		// What shows a state to pass by is that the spec fails when it is late, and passes when it is not.
		transient := r.Purpose == Confirm && r.Remedy[0].Kind == model.RemedyTransient && Significant(s.CountsOf(r.Plan, id))
		if transient || r.Purpose == Prove && s.Proves(r.Query) && len(r.Remedy.Holds()) >= len(proof.Remedy.Holds()) {
			proof, proved = r, true
		}
	}
	return proof, proved
}

// DiagnosisRuns must have the failure for the state to count as staying wrong. One run may be slow, or fail by chance.
const DiagnosisRuns = 2

// diagnose gives a race its remedy and its blame. proof may be the zero Record.
func (s Evidence) diagnose(f *Finding, proof Record) {
	id, summaries := f.Failure.ID, f.Failing.StepSummaries()
	diagnoses := s.Where(func(r Record) bool {
		return r.Purpose == Diagnose && r.About == id && (r.Remedy == nil) == (proof.Seq > 0)
	})
	second := diagnoses.Latest()
	staysWrong := diagnoses.Count(func(r Record) bool { return r.Failed(id) || r.Skipped == model.StuckInLastStep }) >= DiagnosisRuns
	f.MissedChange = causal.StaleRead(f.Failing.Trace, f.Failure.At)
	for _, r := range diagnoses {
		if _, reconciled := r.Trace.Last(model.Resynced); !reconciled || !r.Rescues(f.Failing) {
			continue
		}
		// One pass may be luck, so a controller must have changed something too, unless the spec looks at memory.
		missed, inMemory := causal.MissedWakeUp(r.Trace), summaries.Last(causal.StepSummary.WatchesMemory) == len(summaries)-1
		if missed.Corrected.Type != "" || inMemory {
			f.MissedWakeUp, f.MissedChange = true, missed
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

// Refutes reports whether a proof has failed whose remedy ended with this hold.
func (s Evidence) Refutes(id string, hold model.Hold) bool {
	return slices.ContainsFunc(s.For(Prove), func(r Record) bool {
		return r.About == id && r.Plan[len(r.Plan)-1] == hold && (r.Failed(id) || r.HitLimit && hold.Until.State == model.StatePostcondition)
	})
}

// missedChangeAfterDraining prefers what happened from the step on at which settling helps.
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
