package search

import (
	"slices"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

const (
	// sharpRuns failures in a row make a plan worth confirming.
	sharpRuns = 2
	// sureRuns failures in a row are luck once in 165 times, for a plan that fails three runs in five. Five are once in 13.
	sureRuns = 2 * judge.Runs
)

// sharpen is for a failure that a plan has left to chance. It looks for the order that decides, and goes through
// the plans that may force it until one always fails.
func (in inquiry) sharpen(id string) answer {
	weak := in.failedPlans(id).Where(func(r judge.Record) bool { return len(in.passesUnder(r.Plan)) > 0 })
	if len(weak) == 0 {
		return no
	}
	found := in.evidence.Finding(id)
	if found.Verdict == judge.Race && found.Failed == found.Runs && found.Runs >= sureRuns {
		return no
	}
	sharper := in.sharperThan(id, weak.First().Plan)
	candidates := append(in.forcedAndFailed(id), sharper[:min(len(sharper), maxTries)]...)
	if found.Verdict == judge.Race {
		candidates = append([]model.Plan{found.Plan}, candidates...)
	}
	var promising []judge.Question
	tried := true
	for _, plan := range candidates {
		if len(in.passesUnder(plan)) > 0 {
			continue
		}
		// The chance may lie in the spec's own polling, so this is no look.
		q := judge.Question{Purpose: judge.Narrow, About: id, Trial: model.Trial{Plan: plan, Hopeless: in.hopeless}}
		answers, ran := in.want(Proving, 1, q)
		tried = tried && ran
		if len(answers.Failing(id)) == len(answers) && !slices.ContainsFunc(answers, in.evidence.IsSlow) {
			promising = append(promising, q)
		}
	}
	switch {
	case !tried:
		return pending
	case len(promising) == 0:
		return no
	}
	best := promising[0]
	if _, sharp := in.want(Proving, sharpRuns, best); !sharp || !in.confirm(Proving, confirming(id, best.Plan)) {
		return pending
	}
	best.Purpose = judge.Confirm
	if _, sure := in.want(Proving, sureRuns, best); !sure {
		return pending
	}
	return yes
}

// passesUnder returns the runs that passed while a plan was being confirmed.
func (in inquiry) passesUnder(plan model.Plan) judge.Spec {
	return in.evidence.For(judge.Confirm).Under(plan).Passing()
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
	passing := in.passesUnder(weak).First()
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
