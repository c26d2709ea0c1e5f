package search

import (
	"slices"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

// diagnose asks whether a controller is to blame where no remedy was found, and what would repair it. settles is the step at
// which settling helps, if there is one.
func (x examination) diagnose(settles model.Step) (done bool) {
	if x.requeueRescues(settles) == pending {
		return false
	}
	f := x.evidence.Finding(x.id)
	if f.Blame != judge.BlameController {
		return true
	}
	var repairs []model.Hold
	stale := causal.StaleReads(x.failing.Trace, x.failing.Failure.At)
	for _, lapse := range stale[:min(len(stale), maxTries)] {
		repairs = append(repairs, x.forcing().Live(lapse.Read))
	}
	if f.MissedWakeUp && f.Lapse.Read.Type != "" {
		repairs = append(repairs, x.forcing().Watch(f.Lapse.Read))
	}
	done = true
	for _, repair := range repairs {
		done = x.tryRepair(repair) && done
	}
	return done
}

// requeueRescues answers yes if the spec passes once every object is reconciled again.
func (x examination) requeueRescues(settles model.Step) answer {
	q, possible := x.secondReconcile(nil)
	if !possible {
		return no
	}
	q.Remedy = model.Remedy{{At: settles}}
	answers, ran := x.want(Proving, 1, q)
	if ran && answers[0].Rescues(x.failing) {
		return yes
	} else if ran {
		_, ran = x.want(Proving, judge.DiagnosisRuns, q)
	}
	if !ran {
		return pending
	}
	return no
}

// tryRepair runs the plan with a change to a controller until it fails or the counts are clear, and reports whether that is done.
func (x examination) tryRepair(repair model.Hold) (done bool) {
	q := judge.Question{Purpose: judge.Repair, About: x.id, Trial: x.looking(append(slices.Clone(x.base), repair))}
	q.LastStep = x.failed
	for runs := 1; runs <= maxRuns && !x.evidence.Repairs(q.Plan, x.failing); runs += judge.RepairRuns - 1 {
		answers, ran := x.want(Proving, runs, q)
		if slices.ContainsFunc(answers, func(r judge.Record) bool { return !r.Rescues(x.failing) || !r.Fired[len(x.base)] }) {
			return true
		} else if !ran {
			return false
		}
	}
	return true
}

// secondReconcile returns the trial that requeues every object where the spec would fail: in the wait that fails, or
// else before the read that feeds the assertion.
func (x examination) secondReconcile(earlierAids model.Plan) (q judge.Question, possible bool) {
	at := len(x.steps) - 1
	hold := x.stepHold(x.steps[at].Step, model.StateReconciled)
	if !x.steps[at].Waits {
		at = max(x.steps.Last(causal.Course.Wrote)+1, x.steps.Last(func(c causal.Course) bool { return c.Calls > 0 }))
		if at == len(x.steps) {
			return q, false // the step that fails is a write, so no state has stayed wrong
		}
		hold = x.stepHold(x.steps[at].Step, model.StateReconciled)
		hold.When = model.Before
	}
	q = judge.Question{Purpose: judge.Diagnose, About: x.id, Trial: x.looking(slices.Concat(x.base, earlierAids, model.Plan{hold}))}
	q.LastStep = x.failed
	return q, true
}
