package judge

import (
	"cmp"
	"slices"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// Any spec fails if it is held for longer than it waits. This file tells that from a wrong order.

const (
	// minUnheld lets a controller that failed during a hold get through its backoff.
	minUnheld = 500 * time.Millisecond
	// jitter is by how much two runs of a loaded machine differ in a short wait.
	jitter = 100 * time.Millisecond
)

// Reason is why a trial failed, as far as the evidence shows.
type Reason int

// The reasons.
const (
	// ItsOwn is a failure that the spec cannot blame on lack of time.
	ItsOwn Reason = iota
	// OutOfTime is a wait that the holds used up.
	OutOfTime
	// Undecided needs a trial that lingers in the wait.
	Undecided
)

// ReasonOf says why a trial of this evidence failed.
func (s Spec) ReasonOf(r Record) Reason {
	if r.Failure.Late && !s.FailsAlone(r.Failure.ID) {
		return OutOfTime // it may be our own load
	}
	if reason := s.reasonByWait(r); reason != ItsOwn {
		return reason
	}
	return s.reasonByDeadline(r)
}

// frozenRuns failures show that time alone fails a spec. One could be the race itself, at the moment of release.
const frozenRuns = 2

// reasonByDeadline is for a trial that held the test, which may have a deadline that we cannot see. If the test is
// held as long while all others stand still, only time has passed.
func (s Spec) reasonByDeadline(r Record) Reason {
	id := r.Failure.ID
	if r.TestHeld < jitter || r.Conflicted || r.Failure.Outside || slices.ContainsFunc(s, func(o Record) bool { return o.Failed(id) && o.TestHeld == 0 && o.Pressed == nil }) {
		return ItsOwn
	}
	frozen := s.Where(func(f Record) bool { return f.Frozen != nil && f.About == id })
	switch {
	case slices.ContainsFunc(frozen, func(f Record) bool { return !f.Failed(id) && f.Slow == "" && f.Pressed == nil }):
		return ItsOwn
	case len(frozen.Under(r.Plan)) >= frozenRuns:
		return OutOfTime
	}
	return Undecided
}

// reasonByWait is for a failure that came out of a wait during which something was held.
func (s Spec) reasonByWait(r Record) Reason {
	w := r.Pressed
	if w == nil || w.Unheld >= max(w.Length/2, minUnheld, s.usualLength(w.ID)*3/2) {
		return ItsOwn
	}
	if w.RanOut {
		return OutOfTime
	}
	if s.tookNoLonger(w.Gap) {
		return ItsOwn
	}
	// Nothing shows why the spec left this wait. If it stays longer when it must, or gets by without
	// what is held, it had not given up.
	lingered := s.Where(func(l Record) bool { return l.Purpose == Linger && l.Linger.Wait == w.ID })
	var tested time.Duration
	for _, l := range lingered {
		stayed, came := l.Waits[w.ID]
		gaveUp := l.Slow != "" || l.Pressed != nil && l.Pressed.ID == w.ID && !s.tookNoLonger(l.Pressed.Gap)
		switch {
		case !came:
		case stayed >= longerThan(w.Length) || !gaveUp:
			return ItsOwn
		default:
			tested = max(tested, l.Linger.For)
		}
	}
	if tested >= longerThan(w.Length) {
		return OutOfTime
	}
	return Undecided
}

// longerThan is the least that is longer by more than a loaded machine's jitter.
func longerThan(length time.Duration) time.Duration { return length*5/4 + jitter }

// Experiment returns the trial that decides the reason of a failure which is Undecided.
func (s Spec) Experiment(r Record) model.Trial {
	t := model.Trial{Plan: r.Plan}
	if s.reasonByWait(r) == Undecided {
		// Whole seconds, so that one experiment serves the failures that are alike.
		t.Linger = model.Linger{Wait: r.Pressed.ID, For: longerThan(r.Pressed.Length).Truncate(time.Second) + time.Second}
		return t
	}
	t.Frozen = model.Plan{}
	for _, e := range s.Under(r.Plan).Failing(r.Failure.ID).First().Trace {
		if e.Type == model.Held && e.Actor == model.ActorTest {
			t.Frozen = append(t.Frozen, model.Hold{Site: e.Passage(), For: model.Length(e.Took)})
		}
	}
	return t
}

// tookNoLonger reports whether the test got through a gap as it does with nothing held.
func (s Spec) tookNoLonger(gap model.Gap) bool {
	usual := s.usual(func(r Record) time.Duration { return r.Gaps[gap.Between] })
	return usual > 0 && gap.Length < usual*5/4+jitter/2
}

// usualLength is how long a wait takes with nothing held. One that no control shows may be any silence.
func (s Spec) usualLength(wait string) time.Duration {
	return cmp.Or(s.usual(func(r Record) time.Duration { return r.Waits[wait] }), s.usual(func(r Record) time.Duration { return r.Silence }))
}

// usual is the median of a length over the controls that passed and have it.
func (s Spec) usual(length func(Record) time.Duration) time.Duration {
	var lengths []time.Duration
	for i := range s {
		if s[i].Purpose == Control && s[i].Passed() && length(s[i]) > 0 {
			lengths = append(lengths, length(s[i]))
		}
	}
	if len(lengths) == 0 {
		return 0
	}
	slices.Sort(lengths)
	return lengths[len(lengths)/2]
}
