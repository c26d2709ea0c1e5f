package search

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/unflake/unflake/internal/engine"
	"github.com/unflake/unflake/stress/internal/trial"
)

func TestAHoldThatLuckLetGoComesBack(t *testing.T) {
	sites := starts(5)
	lucky := 0
	spec := &simulated{sites: sites, rule: func(t trial.Trial, _ int) string {
		if heldFor(t.Plan, sites[0]) == 0 || heldFor(t.Plan, sites[3]) > 0 {
			return when(heldFor(t.Plan, sites[0]) > 0, "x")
		}
		lucky++
		return when(lucky%2 == 1, "x")
	}}
	var plan engine.Plan
	for _, site := range sites {
		plan = append(plan, engine.Hold{Site: site, For: engine.Length(3 * time.Second)})
	}
	s := New(Config{Run: spec.run})
	seen := result{Trial: trial.Trial{Plan: plan}, Outcome: trial.Outcome{Failure: &trial.Failure{ID: "x"}}}
	if _, err := s.pursue(t.Context(), seen); err != nil {
		t.Fatal(err)
	}
	if f := s.findings["x"]; f.Verdict != Race || f.Failed < f.Runs || len(f.Plan) != 2 || heldFor(f.Plan, sites[3]) == 0 {
		t.Errorf("got %s under %v, with %d of %d failing", f.Verdict, f.Plan, f.Failed, f.Runs)
	}
}

func TestHoldsThatLuckLetStayGo(t *testing.T) {
	sites := starts(5)
	var plan engine.Plan
	for _, site := range sites {
		plan = append(plan, engine.Hold{Site: site, For: engine.Length(3 * time.Second)})
	}
	// The first and the last hold are the cause. Luck fails the plan without the last at times,
	// and passes every smaller one until that plan runs again, to be confirmed.
	runs := 0
	spec := &simulated{sites: sites, rule: func(t trial.Trial, _ int) string {
		if slices.Equal(t.Plan, plan[:4]) {
			runs++
			return when(runs%2 == 1, "x")
		}
		return when(heldFor(t.Plan, sites[0]) > 0 && heldFor(t.Plan, sites[4]) > 0 && (runs > 1 || len(t.Plan) == len(plan)), "x")
	}}
	var lengths []int
	s := New(Config{Run: spec.run, Found: func(f Finding) { lengths = append(lengths, len(f.Plan)) }})
	seen := result{Trial: trial.Trial{Plan: plan}, Outcome: trial.Outcome{Failure: &trial.Failure{ID: "x"}}}
	if _, err := s.pursue(t.Context(), seen); err != nil {
		t.Fatal(err)
	}
	f := s.findings["x"]
	if f.Verdict != Race || f.Failed < f.Runs || len(f.Plan) != 2 || heldFor(f.Plan, sites[0]) == 0 || heldFor(f.Plan, sites[4]) == 0 {
		t.Fatalf("got %s under %v, with %d of %d failing", f.Verdict, f.Plan, f.Failed, f.Runs)
	}
	if lengths[0] != len(plan) {
		t.Errorf("reported plans of %v holds; want the race on record before it is pared", lengths)
	}
}

func TestAHoldStandsInForLuck(t *testing.T) {
	start := engine.Site{Kind: engine.KindStart, Actor: "a"}
	event := engine.Site{Kind: engine.KindHandler, Actor: "b", Resource: "rs", Verb: "add", Nth: 1}
	create := engine.Site{Kind: engine.KindTest, Actor: "test", Resource: "qs", Verb: "create", When: engine.Before, Nth: 1}
	for name, order := range map[string][2]engine.Site{"a late controller": {event, create}, "a late test": {create, event}} {
		t.Run(name, func(t *testing.T) {
			traceOf := func(delay time.Duration) engine.Trace {
				trace := engine.Trace{{Type: engine.Passed, Site: order[0], At: time.Millisecond + delay}, {Type: engine.Passed, Site: order[1], At: 50 * time.Millisecond}}
				slices.SortFunc(trace, func(a, b engine.Event) int { return int(a.At - b.At) })
				return trace
			}
			run := func(_ context.Context, t trial.Trial) (trial.Outcome, error) {
				o := trial.Outcome{Trace: traceOf(heldFor(t.Plan, order[0]))}
				if heldFor(t.Plan, start) > 0 && o.Trace[0].Site == order[1] {
					o.Failure = &trial.Failure{ID: "x"}
				}
				return o, nil
			}
			plan := engine.Plan{{Site: start, For: engine.Length(time.Second)}}
			got, err := New(Config{Run: run}).shrink(t.Context(), plan, traceOf(60*time.Millisecond), trial.Failure{ID: "x"})
			if err != nil || len(got) != 2 || heldFor(got, start) == 0 || heldFor(got, order[0]) < nudge {
				t.Errorf("got %v, %v; want holds on %s and %s", got, err, start, order[0])
			}
		})
	}
}
