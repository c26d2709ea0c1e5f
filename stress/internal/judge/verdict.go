package judge

import "slices"

// Verdict is a hunt's conclusion about a spec or a failure.
type Verdict string

// The verdicts.
const (
	Race        Verdict = "race"
	Polluted    Verdict = "polluted"
	Flaky       Verdict = "flaky"
	Broken      Verdict = "broken"
	Slow        Verdict = "slow"
	Unconfirmed Verdict = "unconfirmed"
	Clean       Verdict = "clean"
	Untested    Verdict = "untested"
)

// Verdicts lists every verdict, most severe first.
var Verdicts = []Verdict{Broken, Polluted, Race, Flaky, Unconfirmed, Slow, Clean, Untested}

// IsFinding reports whether the verdict is a confirmed failure.
func (v Verdict) IsFinding() bool { return v == Race || v == Polluted || v == Flaky || v == Broken }

// GraverThan reports whether v is more severe than other.
func (v Verdict) GraverThan(other Verdict) bool {
	return slices.Index(Verdicts, v) < slices.Index(Verdicts, other)
}
