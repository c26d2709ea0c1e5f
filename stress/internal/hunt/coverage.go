package hunt

import (
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/report"
)

// countPoints counts the sites that the spec's trials have passed, and how many trials held each.
func (t *target) countPoints(s *report.Spec) {
	heldNow := map[string]bool{}
	for _, e := range t.Latest.Trace {
		if e.Kind == model.KindStep {
			continue
		}
		point := e.Uncounted()
		point.When = ""
		if name := point.String(); e.Type == model.Held {
			heldNow[name] = true
		} else if e.Type == model.Passed && !t.points[name] {
			t.points[name] = false
		}
	}
	if s.Held == nil {
		s.Held = map[string]int{}
	}
	for name := range heldNow {
		if !t.points[name] {
			s.PointsHeld++
		}
		t.points[name] = true
		s.Held[name]++
	}
	s.Points = len(t.points)
}

// noteActed adds the files from which the latest trial's controllers made their calls and reads.
func (t *target) noteActed(s *report.Spec) {
	for _, e := range t.Latest.Trace {
		file, _ := model.SplitLine(e.Line)
		if file = inModule(t.Suite.Package, file); e.IsHit() && file != "" && !strings.HasSuffix(file, "_test.go") && !slices.Contains(s.Acted, file) {
			s.Acted = slices.Sorted(slices.Values(append(slices.Clone(s.Acted), file)))
		}
	}
}
