package judge

import "github.com/unflake/unflake/stress/internal/judge/stats"

// RunsInOrder returns the runs that have tried a shortcut's race after the spec's predecessors. s must cover the spec's own scenario.
func (s Evidence) RunsInOrder(id string) Evidence {
	return s.For(Confirm).Where(func(r Record) bool { return r.About == id })
}

// RefutesShortcut reports whether a race with these counts occurs only because a shortcut has left out the spec's predecessors,
// which the suite never does. s must cover the spec's own scenario.
func (s Evidence) RefutesShortcut(id string, inShortcut stats.Counts) bool {
	// If a hold did not fire, the plan may merely name its event differently after the predecessors.
	passes := s.RunsInOrder(id).Passing().Count(Record.AllFired)
	return len(s.Failing(id)) == 0 && Significant(stats.Counts{Failed: inShortcut.Failed, Runs: inShortcut.Runs, ControlRuns: passes})
}
