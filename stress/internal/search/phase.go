package search

import "slices"

// Phase is a part of the search that a command may leave out.
type Phase int

// The phases.
const (
	// PhaseRound1 and PhaseRound2 run the rounds that look for failures.
	PhaseRound1 Phase = iota
	PhaseRound2
	// PhaseRepeats reruns a fast spec more times, to catch failures that occur only by chance.
	PhaseRepeats
	// PhaseRound3 keeps running jitter until it has found nothing new for a long time.
	PhaseRound3
	// PhaseShrink makes the plan of a confirmed race shorter and more reliable.
	PhaseShrink
	// PhaseRemedy looks for the remedy and the blame. Without PhaseShrink it stops once a failure is confirmed as a race.
	PhaseRemedy
	PhaseMargin
)

// Phases is the set of phases that a search runs.
type Phases []Phase

// Full returns the phases of a hunt with no flags.
func Full() Phases {
	return Phases{PhaseRound1, PhaseRound2, PhaseRepeats, PhaseShrink, PhaseRemedy, PhaseMargin}
}

// Quick returns just the phases needed to give each spec a verdict.
func Quick() Phases { return Phases{PhaseRound1, PhaseRemedy} }

// RemedyOnly returns the phases that follow up an already known failure.
func RemedyOnly() Phases { return Phases{PhaseShrink, PhaseRemedy} }

// With returns a copy with the given phases added.
func (all Phases) With(more ...Phase) Phases { return slices.Concat(all, more) }

// Without returns a copy with the given phase removed.
func (all Phases) Without(phase Phase) Phases {
	return slices.DeleteFunc(slices.Clone(all), func(other Phase) bool { return other == phase })
}

func (s *Search) has(phase Phase) bool { return slices.Contains(s.Phases, phase) }
