package judge

import (
	"slices"

	"github.com/unflake/unflake/internal/model"
)

// numberGeneratedNames replaces generated controller names with numbers in a scenario's traces, since a plan cannot
// refer to a name that never recurs. A name counts as generated if it differs between the first two controls.
func (s Evidence) numberGeneratedNames(scenario model.Scenario) {
	controls := s.In(scenario).For(Control).Passing()
	if len(controls) < 2 {
		return
	}
	first, second := controls[0].Controllers, controls[1].Controllers
	for n := range min(len(first), len(second)) {
		if slices.Contains(second, first[n]) {
			continue
		}
		for i := range s {
			if s[i].scenario == controls[0].scenario {
				s[i].numberController(n)
			}
		}
	}
}

func (r *Record) numberController(n int) {
	for i, e := range r.Trace {
		if n < len(r.Controllers) && e.Actor == r.Controllers[n] {
			r.Trace[i].Actor = model.NumberedActor(n + 1)
			r.packed = nil
		}
	}
}
