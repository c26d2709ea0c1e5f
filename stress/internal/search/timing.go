package search

import (
	"slices"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

const (
	// maxPatience outlasts controllers' internal timers, such as a one-second batching period.
	maxPatience = 1300 * time.Millisecond
	// minLimit lets a saved plan fail a spec on a machine that is several times slower.
	minLimit = 10 * time.Second
	// minIdleTimeout is the shortest idle time after which an exploratory trial aborts a wait.
	minIdleTimeout = 2 * time.Second
)

func longestWait(r judge.Record) (longest time.Duration) {
	for _, length := range r.Waits {
		longest = max(longest, length)
	}
	return longest
}

// TimingOf returns a timing that lets the other actors do all that they did in the control before a starved one is released.
func TimingOf(control judge.Record) causal.Timing {
	patience := min(max(longestWait(control)*5/4, model.DefaultPatience), maxPatience)
	limit := max(minLimit, 3*(control.Took-control.Began))
	return causal.Timing{Patience: patience.Round(50 * time.Millisecond), Limit: limit.Round(time.Second)}
}

// forcing returns the timing for holds that force an order. It uses the maximum patience, since a hold
// that is released early forces nothing, and a saved plan must also work on a loaded machine.
func (in scenarioSearch) forcing() causal.Timing {
	timing := TimingOf(in.reference())
	timing.Patience = maxPatience
	return timing
}

// currentIdleTimeout returns the idle timeout, or 0 to disable it once it has aborted a wait that would have succeeded.
func (in scenarioSearch) currentIdleTimeout() time.Duration {
	if slices.ContainsFunc(in.evidence, in.evidence.PassesWithFullTimeout) {
		return 0
	}
	return IdleTimeoutOf(in.reference())
}

// IdleTimeoutOf returns how long the controllers must be idle before a wait is aborted, given the spec's control.
func IdleTimeoutOf(control judge.Record) time.Duration { return minIdleTimeout + longestWait(control) }
