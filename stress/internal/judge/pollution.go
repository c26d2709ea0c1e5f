package judge

import (
	"slices"

	"github.com/unflake/unflake/stress/internal/judge/causal"
	"github.com/unflake/unflake/stress/internal/judge/stats"
)

// AgainstAlone compares the controls that run after other specs with those in own, which run without them.
func (s Evidence) AgainstAlone(own Evidence, id string) stats.Counts {
	after, alone := s.CountsOf(nil, id), own.CountsOf(nil, id)
	return stats.Counts{Failed: after.Failed, Runs: after.Runs, ControlFailed: alone.Failed, ControlRuns: alone.Runs}
}

// withPolluter blames a failure that needs no delay on the specs that ran first, if the spec passes without them.
// s is the evidence of the spec's own scenario.
func (s Evidence) withPolluter(f Finding) Finding {
	passing := s.For(Control).Passing().First()
	others := slices.DeleteFunc(slices.Concat(f.After, f.HeldAfter), func(name string) bool {
		return slices.Contains(slices.Concat(passing.After, passing.HeldAfter), name)
	})
	if f.Verdict != Broken && f.Verdict != Flaky || passing.Seq == 0 || len(others) == 0 {
		return f
	}
	alone := s.CountsOf(nil, f.Failure.ID)
	c := stats.Counts{Failed: f.Failed, Runs: f.Runs, ControlFailed: alone.Failed, ControlRuns: alone.Runs}
	switch {
	case Significant(c):
		f.Verdict, f.Counts, f.Polluter, f.Passing = Polluted, c, others[0], passing
		f.Leftover = causal.LeftoverOf(f.Failing.Trace, passing.Trace, f.Failure.At)
	case f.Verdict == Broken:
		f.Verdict, f.Counts = Unconfirmed, c
	}
	return f
}

// afterSuspects returns the failures that were seen after a list of other specs, each with the shortest list that had it.
func (s Evidence) afterSuspects() (findings []Finding) {
	tried := s.Where(func(r Record) bool { return r.Role == Suspects })
	for _, id := range tried.Failures() {
		shortest := slices.MinFunc(tried.Failing(id), func(a, b Record) int { return len(a.After) - len(b.After) })
		runs := tried.In(shortest.Scenario)
		f := runs.findingUnder(id, nil)
		f.Verdict, f.Failed, f.Runs = Unconfirmed, len(runs.Failing(id)), runs.Count(Record.ReachedSpec)
		f.Round = SpecOrder
		findings = append(findings, f)
	}
	return findings
}
