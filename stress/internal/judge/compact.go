package judge

import "slices"

// Round 3 lasts as long as the budget, so it must not add a full record for each of its trials. Otherwise the memory
// of a nightly hunt, and the time that each step of its search takes, would grow all night.

const (
	// EndlessStage is the stage of round 3.
	EndlessStage = 3
	// maxTracedFailures is how many of round 3's trials keep their trace for one failure. The search follows up half as many.
	maxTracedFailures = 16
)

// Trials returns how many trials the records stand for.
func (s Evidence) Trials() int { return s.Count(func(Record) bool { return true }) }

// absorbPasses removes the passes of round 3 that tell no more than r does, and counts them in r.
// It stops at the first record of any other interest, so that counts of the trials before and after that stay exact.
func (s Evidence) absorbPasses(r *Record) Evidence {
	if r.Stage != EndlessStage || !r.Passed() || !r.HadEffect() {
		return s
	}
	for i := len(s) - 1; i >= 0 && s[i].Stage == EndlessStage && s[i].Trace == nil && s[i].packed == nil; i-- {
		// The highest draw must remain, since the search goes on from it.
		if old := &s[i]; old.Passed() && old.scenario == r.scenario && old.Truncated == r.Truncated && old.Draw < r.Draw {
			r.absorbed += 1 + old.absorbed
			s = slices.Delete(s, i, i+1)
		}
	}
	return s
}

// hasTracesEnough reports whether round 3 has kept enough traces of r's failure.
// Failures that may have used up a timeout count apart, so that they do not crowd out those of a race.
func (s Evidence) hasTracesEnough(r Record) bool {
	mayBeSlow := func(r Record) bool {
		return r.ShortenedWait != nil && s.usesUp(*r.ShortenedWait, r.ShortenedWait.Length)
	}
	if r.Stage != EndlessStage || r.Failure == nil {
		return false
	}
	traced := s.filter(func(o *Record) bool {
		return o.Stage == EndlessStage && o.Trace != nil && o.scenario == r.scenario && o.Failed(r.Failure.ID)
	})
	slow := mayBeSlow(r)
	return traced.Count(func(o Record) bool { return mayBeSlow(o) == slow }) >= maxTracedFailures
}
