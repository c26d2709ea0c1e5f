package search

import (
	"slices"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

// sharpRuns failures in a row show that a plan is better, and not lucky.
const sharpRuns = 2

// sharpen is for a failure whose first plan is weak. It looks for the order that this leaves to chance, and
// confirms the plan with that forced too.
func (in inquiry) sharpen(id string) answer {
	weak := in.failedPlans(id).First().Plan
	if len(weak) == 0 || !in.isWeak(weak) {
		return no
	}
	if f := in.evidence.Finding(id); f.Verdict == judge.Race && !in.isWeak(f.Plan) {
		return no
	}
	sharper := in.sharperThan(id, weak)
	var promising []judge.Question
	tried := true
	for _, plan := range append(in.forcedAndFailed(id), sharper[:min(len(sharper), maxTries)]...) {
		// The chance may lie in the spec's own polling, so this is no look.
		q := judge.Question{Purpose: judge.Narrow, About: id, Trial: model.Trial{Plan: plan, Hopeless: in.hopelessAfter()}}
		answers, ran := in.want(Proving, 1, q)
		tried = tried && ran
		if len(answers.Failing(id)) == len(answers) && !slices.ContainsFunc(answers, in.evidence.IsSlow) && !in.isWeak(plan) {
			promising = append(promising, q)
		}
	}
	switch {
	case !tried:
		return pending
	case len(promising) == 0:
		return no
	}
	if _, sharp := in.want(Proving, sharpRuns, promising[0]); !sharp || !in.confirm(Proving, confirming(id, promising[0].Plan)) {
		return pending
	}
	return yes
}

// forcedAndFailed returns the first plans of round 2 that had the failure. In a spec that often fails by itself,
// those of round 1 have taken the places for confirming by chance.
func (in inquiry) forcedAndFailed(id string) (plans []model.Plan) {
	for _, r := range in.evidence.Showing(id).Where(func(r judge.Record) bool { return r.Stage == 2 }).Distinct() {
		plans = append(plans, r.Plan)
	}
	return plans[:min(len(plans), maxPlans)]
}

// sharperThan adds to a plan each order in which its failing and passing runs differ.
func (in inquiry) sharperThan(id string, weak model.Plan) (plans []model.Plan) {
	failing := in.evidence.Showing(id).Under(weak).First()
	passing := in.evidence.For(judge.Confirm).Under(weak).Passing().First()
	free := slices.DeleteFunc(actorsOf(passing.Trace), func(actor model.Site) bool {
		return slices.ContainsFunc(weak, func(h model.Hold) bool { return h.Site == actor })
	})
	for _, o := range causal.Differences(failing.Trace, passing.Trace, free) {
		force := model.Plan{in.forcing().Force(o)}
		if o.First.Kind == model.KindTest {
			force = in.forcing().ForceThrough(o)
		}
		plans = append(plans, slices.Concat(force, weak))
	}
	return plans
}
