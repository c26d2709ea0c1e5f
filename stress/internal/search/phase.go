package search

import "slices"

// Phase is a part of the search that a command may leave out.
type Phase int

// The phases.
const (
	// PhaseRound1 and PhaseRound2 run the rounds that look for failures.
	PhaseRound1 Phase = iota
	PhaseRound2
	// PhaseRepeats runs a quick spec some more times, for a failure that needs luck.
	PhaseRepeats
	// PhaseRound3 goes on with jitter, until that has long found nothing new.
	PhaseRound3
	// PhaseShrink goes on with a confirmed race, and makes its plan shorter and more reliable.
	PhaseShrink
	// PhaseRemedy looks for the remedy and the blame. Without PhaseShrink it runs only until a failure is a race.
	PhaseRemedy
	PhaseMargin
	// PhaseProbe stands alone. It runs one control once the search is Needed, to learn what a spec leaves behind.
	PhaseProbe
)

// Phases is those of one search.
type Phases []Phase

// Full is the phases of a hunt with no flags.
func Full() Phases {
	return Phases{PhaseRound1, PhaseRound2, PhaseRepeats, PhaseShrink, PhaseRemedy, PhaseMargin}
}

// Quick is the phases that give each spec its verdict.
func Quick() Phases { return Phases{PhaseRound1, PhaseRemedy} }

// RemedyOnly is the phases that follow up a failure which is already known.
func RemedyOnly() Phases { return Phases{PhaseShrink, PhaseRemedy} }

// With returns the phases and some more.
func (all Phases) With(more ...Phase) Phases { return slices.Concat(all, more) }

// Without returns the phases less one.
func (all Phases) Without(phase Phase) Phases {
	return slices.DeleteFunc(slices.Clone(all), func(other Phase) bool { return other == phase })
}

func (s *Search) has(phase Phase) bool { return slices.Contains(s.Phases, phase) }
