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
func (s *Search) shrink(ctx context.Context, plan engine.Plan, f trial.Failure) (engine.Plan, error) {
	proven, passes := false, map[string]int{}
	for parts := maxParts; len(plan) > 1; {
		chunks, rests := cut(plan, parts)
		rounds := [][]engine.Plan{chunks, slices.Concat(chunks, rests), rests}
		var smaller *result
		for i := 0; i < len(rounds) && smaller == nil; i++ {
			var trials []trial.Trial
			for _, p := range rounds[i] {
				if passes[fmt.Sprint(p)] < 2 {
					trials = append(trials, s.trialOf(p, f))
				}
			}
			if _, err := s.batch(ctx, trials, func(r result) bool {
				if r.Failed(f.ID) {
					smaller = &r
				} else {
					passes[fmt.Sprint(r.Plan)]++
				}
				return smaller != nil
			}); err != nil {
				return nil, err
			}
		}
		if smaller != nil {
			plan, proven = smaller.Plan, true
		} else if parts >= len(plan) {
			break
		} else {
			parts *= 2
		}
	}
	if !proven {
		if again, err := s.anyFails(ctx, []engine.Plan{plan, plan, plan}, f); again == nil {
			return nil, err
		}
	}
	return s.narrow(ctx, plan, f)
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
