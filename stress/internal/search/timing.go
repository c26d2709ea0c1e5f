package search

import (
	"slices"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

const (
	// maxPatience outlasts the timers that controllers hide, such as a batch of one second.
	maxPatience = 1300 * time.Millisecond
	// minLimit lets a saved plan fail a spec on a machine that is some times slower.
	minLimit = 10 * time.Second
	// minIdleTimeout is how long all must be quiet before a wait is given up while looking.
	minIdleTimeout = 2 * time.Second
)

func longestWait(r judge.Record) (longest time.Duration) {
	for _, length := range r.Waits {
		longest = max(longest, length)
	}
	return longest
}

// TimingOf lets the free actors do all that they did in the control before a starved one moves.
func TimingOf(control judge.Record) causal.Timing {
	patience := min(max(longestWait(control)*5/4, model.DefaultPatience), maxPatience)
	limit := max(minLimit, 3*(control.Took-control.Began))
	return causal.Timing{Patience: patience.Round(50 * time.Millisecond), Limit: limit.Round(time.Second)}
}

// forcing is the timing for orders. A hold that gives way too soon forces nothing, and a saved plan
// must work on a loaded machine too.
func (in scenarioSearch) forcing() causal.Timing {
	timing := TimingOf(in.reference())
	timing.Patience = maxPatience
	return timing
}

// currentIdleTimeout is 0 once a wait that was given up has turned out to end well.
func (in scenarioSearch) currentIdleTimeout() time.Duration {
	if slices.ContainsFunc(in.evidence, in.evidence.PassesWithFullTimeout) {
		return 0
	}
	return IdleTimeoutOf(in.reference())
}

// IdleTimeoutOf is how long the controllers must be idle before a wait of a spec with this control is given up.
func IdleTimeoutOf(control judge.Record) time.Duration { return minIdleTimeout + longestWait(control) }
