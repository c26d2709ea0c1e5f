package triage

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/search"
)

var plan = model.Plan{{Point: model.Point{Actor: "packer"}, For: model.Length(time.Second)}}

// code is a revision of a project, by how often its spec fails.
type code struct {
	alone, underPlan, afterOthers float64
	// later is how often a later statement fails.
	later float64
	// failure is the id of its failure, if that is not the usual one.
	failure string
	lacking bool
}

func (c code) run(e judge.Evidence, q judge.Query, r *rand.Rand) judge.Evidence {
	rate, o := c.alone, model.Outcome{NewPlane: true}
	if len(q.Plan) > 0 {
		rate = max(rate, c.underPlan)
	}
	if len(q.After) > 0 {
		rate = max(rate, c.afterOthers)
	}
	if c.lacking {
		o.Skipped = "no test of that name ran"
	} else if r.Float64() < rate {
		o.Failure = &model.Failure{ID: cmp.Or(c.failure, "x")}
	} else if len(q.After) == 0 && r.Float64() < c.later {
		o.Failure = &model.Failure{ID: "z"}
	}
	return e.Add(q, o)
}

func (c code) fill(e judge.Evidence, quotas []search.Proposal, r *rand.Rand) judge.Evidence {
	for _, p := range quotas {
		for len(e.ResultsOf(p.Query)) < p.Runs {
			e = c.run(e, p.Query, r)
		}
	}
	return e
}

// decide stands in for a hunt, and then runs what Decide asks for.
func decide(here, base code, relation Base, seed uint64) Kind {
	r := rand.New(rand.NewPCG(seed, 0))
	c := Case{SameAsCI: true, RanBefore: true, Base: relation}
	c.Here = here.fill(nil, []search.Proposal{
		quota(judge.BaselineRuns, judge.Query{Purpose: judge.Control}),
		quota(judge.Runs, judge.Query{Purpose: judge.Confirm, About: "x", Trial: model.Trial{Plan: plan}}),
		quota(1, judge.Query{Purpose: judge.Explore, Round: judge.SpecOrder, Role: judge.Suspects, Trial: model.Trial{Scenario: model.Scenario{After: []string{"earlier"}}}}),
	}, r)
	for {
		if findings := judge.Judge(c.Here).Findings; len(findings) > 0 {
			c.Finding = findings[0]
		}
		result, before := Decide(c), len(c.Here)+len(c.OnBase)
		c.Here, c.OnBase = here.fill(c.Here, result.Here, r), base.fill(c.OnBase, result.OnBase, r)
		if len(c.Here)+len(c.OnBase) == before {
			return result.Kind
		}
	}
}

func TestDecide(t *testing.T) {
	racy, broken := code{underPlan: 1}, code{alone: 1}
	for name, c := range map[string]struct {
		here, base code
		relation   Base
		want       Kind
	}{
		"a regression":                       {broken, code{}, Different, Regression},
		"a regression at a known race":       {broken, racy, Different, Regression},
		"a regression beside another flake":  {broken, code{alone: 0.6, failure: "y"}, Different, Regression},
		"a regression behind a known flake":  {code{alone: 0.4, later: 1}, code{alone: 0.2}, Different, Regression},
		"a new spec that fails":              {broken, code{lacking: true}, Different, Regression},
		"an old failure":                     {broken, broken, Different, OldFailure},
		"a base that fails elsewhere":        {broken, code{alone: 1, failure: "y"}, Different, Unknown},
		"a failure with no change":           {broken, broken, Identical, OldFailure},
		"a failure with no base":             {broken, code{}, NoBase, Failure},
		"an old race":                        {racy, racy, Different, OldFlake},
		"a new race":                         {racy, code{}, Different, NewFlake},
		"a new spec with a race":             {racy, code{}, Lacking, NewFlake},
		"a race with no base":                {racy, code{}, NoBase, Flake},
		"a regression after other specs":     {code{underPlan: 1, afterOthers: 1}, racy, Different, Unknown},
		"the same with no base":              {code{underPlan: 1, afterOthers: 1}, racy, NoBase, Unknown},
		"a later statement that often fails": {code{underPlan: 1, later: 0.5}, racy, Different, NewFlake},
		"a failure that does not recur":      {code{}, code{}, Different, Unknown},
	} {
		if got := decide(c.here, c.base, c.relation, 1); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestAChangeThatOftenFailsAKnownRaceIsNoOldFlake(t *testing.T) {
	for seed := range uint64(200) {
		for _, rate := range []float64{0.6, 0.9} {
			if got := decide(code{alone: rate, underPlan: 1}, code{underPlan: 1}, Different, seed); got == OldFlake {
				t.Errorf("seed %d: a change that fails %.0f %% of the runs is an old flake", seed, 100*rate)
			}
		}
	}
}

func TestARegressionStandsOutFromAFrequentFlakeAtItsStatement(t *testing.T) {
	const seeds = 50
	got := map[Kind]int{}
	for seed := range uint64(seeds) {
		got[decide(code{alone: 1}, code{alone: 0.3}, Different, seed)]++
	}
	if got[Regression] < seeds*9/10 || got[Regression]+got[Unknown] < seeds {
		t.Errorf("got %v", got)
	}
}

func TestOnlyTheRunAloneIsCutShortByTheBasesPace(t *testing.T) {
	control := judge.Query{Purpose: judge.Control}
	c := Case{Base: Different, Control: control, OnBase: judge.Evidence{}.Add(control, model.Outcome{})}
	c.Here = c.Here.Add(control, model.Outcome{Beside: true, Failure: &model.Failure{ID: "x"}})
	for _, p := range Decide(c).Here {
		if (p.IdleTimeout > 0) != p.Alone {
			t.Errorf("got %+v", p)
		}
	}
	if !slices.ContainsFunc(Decide(c).Here, func(p search.Proposal) bool { return p.Alone }) {
		t.Error("no run alone is asked for")
	}
}

func TestTheBaseRunsBeforeASpecThatMayBeBroken(t *testing.T) {
	r := Decide(Case{Base: Different, Control: judge.Query{Purpose: judge.Control}})
	if len(r.OnBase) != 1 || len(r.Here) != 2 || r.OnBase[0].Priority >= r.Here[0].Priority || r.Here[0].Runs != judge.BaselineRuns {
		t.Errorf("got %+v", r)
	}
}

func TestOnlyAPassOnTheBaseRulesOutThePredecessors(t *testing.T) {
	control := judge.Query{Purpose: judge.Control}
	passed, failed := judge.Evidence{}.Add(control, model.Outcome{}), judge.Evidence{}.Add(control, model.Outcome{Failure: &model.Failure{ID: "x"}})
	for name, c := range map[string]struct {
		Case
		want bool
	}{
		"the base passes alone":    {Case{SameAsCI: true, Here: failed, OnBase: passed}, true},
		"the base fails alone":     {Case{SameAsCI: true, Here: failed, OnBase: failed}, false},
		"CI had another failure":   {Case{Here: failed, OnBase: passed}, false},
		"the spec passes at times": {Case{SameAsCI: true, Here: passed, OnBase: passed}, false},
	} {
		if c.Control = control; c.NeedsNoPredecessors() != c.want {
			t.Errorf("%s: got %t", name, !c.want)
		}
	}
}
