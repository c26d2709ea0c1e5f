package search

import (
	"math"
	"slices"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

// Timed holds find what depends on a controller's timers, and those are mostly of these lengths.
const shortestHold, longestHold = 50 * time.Millisecond, 3 * time.Second

// randomPriorities ranks some actors at random, and changes that at one or two passages.
func randomPriorities(t traces) (plans []model.Plan) {
	for range ahead {
		run := t.runs[t.rand.IntN(len(t.runs))]
		passages := slices.DeleteFunc(slices.Clone(run.Trace), func(e model.Event) bool {
			return e.Type != model.Passed || e.Repeat || causal.Incidental(e)
		})
		if len(passages) == 0 {
			continue
		}
		var plan model.Plan
		for range 1 + t.rand.IntN(2) {
			plan = append(plan, randomHold(t, passages[t.rand.IntN(len(passages))]))
		}
		actors := actorsOf(run.Trace)
		for _, i := range t.rand.Perm(len(actors))[:t.rand.IntN(min(len(actors), 2)+1)] {
			plan = append(plan, t.Starve(actors[i]))
		}
		plans = append(plans, plan)
	}
	return plans
}

func randomHold(t traces, passage model.Event) model.Hold {
	site := causal.Name(passage).At([]model.When{model.Before, model.After}[t.rand.IntN(2)])
	switch {
	case t.rand.IntN(3) == 0:
		length := float64(shortestHold) * math.Pow(float64(longestHold/shortestHold), t.rand.Float64())
		return model.Hold{Site: site, For: model.Length(time.Duration(length).Round(10 * time.Millisecond))}
	case passage.Actor == model.ActorTest:
		return t.Last(site)
	}
	t.Patience = maxPatience
	return t.Starve(site)
}
