package schedule

import (
	"testing"

	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/evidence"
	"github.com/unflake/unflake/stress/internal/search"
)

func TestAFreePlaneDecidesOnlyBetweenTasksThatAreAboutAsUrgent(t *testing.T) {
	for name, c := range map[string]struct {
		without, with  search.Tier
		ahead, running int
		takesThePlane  bool
	}{
		"round 1 beside controls":      {without: search.Controls, with: search.Round1, takesThePlane: true},
		"round 2 beside a proof":       {without: search.Proving, with: search.Round2, takesThePlane: true},
		"round 3, a little ahead":      {without: search.Round3, with: search.Round3, ahead: lead, takesThePlane: true},
		"round 3, far ahead":           {without: search.Round3, with: search.Round3, ahead: lead + 1},
		"a proof beside round 1":       {without: search.Round1, with: search.Proving},
		"round 1 beside confirming":    {without: search.Confirming, with: search.Round1},
		"round 3 beside repeating":     {without: search.Repeating, with: search.Round3},
		"the plane is another trial's": {without: search.Controls, with: search.Round1, running: 1},
	} {
		without := &Target{Suite: &build.Suite{}, proposals: []search.Proposal{{Tier: c.without, Runs: 1}}}
		with := &Target{Suite: &build.Suite{}, proposals: []search.Proposal{{Tier: c.with, Runs: 1}}, Evidence: make(evidence.Spec, c.ahead)}
		planes := map[*build.Suite]int{with.Suite: 1}
		s := &scheduler{
			targets:     []*Target{without, with},
			planesOf:    func(suite *build.Suite) int { return planes[suite] },
			processesOf: map[*build.Suite]int{with.Suite: c.running},
		}
		if chosen, found := s.choose(); !found || (chosen.target == with) != c.takesThePlane {
			t.Errorf("%s: chose %s", name, chosen.Tier)
		}
	}
}
