package search

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/unflake/unflake/internal/engine"
	"github.com/unflake/unflake/stress/internal/trial"
)

const (
	// maxParts is into how many parts a plan is cut at first.
	maxParts = 6
	// floor is the shortest margin that can be told from none.
	floor = 5 * time.Millisecond
)

// shrink removes holds until none can go. One failure keeps a smaller plan; it takes
// two passes to reject one. The result is nil if the failure never came again.
func (s *Search) shrink(ctx context.Context, plan engine.Plan, failing engine.Trace, f trial.Failure) (engine.Plan, error) {
	passes := map[string]int{}
	// firstToFail tries each round of plans in turn.
	firstToFail := func(rounds ...[]engine.Plan) (found engine.Plan, err error) {
		for i := 0; i < len(rounds) && found == nil && err == nil; i++ {
			var trials []trial.Trial
			for _, p := range rounds[i] {
				if passes[fmt.Sprint(p)] < 2 {
					trials = append(trials, s.trialOf(p, f))
				}
			}
			_, err = s.batch(ctx, trials, func(r result) bool {
				if r.Failed(f.ID) {
					found = r.Plan
				} else {
					passes[fmt.Sprint(r.Plan)]++
				}
				return found != nil
			})
		}
		return found, err
	}

	// Most failures need one hold, so the parts go before the whole.
	chunks, _ := cut(plan, maxParts)
	proven, err := firstToFail(chunks)
	if proven == nil && err == nil {
		proven, err = s.recur(ctx, plan, failing, f)
	}
	if proven == nil || err != nil {
		return nil, err
	}
	for parts := maxParts; len(proven) > 1; {
		chunks, rests := cut(proven, parts)
		rounds := [][]engine.Plan{chunks, slices.Concat(chunks, rests), rests}
		if !slices.ContainsFunc(chunks, func(p engine.Plan) bool { return passes[fmt.Sprint(p)] == 0 }) {
			rounds = rounds[1:]
		}
		smaller, err := firstToFail(rounds...)
		if err != nil {
			return nil, err
		}
		if smaller != nil {
			proven = smaller
		} else if parts >= len(proven) {
			break
		} else {
			parts *= 2
		}
	}
	return s.narrow(ctx, proven, f)
}

// cut returns the plan in parts, and the plan without each part.
func cut(plan engine.Plan, parts int) (chunks, rests []engine.Plan) {
	parts = min(parts, len(plan))
	for i := range parts {
		from, to := i*len(plan)/parts, (i+1)*len(plan)/parts
		chunks = append(chunks, plan[from:to:to])
		if parts > 2 {
			rests = append(rests, slices.Concat(plan[:from], plan[to:]))
		}
	}
	return chunks, rests
}

// narrow names the one controller that must not be late, where a held watch delays them all.
func (s *Search) narrow(ctx context.Context, plan engine.Plan, f trial.Failure) (engine.Plan, error) {
	if len(plan) > 1 || plan[0].Kind != engine.KindWatch || plan[0].Fault != "" {
		return plan, nil
	}
	var handlers []engine.Plan
	for _, t := range s.sites.all {
		if t.Kind == engine.KindHandler && t.Resource == plan[0].Resource && t.Manager == plan[0].Manager && t.Start == plan[0].Start {
			h := engine.Hold{Site: t.Site, For: plan[0].For}
			h.Verb = ""
			if !slices.ContainsFunc(handlers, func(p engine.Plan) bool { return p[0] == h }) {
				handlers = append(handlers, engine.Plan{h})
			}
		}
	}
	one, err := s.anyFails(ctx, handlers, f)
	if one != nil {
		return one.Plan, nil
	}
	return plan, err
}

// Margin returns the shortest length of the plan's longest hold at which it still
// fails with f. Each round tries several lengths side by side.
func (s *Search) Margin(ctx context.Context, plan engine.Plan, f trial.Failure) (time.Duration, error) {
	const points, closeEnough = 4, 1.4
	low, high := floor, Longest(plan)
	for float64(high) > closeEnough*float64(low) && high-low > 2*floor {
		var trials []trial.Trial
		for i := range points + 1 {
			length := time.Duration(float64(low) * math.Pow(float64(high)/float64(low), float64(i)/(points+1)))
			// One pass does not clear a length, so the lower end runs again.
			if i > 0 || low > floor {
				trials = append(trials, s.trialOf(Scale(plan, length), f))
			}
		}
		all, err := s.batch(ctx, trials, nil)
		if err != nil {
			return 0, err
		}
		for _, r := range all {
			length := Longest(r.Plan)
			if !r.Failed(f.ID) {
				low = length
				continue
			}
			if high = length; length <= low {
				low = max(floor, length/2)
			}
			break
		}
	}
	return high, nil
}
