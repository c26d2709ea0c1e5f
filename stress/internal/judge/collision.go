package judge

import (
	"slices"

	"github.com/unflake/unflake/stress/internal/judge/stats"
)

// Trials run in parallel, so they collide over any state that a suite keeps outside its process and control plane.

// collisionChance is the significance level for concluding that a spec fails only when run in parallel.
const collisionChance = 0.01

// Collision explains why trials must not run in parallel.
type Collision struct {
	Cause string
	// OfSuite is set if the whole suite is affected, and not only this spec's trials.
	OfSuite bool
}

// Collision returns the collision that the evidence shows, or the zero value.
func (s Evidence) Collision() Collision {
	if slices.ContainsFunc(s, func(r Record) bool { return r.WroteFiles && (r.Failure != nil || !r.Beside) }) {
		return Collision{Cause: "a spec changes files in the checkout, so its trials run one at a time; keep its files in a temporary folder to hunt faster"}
	}
	controls := s.For(Control).Where(func(r Record) bool { return r.Role != Extra }) // those may fail because of an earlier spec
	beside, alone := controls.Where(func(r Record) bool { return r.Beside }), controls.Where(func(r Record) bool { return !r.Beside })
	// The load of other trials also brings on a race, but a plan does that without them.
	failed := beside.Count(func(r Record) bool {
		return r.Failure != nil && !r.Failure.Late && !s.FailsAloneUnderAPlan(r.Failure.ID)
	})
	c := stats.Counts{Failed: failed, Runs: len(beside), ControlRuns: len(alone)}
	if len(alone.Passing()) == len(alone) && c.Fisher() < collisionChance {
		return Collision{"a spec fails beside other trials and passes alone, so its trials run one at a time; if they share a database or a file, give each process its own to hunt faster", true}
	}
	return Collision{}
}

// SetAside returns the evidence with the failures of parallel trials marked Collided.
// They are kept but no longer match any query, so the search runs those trials again.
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

// FailsAlone reports whether a control had the failure while no other trial was running.
func (s Evidence) FailsAlone(id string) bool {
	return slices.ContainsFunc(s, func(r Record) bool { return r.Purpose == Control && r.Failed(id) && !r.Beside })
}

// FailsAloneUnderAPlan reports whether a trial with holds had the failure while no other trial was running.
func (s Evidence) FailsAloneUnderAPlan(id string) bool {
	return slices.ContainsFunc(s, func(r Record) bool { return r.Alone && len(r.Plan) > 0 && r.Failed(id) && !s.IsSlow(r) })
}
