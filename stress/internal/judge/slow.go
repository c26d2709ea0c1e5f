package judge

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// Any spec fails if it is held for longer than it waits. A failure is slow only if it comes out of a wait, and even
// the shortest delay that brings it on takes up most of what that wait lasts when nothing comes.

const (
	// minWait is the least that a wait lasts. A loop over a few objects is over sooner.
	minWait = 100 * time.Millisecond
	// usedUpShare of a wait is too much to hold. Starving leaves more than the rest, and a loop's last poll may come halfway.
	usedUpShare = 0.45
	// slack is by how much a wait may take longer on a loaded machine than in the controls.
	slack = 1.5
)

// Reason is why a trial failed, as far as the evidence shows.
type Reason int

// The reasons.
const (
	// ItsOwn is a failure that the spec cannot blame on lack of time.
	ItsOwn Reason = iota
	// OutOfTime is a wait that the holds, or our own load, used up.
	OutOfTime
	// Undecided needs a trial that measures the wait.
	Undecided
)

// ReasonOf says why a trial of this evidence failed.
func (s Evidence) ReasonOf(r Record) Reason {
	if r.Failure.Late && len(r.Plan) == 0 && !s.FailsAlone(r.Failure.ID) {
		return OutOfTime
	}
	if r.ShortenedWait == nil || !s.usesUp(*r.ShortenedWait, r.ShortenedWait.Length) {
		return ItsOwn
	}
	length, measured := s.timeoutOf(r)
	switch {
	case !measured:
		return Undecided
	case s.usesUp(*r.ShortenedWait, length):
		return OutOfTime
	}
	return ItsOwn
}

// IsSlow reports whether a trial of this evidence used up a timeout.
func (s Evidence) IsSlow(r Record) bool { return r.Failure != nil && s.ReasonOf(r) == OutOfTime }

// usesUp reports whether what was held leaves too little of a wait of that length.
func (s Evidence) usesUp(w model.Wait, length time.Duration) bool {
	tooLittleLeft := float64(w.Held) >= usedUpShare*float64(length) || float64(length-w.Held) < slack*float64(s.usualLength(w))
	return length >= minWait && w.Held >= minWait/2 && tooLittleLeft
}

// timeoutOf returns how long the wait behind a failure lasts when nothing comes. That is 0 if it is no wait.
func (s Evidence) timeoutOf(r Record) (length time.Duration, measured bool) {
	if r.ShortenedWait.RanOut {
		return r.ShortenedWait.Length, true
	}
	trial := s.For(Timeout).Where(func(t Record) bool {
		return t.About == r.Failure.ID && t.Plan[len(t.Plan)-1].From == r.ShortenedWait.Step
	}).First()
	length, came := trial.WaitsByStep[r.ShortenedWait.Step]
	if !came && r.ShortenedWait.ID != "" {
		length = r.ShortenedWait.Length
	}
	return length, trial.Seq > 0
}

// usualLength is the median of how long a wait takes with nothing held.
func (s Evidence) usualLength(w model.Wait) time.Duration {
	var lengths []time.Duration
	for _, r := range s.For(Control).Passing() {
		if w.ID == "" && w.RanOut {
			lengths = append(lengths, r.Took-r.Began)
		} else {
			lengths = append(lengths, r.Waits[w.ID])
		}
	}
	if len(lengths) == 0 {
		return 0
	}
	slices.Sort(lengths)
	return lengths[len(lengths)/2]
}

// WhySlow gives the two lengths of a slow finding.
func (f Finding) WhySlow() string {
	at, delay := filepath.Base(f.Failure.Line()), f.Margin
	if f.Failing.ShortenedWait == nil {
		return "beside other trials it uses up a timeout: " + at
	}
	if delay == 0 {
		delay = f.Failing.ShortenedWait.Held
	}
	const precision = 10 * time.Millisecond
	return fmt.Sprintf("the wait at %s lasts %s when nothing comes, and a delay of %s uses that up", at, f.Timeout.Round(precision), delay.Round(precision))
}
