package schedule

import (
	"testing"

	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/search"
)

func TestAFreePlaneDecidesOnlyBetweenTasksThatAreAboutAsUrgent(t *testing.T) {
	for name, c := range map[string]struct {
		without, with  search.Priority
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
		without := &Target{Suite: &build.Suite{}, proposals: []search.Proposal{{Priority: c.without, Runs: 1}}}
		with := &Target{Suite: &build.Suite{}, proposals: []search.Proposal{{Priority: c.with, Runs: 1}}, Evidence: judge.Evidence{{Seq: c.ahead}}}
		planes := map[*build.Suite]int{with.Suite: 1}
		s := &scheduler{
			targets:     []*Target{without, with},
			planesOf:    func(suite *build.Suite) int { return planes[suite] },
			processesOf: map[*build.Suite]int{with.Suite: c.running},
		}
		if chosen, found := s.choose(); !found || (chosen.target == with) != c.takesThePlane {
			t.Errorf("%s: chose %s", name, chosen.Priority)
		}
	}
}

func TestTheBudgetGoesWide(t *testing.T) {
	for name, c := range map[string]struct {
		first, second       search.Priority
		followingUp, behind int
		takesTheSecond      bool
	}{
		"confirming has its half":                {first: search.Confirming, second: search.Round1, followingUp: 2, takesTheSecond: true},
		"confirming has less than its half":      {first: search.Confirming, second: search.Round1},
		"confirming does not share round 2":      {first: search.Confirming, second: search.Round2, followingUp: 2},
		"proofs have their share":                {first: search.Proving, second: search.Round2, followingUp: 2, takesTheSecond: true},
		"margins have their share":               {first: search.Measuring, second: search.Round2, followingUp: 2, takesTheSecond: true},
		"proofs do not share round 3":            {first: search.Proving, second: search.Round3, followingUp: 2},
		"round 1 finishes one spec":              {first: search.Round1, second: search.Round1, behind: 1},
		"round 1 before the next one's controls": {first: search.Round1, second: search.Controls},
		"round 2 goes to the one with fewer":     {first: search.Round2, second: search.Round2, behind: 1, takesTheSecond: true},
	} {
		first := &Target{proposals: []search.Proposal{{Priority: c.first, Runs: 1}}, Evidence: judge.Evidence{{Seq: c.behind}}}
		second := &Target{proposals: []search.Proposal{{Priority: c.second, Runs: 1}}}
		s := &scheduler{targets: []*Target{first, second}, processesOf: map[*build.Suite]int{nil: 2}, followingUp: c.followingUp}
		if chosen, found := s.mostDue(); !found || (chosen.target == second) != c.takesTheSecond {
			t.Errorf("%s: chose %s", name, chosen.Priority)
		}
	}
}

func TestTrialsThatMustRunApartDoNotQueue(t *testing.T) {
	apart := &Target{proposals: []search.Proposal{{Priority: search.Round3, Runs: 2}}, apart: true}
	s := &scheduler{targets: []*Target{apart}, processesOf: map[*build.Suite]int{}, apartIn: map[*build.Suite]int{}}
	first, _ := s.mostDue()
	s.countProcess(first, 1)
	if _, found := s.mostDue(); found {
		t.Error("a second trial may start")
	}
	s.countProcess(first, -1)
	if _, found := s.mostDue(); !found {
		t.Error("no trial may start once the first has ended")
	}
}

func TestFirstControlsStayAheadByOneSpecForEachProcess(t *testing.T) {
	const processes = 4
	controls := []search.Proposal{{Priority: search.Controls, Runs: 1}}
	for ready, want := range map[int]bool{0: true, processes - 1: true, processes: false} {
		s := &scheduler{targets: []*Target{{proposals: controls}}, processesOf: map[*build.Suite]int{nil: processes}}
		for range ready {
			s.targets = append(s.targets, &Target{proposals: controls, Evidence: judge.Evidence{{Seq: 1}}})
		}
		if _, found := s.firstControlAhead(); found != want {
			t.Errorf("with %d specs ready, another first control starts: %t", ready, found)
		}
	}
}

func TestAnIdleTargetKeepsOnePlanOfRound3(t *testing.T) {
	idle := &Target{proposals: []search.Proposal{{Priority: search.Round2}, {Priority: search.Round2}, {Priority: search.Round3}, {Priority: search.Round3}}}
	if idle.Pack(); len(idle.proposals) != 3 || idle.proposals[2].Priority != search.Round3 {
		t.Errorf("it proposes %+v", idle.proposals)
	}
}

func TestTheNextPackageBeginsWhenOneSpecIsLeft(t *testing.T) {
	controls := []search.Proposal{{Priority: search.Controls, Runs: 1}}
	for left, want := range map[int]bool{1: true, 2: false} {
		s := &scheduler{targets: []*Target{{Suite: &build.Suite{}, proposals: controls}}, processesOf: map[*build.Suite]int{nil: 4}}
		for range left {
			s.targets = append(s.targets, &Target{proposals: controls, Evidence: judge.Evidence{{Seq: 1}}})
		}
		if _, found := s.firstControlAhead(); found != want {
			t.Errorf("with %d specs left, the next package begins: %t", left, found)
		}
	}
}

func TestAnotherSuiteGoesOnWhileOneShowsItsPorts(t *testing.T) {
	unvetted := &Target{Suite: &build.Suite{}, proposals: []search.Proposal{{Priority: search.Controls, Runs: 2}}}
	other := &Target{Suite: &build.Suite{}, proposals: []search.Proposal{{Priority: search.Round2, Runs: 1}}}
	s := &scheduler{targets: []*Target{unvetted, other}, processesOf: map[*build.Suite]int{}, vettingIn: map[*build.Suite]int{}}
	s.countProcess(task{target: unvetted, vets: true}, 1)
	if next, found := s.mostDue(); !found || next.target != other {
		t.Error("the next trial would only wait")
	}
}
