package search

import (
	"cmp"
	"math"
	"slices"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

const (
	// maxEdits limits the edits in one remedy. A spec that needs more has several races.
	maxEdits = 4
	// maxLuck is the accepted chance that an intermittently failing plan passes all runs of one query.
	maxLuck = 0.05
	// oftenFails is the share of controls that must fail for a remedy to be sought without a plan.
	oftenFails = 0.25
)

// answer is the result of an experiment that may still be running.
type answer int

const (
	pending answer = iota
	yes
	no
)

// remedySearch searches for the edit that makes one failing plan pass.
type remedySearch struct {
	scenarioSearch
	id string
	// base is the plan plus the edits found so far, and failing is a run of it that failed.
	base    model.Plan
	failing judge.Record
	steps   causal.StepSummaries
	// failed is the failing step. A trial can stop once it is past this step.
	failed model.Point
	// runs is how many trials must pass to show that an edit rescues the plan.
	runs int
	// earlier is the step of the previous edit. The next edit is often at the same step.
	earlier model.Step
}

// findRemedy looks for the smallest change to the test's timing that removes a failure, and proves it.
// If there is none, it tests whether a controller is to blame. It reports whether it is done.
func (in scenarioSearch) findRemedy(id string) bool {
	first, found := in.startRemedySearch(id)
	if !found {
		return true
	}
	var remedy model.Remedy
	for x, more := first, yes; more == yes; {
		edit, result := model.Edit{}, no
		if len(remedy.Holds()) < maxEdits {
			edit, result = x.findEdit()
		}
		switch {
		case result == pending:
			return false
		case result == no && remedy == nil:
			return x.diagnose(edit.At)
		case result == no || x.repeats(remedy, edit):
			return first.proveBeside(remedy, x, edit.At)
		case edit.Kind == model.RemedyTransient:
			late := confirming(id, x.drainAt(edit.At))
			late.Remedy = model.Remedy{edit}
			return in.confirm(Proving, late)
		}
		remedy = withEdit(remedy, edit)
		if x, more = first.stillFailing(remedy); more == pending {
			return false
		}
	}
	remedy, done := trimmed(remedy, first.suffices)
	return done && first.prove(remedy)
}

// proveBeside proves a remedy under which another plan still failed. Unless that was chance, it is diagnosed as a second race.
func (x remedySearch) proveBeside(remedy model.Remedy, remaining remedySearch, drainAt model.Step) (done bool) {
	q := confirming(x.id, remaining.base)
	q.Remedy = remedy
	if !x.confirm(Proving, q) {
		return false
	}
	proved := x.prove(remedy)
	return (!judge.Significant(x.evidence.CountsOf(q.Plan, x.id)) || remaining.diagnose(drainAt)) && proved
}

// trimmed drops the edits that later ones made unnecessary. The last edit always stays: it was found with the others applied.
func trimmed(remedy model.Remedy, suffices func(model.Remedy) answer) (_ model.Remedy, done bool) {
	for i := len(remedy) - 2; i >= 0; i-- {
		shorter := slices.Concat(remedy[:i], remedy[i+1:])
		switch suffices(shorter) {
		case pending:
			return nil, false
		case yes:
			remedy = shorter
		}
	}
	return remedy, true
}

// suffices answers yes if a remedy rescues each plan that has had the failure.
func (x remedySearch) suffices(remedy model.Remedy) answer {
	for _, r := range x.plans() {
		if _, rescued := x.tryPlan(slices.Concat(r.Plan, remedy.Holds())); rescued != yes {
			return rescued
		}
	}
	return yes
}

// plans returns a run of each plan that a remedy must rescue.
func (x remedySearch) plans() judge.Evidence {
	return append(judge.Evidence{x.failing}, x.failedPlans(x.id)...).Distinct()
}

// startRemedySearch starts from the failure's best plan, or from an empty plan if the controls often fail.
func (in scenarioSearch) startRemedySearch(id string) (x remedySearch, found bool) {
	best, significant := in.evidence.BestPlan(id)
	c := in.evidence.CountsOf(best.Plan, id)
	if !significant {
		best, c = in.evidence.Showing(id).For(judge.Control).First(), in.evidence.CountsOf(nil, id)
		if c.Runs < judge.Runs || c.Failed <= 1 || float64(c.Failed) < oftenFails*float64(c.Runs) {
			return x, false
		}
	}
	if best.Seq == 0 || best.Failure.Outside || best.Plan.HasFault() || best.Plan.AwaitsSecond() || best.StepsTaken == 0 {
		return x, false
	}
	runs := max(1, int(math.Ceil(math.Log(maxLuck)/math.Log(1-float64(c.Failed)/float64(c.Runs)))))
	return remedySearch{scenarioSearch: in, id: id, base: best.Plan, failing: best, steps: best.StepSummaries(), failed: best.StepSummaries().Final().Point(), runs: runs}, true
}

// findEdit tries each kind of edit. If none works, it may still return the step at which draining rescues the spec.
func (x remedySearch) findEdit() (drainAt model.Edit, result answer) {
	strategies := []func() (model.Edit, answer){x.retryConflict, x.tooEarly, x.retryRefusal, x.tooLate}
	// If the plan delays only the test, the test is probably too late, so try that first.
	if x.base.DelaysOnlyTheTest() {
		strategies = []func() (model.Edit, answer){x.retryConflict, x.tooLate, x.tooEarly, x.retryRefusal}
	}
	for _, strategy := range strategies {
		edit, result := strategy()
		if result == pending || result == yes && !x.isRefuted(edit) {
			return edit, result
		}
		if result == no {
			drainAt.At = cmp.Or(drainAt.At, edit.At)
		}
	}
	if drainAt.At != (model.Step{}) {
		return drainAt, no
	}
	return x.tooEarlyInAHelper()
}

func (x remedySearch) isRefuted(edit model.Edit) bool {
	return len(edit.Holds) > 0 && x.evidence.Refutes(x.id, edit.Holds[len(edit.Holds)-1])
}

// repeats reports whether the remedy already contains the edit, or a poll around it. That happens if a run with the remedy failed by chance.
func (x remedySearch) repeats(remedy model.Remedy, edit model.Edit) bool {
	place := func(step model.Step) int {
		return x.steps.Last(func(c causal.StepSummary) bool { return c.Step == step })
	}
	return slices.ContainsFunc(remedy, func(other model.Edit) bool {
		within := edit.Kind == model.RemedyPoll && other.Through == edit.Through && place(other.At) <= place(edit.At)
		return other.Kind == edit.Kind && (other.At == edit.At || within) && slices.Equal(other.Postconditions, edit.Postconditions)
	})
}

// withEdit appends an edit to a remedy, merging consecutive waits at the same step.
func withEdit(remedy model.Remedy, edit model.Edit) model.Remedy {
	remedy = slices.Clone(remedy)
	if n := len(remedy) - 1; n >= 0 && remedy[n].Kind == model.RemedyWait && edit.Kind == model.RemedyWait && remedy[n].At == edit.At {
		edit.Since = remedy[n].Since
		edit.Postconditions, edit.Holds = slices.Concat(remedy[n].Postconditions, edit.Postconditions), slices.Concat(remedy[n].Holds, edit.Holds)
		remedy = remedy[:n]
	}
	return append(remedy, edit)
}

// stillFailing tries a remedy under every plan that had the failure, since a postcondition may become true before
// the state that it stands for. If it answers yes, it also returns the search for a plan that needs another edit.
func (x remedySearch) stillFailing(remedy model.Remedy) (remedySearch, answer) {
	result := no
	if x.rounds && x.search.has(PhaseRound1) && !x.doneWithRound1() {
		result = pending
	}
	for _, r := range x.plans() {
		other := x
		other.base = slices.Concat(r.Plan, remedy.Holds())
		switch run, rescued := other.try(nil); {
		case rescued == pending:
			result = pending
		case rescued == no && run.Failed(x.id) && run.Trace != nil && result == no:
			other.failing, other.steps, other.earlier = run, run.StepSummaries(), remedy[len(remedy)-1].At
			return other, yes
		}
	}
	return x, result
}

// try runs the base plan with extra holds. It answers yes if they rescue the spec, and returns a run that shows the result.
func (x remedySearch) try(holds model.Plan) (judge.Record, answer) {
	return x.tryPlan(slices.Concat(x.base, holds))
}

func (x remedySearch) tryPlan(plan model.Plan) (judge.Record, answer) {
	q := judge.Query{Purpose: judge.Bisect, About: x.id, Trial: x.exploratory(plan)}
	q.LastStep = x.failed
	results, _ := x.schedule(Proving, 0, q)
	if spoilt := results.Where(func(r judge.Record) bool { return !r.Rescues(x.failing) }); len(spoilt) > 0 {
		return spoilt.First(), no
	}
	if _, complete := x.schedule(Proving, x.runs, q); !complete {
		return judge.Record{}, pending
	}
	return results.First(), yes
}

// prove runs the plan with the remedy until the counts are conclusive, and reports whether it is done.
func (x remedySearch) prove(remedy model.Remedy) bool {
	// An edit is a workaround if a resync would make it unnecessary. Check that before the remedy is proved and reported.
	for i, edit := range remedy {
		from := x.steps.Last(func(c causal.StepSummary) bool { return c.Point() == edit.At.Point() })
		reorders := edit.Kind == model.RemedyMove || edit.Kind == model.RemedyWait && x.steps[max(from, 0):].Sum().Wrote()
		if q, possible := x.resync(remedy[:i].Holds()); reorders && possible && x.tryResync(q) == pending {
			return false
		}
	}
	q := judge.Query{Purpose: judge.Prove, About: x.id, Remedy: remedy, Trial: model.Trial{Plan: slices.Concat(x.base, remedy.Holds())}}
	for runs := judge.Runs; !x.evidence.Proves(q) && runs <= maxRuns; runs += judge.Runs {
		results, ran := x.schedule(Proving, runs, q)
		switch {
		case len(results.Failing(x.id)) > 0:
			return true
		case !x.scheduleRuns(x.base, runs) || !ran:
			return false
		}
	}
	return x.tryNewPlanes(Proving, x.evidence.Showing(x.id), x.id, x.sample(x.base))
}

// sample returns the query that measures how often a plan fails.
func (x remedySearch) sample(plan model.Plan) judge.Query {
	if len(plan) == 0 {
		return judge.Query{Purpose: judge.Control}
	}
	return judge.Query{Purpose: judge.Confirm, About: x.id, Trial: model.Trial{Plan: plan, Options: model.Options{IdleTimeout: x.idleTimeout}}}
}

func (x remedySearch) scheduleRuns(plan model.Plan, runs int) (complete bool) {
	q := x.sample(plan)
	special := x.evidence.For(q.Purpose).Under(plan).Count(judge.Record.IsSpecial)
	_, complete = x.schedule(Proving, runs-special, q)
	return complete
}

// exploratory turns off fast polling where it could change the result: with no holds, with timed holds, and
// with a wait for a postcondition, since fast polling can make an unrelated postcondition appear to work.
func (x remedySearch) exploratory(plan model.Plan) model.Trial {
	trial := x.scenarioSearch.exploratory(plan)
	trial.FastPolling = trial.FastPolling && len(x.failing.Plan) > 0 && !slices.ContainsFunc(plan, func(h model.Hold) bool { return h.Until.State == model.StatePostcondition })
	return trial
}

func (x remedySearch) stepHold(step model.Step, until model.State) model.Hold {
	return TimingOf(x.reference()).Until(step.Point(), model.Until{State: until})
}

func (x remedySearch) drainAt(step model.Step) model.Plan {
	return model.Plan{x.stepHold(step, model.StateDrained)}
}

// drainFrom returns a plan that drains before step i and every later step. It is empty if i is past the failing step.
func (x remedySearch) drainFrom(i int) model.Plan {
	if i >= len(x.steps) {
		return nil
	}
	hold := x.stepHold(model.Step{}, model.StateDrained)
	hold.From = x.steps[i].Point()
	hold.Kind, hold.When = hold.From.Kind, hold.From.When
	return model.Plan{hold}
}
