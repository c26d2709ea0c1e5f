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
	// maxAids is how many changes one remedy may have. A spec that needs more has several races.
	maxAids = 4
	// maxLuck is the chance that a plan which fails only at times passes all runs of one question.
	maxLuck = 0.05
	// oftenFails is the share of its controls that a spec must fail to be examined with no plan.
	oftenFails = 0.25
)

// answer is the result of an experiment that may still be running.
type answer int

const (
	pending answer = iota
	yes
	no
)

// examination is the search for the aid that one plan needs.
type examination struct {
	inquiry
	id string
	// base is the plan with the aids that were found so far, and failing a run of it.
	base    model.Plan
	failing judge.Record
	steps   causal.Courses
	// failed is the step that fails, after which a trial need not go on.
	failed model.Site
	// runs is how many must pass to show that a change rescues the plan.
	runs int
	// earlier is the step of the aid that was found last, which the next one often has too.
	earlier model.Step
}

// findRemedy looks for the smallest change to the test's timing that makes a failure go, and proves it. If
// there is none, it asks whether a controller is to blame. It reports whether it has got as far as it can.
func (in inquiry) findRemedy(id string) bool {
	first, found := in.examine(id)
	if !found {
		return true
	}
	var remedy model.Remedy
	for x, more := first, yes; more == yes; {
		aid, result := model.Aid{}, no
		if len(remedy.Holds()) < maxAids {
			aid, result = x.findAid()
		}
		switch {
		case result == pending:
			return false
		case result == no && remedy == nil:
			return x.diagnose(aid.At)
		case result == no || repeats(remedy, aid):
			return first.proveBeside(remedy, x, aid.At)
		case aid.Kind == model.RemedyTransient:
			late := confirming(id, x.settleAt(aid.At))
			late.Remedy = model.Remedy{aid}
			return in.confirm(Proving, late)
		}
		remedy = withAid(remedy, aid)
		if x, more = first.stillFailing(remedy); more == pending {
			return false
		}
	}
	remedy, done := trimmed(remedy, first.suffices)
	return done && first.prove(remedy)
}

// proveBeside is for a remedy with which another plan has failed. Unless that was chance, it is a second race.
func (x examination) proveBeside(remedy model.Remedy, remaining examination, settles model.Step) (done bool) {
	q := confirming(x.id, remaining.base)
	q.Remedy = remedy
	if !x.confirm(Proving, q) {
		return false
	}
	proved := x.prove(remedy)
	return (!judge.Significant(x.evidence.CountsOf(q.Plan, x.id)) || remaining.diagnose(settles)) && proved
}

// trimmed drops each aid that the later ones have made needless. The last was found with the others on, so it stays.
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
func (x examination) suffices(remedy model.Remedy) answer {
	for _, r := range x.plans() {
		if _, rescued := x.tryPlan(slices.Concat(r.Plan, remedy.Holds())); rescued != yes {
			return rescued
		}
	}
	return yes
}

// plans returns a run of each plan that a remedy must rescue.
func (x examination) plans() judge.Spec {
	return append(judge.Spec{x.failing}, x.failedPlans(x.id)...).Distinct()
}

// examine starts from the failure's best plan or, if it often fails by itself, from none.
func (in inquiry) examine(id string) (x examination, found bool) {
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
	return examination{inquiry: in, id: id, base: best.Plan, failing: best, steps: best.Courses(), failed: best.Courses().Final().Site(), runs: runs}, true
}

// findAid tries each kind of change. One that finds none may still return the step at which settling helps.
func (x examination) findAid() (settles model.Aid, result answer) {
	ways := []func() (model.Aid, answer){x.retryConflict, x.tooEarly, x.retryRefusal, x.tooLate}
	// The plan says who was late.
	if len(x.base) > 0 && !slices.ContainsFunc(x.base, func(h model.Hold) bool { return h.Kind != model.KindTest && h.Kind != model.KindStep }) {
		ways = []func() (model.Aid, answer){x.retryConflict, x.tooLate, x.tooEarly, x.retryRefusal}
	}
	for _, way := range ways {
		aid, result := way()
		if result == pending || result == yes && !x.isRefuted(aid) {
			return aid, result
		}
		if result == no {
			settles.At = cmp.Or(settles.At, aid.At)
		}
	}
	if settles.At != (model.Step{}) {
		return settles, no
	}
	return x.tooEarlyInAHelper()
}

func (x examination) isRefuted(aid model.Aid) bool {
	return len(aid.Holds) > 0 && x.evidence.Refutes(x.id, aid.Holds[len(aid.Holds)-1])
}

// repeats reports whether the remedy has that aid already, which it has if a run with it failed by chance.
func repeats(remedy model.Remedy, aid model.Aid) bool {
	return slices.ContainsFunc(remedy, func(other model.Aid) bool {
		return other.Kind == aid.Kind && other.At == aid.At && slices.Equal(other.Facts, aid.Facts)
	})
}

// withAid joins the waits at one step.
func withAid(remedy model.Remedy, aid model.Aid) model.Remedy {
	remedy = slices.Clone(remedy)
	if n := len(remedy) - 1; n >= 0 && remedy[n].Kind == model.RemedyWait && aid.Kind == model.RemedyWait && remedy[n].At == aid.At {
		aid.Since = remedy[n].Since
		aid.Facts, aid.Holds = slices.Concat(remedy[n].Facts, aid.Facts), slices.Concat(remedy[n].Holds, aid.Holds)
		remedy = remedy[:n]
	}
	return append(remedy, aid)
}

// stillFailing tries a remedy under each plan that has had the failure, since a fact may come before the state
// that it stands for. With yes it returns one that needs more.
func (x examination) stillFailing(remedy model.Remedy) (examination, answer) {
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
			other.failing, other.steps, other.earlier = run, run.Courses(), remedy[len(remedy)-1].At
			return other, yes
		}
	}
	return x, result
}

// try runs the plan with further holds. It answers yes if they rescue it, and returns a run that shows the answer.
func (x examination) try(holds model.Plan) (judge.Record, answer) {
	return x.tryPlan(slices.Concat(x.base, holds))
}

func (x examination) tryPlan(plan model.Plan) (judge.Record, answer) {
	q := judge.Question{Purpose: judge.Narrow, About: x.id, Trial: x.looking(plan)}
	q.LastStep = x.failed
	answers, _ := x.want(Proving, 0, q)
	if spoilt := answers.Where(func(r judge.Record) bool { return !r.Rescues(x.failing) }); len(spoilt) > 0 {
		return spoilt.First(), no
	}
	if _, complete := x.want(Proving, x.runs, q); !complete {
		return judge.Record{}, pending
	}
	return answers.First(), yes
}

// prove runs the plan with the remedy until the counts are clear, and reports whether they are.
func (x examination) prove(remedy model.Remedy) bool {
	// An edit that the second reconcile would save is a workaround. That must be known before the remedy is.
	for i, aid := range remedy {
		from := x.steps.Last(func(c causal.Course) bool { return c.Site() == aid.At.Site() })
		reorders := aid.Kind == model.RemedyMove || aid.Kind == model.RemedyWait && x.steps[max(from, 0):].Sum().Wrote()
		if q, possible := x.secondReconcile(remedy[:i].Holds()); reorders && possible {
			if _, done := x.want(Proving, 1, q); !done {
				return false
			}
		}
	}
	q := judge.Question{Purpose: judge.Prove, About: x.id, Remedy: remedy, Trial: model.Trial{Plan: slices.Concat(x.base, remedy.Holds())}}
	for runs := judge.Runs; !x.evidence.Proves(q) && runs <= maxRuns; runs += judge.Runs {
		answers, ran := x.want(Proving, runs, q)
		switch {
		case len(answers.Failing(x.id)) > 0:
			return true
		case !x.wantRuns(x.base, runs) || !ran:
			return false
		}
	}
	return x.tryNewPlanes(Proving, x.evidence.Showing(x.id), x.id, x.sample(x.base))
}

// sample is the question whose answers say how often a plan fails.
func (x examination) sample(plan model.Plan) judge.Question {
	if len(plan) == 0 {
		return judge.Question{Purpose: judge.Control}
	}
	return judge.Question{Purpose: judge.Confirm, About: x.id, Trial: model.Trial{Plan: plan, Options: model.Options{Hopeless: x.hopeless}}}
}

func (x examination) wantRuns(plan model.Plan, runs int) (complete bool) {
	q := x.sample(plan)
	special := x.evidence.For(q.Purpose).Under(plan).Count(judge.Record.IsSpecial)
	_, complete = x.want(Proving, runs-special, q)
	return complete
}

// looking polls as the spec does where the answer may depend on that: with no hold, with timed ones, and with a wait for a
// fact, which in a hurried run may be a bystander.
func (x examination) looking(plan model.Plan) model.Trial {
	trial := x.inquiry.looking(plan)
	trial.Looking = trial.Looking && len(x.failing.Plan) > 0 && !slices.ContainsFunc(plan, func(h model.Hold) bool { return h.Until.State == model.StateFact })
	return trial
}

func (x examination) stepHold(step model.Step, until model.State) model.Hold {
	return TimingOf(x.reference()).Until(step.Site(), model.Until{State: until})
}

func (x examination) settleAt(step model.Step) model.Plan {
	return model.Plan{x.stepHold(step, model.StateSettled)}
}

// settleFrom settles before that step and each later one. It is empty past the step that failed.
func (x examination) settleFrom(i int) model.Plan {
	if i >= len(x.steps) {
		return nil
	}
	hold := x.stepHold(model.Step{}, model.StateSettled)
	hold.From = x.steps[i].Site()
	hold.Kind, hold.When = hold.From.Kind, hold.From.When
	return model.Plan{hold}
}
