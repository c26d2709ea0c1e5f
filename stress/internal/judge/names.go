package judge

import (
	"slices"

	"github.com/unflake/unflake/internal/model"
)

// numberGeneratedNames renames in a setting's traces each controller whose name differs between its first two
// controls. A plan could not hold it by a name that never comes again.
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
