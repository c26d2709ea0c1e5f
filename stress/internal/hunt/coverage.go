package hunt

import (
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/report"
)

// countSites counts the sites that the spec's trials have passed, and how many trials held each.
func (t *target) countSites(s *report.Spec) {
	heldNow := map[string]bool{}
	for _, e := range t.Latest.Trace {
		if e.Kind == model.KindStep {
			continue
		}
		site := e.Uncounted()
		site.When = ""
		if name := site.String(); e.Type == model.Held {
			heldNow[name] = true
		} else if e.Type == model.Passed && !t.sites[name] {
			t.sites[name] = false
		}
	}
	if s.Held == nil {
		s.Held = map[string]int{}
	}
	for name := range heldNow {
		if !t.sites[name] {
			s.SitesHeld++
		}
		t.sites[name] = true
		s.Held[name]++
	}
	s.Sites = len(t.sites)
}

// noteActed adds the files from which the latest trial's controllers made their calls and reads.
func (t *target) noteActed(s *report.Spec) {
	for _, e := range t.Latest.Trace {
		file, _ := model.SplitLine(e.Line)
		if file = inModule(t.Suite.Package, file); e.IsPassage() && file != "" && !strings.HasSuffix(file, "_test.go") && !slices.Contains(s.Acted, file) {
			s.Acted = slices.Sorted(slices.Values(append(slices.Clone(s.Acted), file)))
		}
	}
}
