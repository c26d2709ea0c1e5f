package judge

import (
	"slices"

	"github.com/unflake/unflake/stress/internal/judge/stats"
)

// Trials run side by side, so they collide over whatever a suite keeps outside its process and plane.

// collisionChance is how unlikely it must be that a spec passes alone by luck.
const collisionChance = 0.01

// Collision is why trials must not run side by side.
type Collision struct {
	Cause string
	// OfSuite is set unless only this spec's trials are in each other's way.
	OfSuite bool
}

// Collision returns the one that the evidence shows, or the zero Collision.
func (s Evidence) Collision() Collision {
	if slices.ContainsFunc(s, func(r Record) bool { return r.WroteFiles && (r.Failure != nil || !r.Beside) }) {
		return Collision{Cause: "a spec changes files in the checkout, so its trials run one at a time; keep its files in a temporary folder to hunt faster"}
	}
	controls := s.For(Control)
	beside, alone := controls.Where(func(r Record) bool { return r.Beside }), controls.Where(func(r Record) bool { return !r.Beside })
	failed := beside.Count(func(r Record) bool { return r.Failure != nil && !r.Failure.Late })
	c := stats.Counts{Failed: failed, Runs: len(beside), ControlRuns: len(alone)}
	if len(alone.Passing()) == len(alone) && c.Fisher() < collisionChance {
		return Collision{"a spec fails beside other trials and passes alone, so its trials run one at a time; if they share a database or a file, give each process its own to hunt faster", true}
	}
	return Collision{}
}

// SetAside returns the evidence after a collision. The failures beside other trials stay in it, and
// answer no question any more, so the search asks those again.
func (s Evidence) SetAside() Evidence {
	s = slices.Clone(s)
	for i, r := range s {
		if r.Beside && r.Failure != nil && r.Role != Collided {
			s[i].Role = Collided
			s[i].key = string(Collided) + r.key
			s[i].scenario = string(Collided) + r.scenario
		}
	}
	return s
}

// FailsAlone reports whether a control has had the failure with no other trial beside it.
func (s Evidence) FailsAlone(id string) bool {
	return slices.ContainsFunc(s, func(r Record) bool { return r.Purpose == Control && r.Failed(id) && !r.Beside })
}
