package judge

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// Any spec fails if it is held for longer than its timeout. A failure counts as slow only if it comes
// from a wait, and even the shortest delay that causes it takes up most of that wait's timeout.

const (
	// minWait is the shortest duration that counts as a wait. A loop over a few objects ends sooner.
	minWait = 100 * time.Millisecond
	// usedUpShare is the share of a wait that holds must take to use it up.
	// Starving takes less than this, and a loop's last poll may come only halfway through its timeout.
	usedUpShare = 0.45
	// slack is the factor by which a wait may take longer on a loaded machine than in the controls.
	slack = 1.5
)

// Reason is why a trial failed, as far as the evidence shows.
type Reason int

// The reasons.
const (
	// ItsOwn means that the failure is the spec's own, and not due to lack of time.
	ItsOwn Reason = iota
	// OutOfTime means that holds, or load from parallel trials, used up a wait's timeout.
	OutOfTime
	// Undecided means that a Timeout trial must first measure the wait.
	Undecided
)

// ReasonOf returns why r, a trial in s, failed.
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

// IsSlow reports whether r, a trial in s, failed because a timeout was used up.
func (s Evidence) IsSlow(r Record) bool { return r.Failure != nil && s.ReasonOf(r) == OutOfTime }

// usesUp reports whether the holds during w leave too little of a timeout of the given length.
func (s Evidence) usesUp(w model.Wait, length time.Duration) bool {
	tooLittleLeft := float64(w.Held) >= usedUpShare*float64(length) || float64(length-w.Held) < slack*float64(s.usualLength(w))
	return length >= minWait && w.Held >= minWait/2 && tooLittleLeft
}

// timeoutOf returns the timeout of the wait behind r's failure, or 0 if the step turns out not to be a wait.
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

// usualLength returns the median duration of a wait in the passing controls.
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

// WhySlow explains a Slow finding by giving the wait's timeout and the delay that uses it up.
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
