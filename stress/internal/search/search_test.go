package search

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/unflake/unflake/internal/engine"
	"github.com/unflake/unflake/stress/internal/trial"
)

// simulated is a spec that passes some sites, and fails as its rule says.
type simulated struct {
	sites []engine.Site
	// rule returns the failure's ID, "slow" or "". n counts the trials.
	rule func(t trial.Trial, n int) string

	mu sync.Mutex
	n  int
}

func starts(n int) (sites []engine.Site) {
	for i := range n {
		sites = append(sites, engine.Site{Kind: engine.KindStart, Actor: fmt.Sprint("c", i)})
	}
	return sites
}

func heldFor(plan engine.Plan, site engine.Site) (d time.Duration) {
	for _, h := range plan {
		if h.Matches(site) {
			d = max(d, time.Duration(h.For))
		}
	}
	return d
}

func when(fails bool, id string) string {
	if fails {
		return id
	}
	return ""
}

func (s *simulated) run(_ context.Context, t trial.Trial) (trial.Outcome, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.n++
	o := trial.Outcome{Fresh: t.Fresh || s.n == 1, Shared: true}
	for _, site := range s.sites {
		o.Trace = append(o.Trace, engine.Event{Type: engine.Passed, Site: site, Object: engine.Object{Name: "o"}})
		for i, h := range t.Plan {
			if site.When = h.When; h.Matches(site) {
				o.Trace = append(o.Trace, engine.Event{Type: engine.Held, Site: site, Hold: i, Took: time.Duration(h.For)})
			}
		}
	}
	t.Fresh = o.Fresh
	if id := s.rule(t, s.n); id == "slow" {
		o.Slow = true
	} else if id != "" {
		o.Failure = &trial.Failure{ID: id}
	}
	return o, nil
}

func (s *simulated) search(cfg Config) *Search {
	cfg.Run, cfg.Width = s.run, func() int { return 1 }
	search := New(cfg)
	if err := search.Run(context.Background(), func() bool { return !search.Covered() }); err != nil {
		panic(err)
	}
	return search
}

func TestFindsTheOneHoldAndItsMargin(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sites := starts(rapid.IntRange(1, 60).Draw(t, "sites"))
		culprit := rapid.SampledFrom(sites).Draw(t, "culprit")
		margin := time.Duration(rapid.IntRange(30, 550).Draw(t, "margin")) * time.Millisecond
		spec := &simulated{sites: sites, rule: func(t trial.Trial, _ int) string { return when(heldFor(t.Plan, culprit) >= margin, "x") }}
		f := spec.search(Config{Seed: [2]uint64{rapid.Uint64().Draw(t, "seed")}}).findings["x"]
		if f.Verdict != Race || len(f.Plan) != 1 || f.Plan[0].Site != culprit || f.ControlFailed > 0 {
			t.Fatalf("got %s under %v", f.Verdict, f.Plan)
		}
		if !f.Passing.Fresh || !f.Failing.Fresh {
			t.Fatal("the two runs to compare are not both from fresh processes")
		}
		if f.Margin < margin || f.Margin > margin*3/2 || Longest(f.Plan) < 2*f.Margin {
			t.Fatalf("got the margin %s and the plan %v, want about %s and twice that", f.Margin, f.Plan, margin)
		}
	})
}

func TestShrinksUntilNoHoldCanGo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sites := starts(rapid.IntRange(3, 20).Draw(t, "sites"))
		needed := rapid.SliceOfNDistinct(rapid.SampledFrom(sites), 1, 3, rapid.ID).Draw(t, "needed")
		spec := &simulated{sites: sites, rule: func(t trial.Trial, _ int) string {
			return when(!slices.ContainsFunc(needed, func(s engine.Site) bool { return heldFor(t.Plan, s) == 0 }), "x")
		}}
		var plan engine.Plan
		for _, site := range sites {
			plan = append(plan, engine.Hold{Site: site, For: 1})
		}
		if got, err := New(Config{Run: spec.run}).shrink(context.Background(), plan, nil, trial.Failure{ID: "x"}); err != nil || len(got) != len(needed) {
			t.Fatalf("got %v, %v; want just %v", got, err, needed)
		}
	})
}

func TestVerdicts(t *testing.T) {
	write := engine.Site{Kind: engine.KindRequest, Actor: "c0", Resource: "rs", Verb: "update", Nth: 1}
	update := engine.Site{Kind: engine.KindTest, Actor: "test", Resource: "rs", Verb: "update", Nth: 1}
	sites := append(starts(3), write, update)
	write.When, update.When = engine.Before, engine.Before
	for name, c := range map[string]struct {
		want     Verdict
		findings int
		cfg      Config
		rule     func(trial.Trial, int) string
	}{
		"never fails":      {Clean, 0, Config{}, func(trial.Trial, int) string { return "" }},
		"always fails":     {Broken, 1, Config{}, func(trial.Trial, int) string { return "x" }},
		"fails at times":   {Flaky, 1, Config{}, func(_ trial.Trial, n int) string { return when(n%3 == 1, "x") }},
		"fails once":       {Unconfirmed, 1, Config{}, func(_ trial.Trial, n int) string { return when(n == 5, "x") }},
		"cannot run twice": {Clean, 0, Config{}, func(t trial.Trial, _ int) string { return when(!t.Fresh, "x") }},
		"has no patience":  {Slow, 0, Config{}, func(t trial.Trial, _ int) string { return when(len(t.Plan) > 0, "slow") }},
		"leans on others":  {Clean, 0, Config{Before: []string{"a"}}, func(t trial.Trial, _ int) string { return when(len(t.After) == 0, "x") }},
		"is shielded by others": {Clean, 0, Config{Before: []string{"a"}}, func(t trial.Trial, _ int) string {
			return when(len(t.After) == 0 && heldFor(t.Plan, write) > 0, "x")
		}},
		"is not shielded": {Race, 1, Config{Before: []string{"a"}}, func(t trial.Trial, _ int) string { return when(heldFor(t.Plan, write) > 0, "x") }},
		"trips on others": {Broken, 1, Config{Earlier: []string{"a"}}, func(t trial.Trial, _ int) string { return when(len(t.After) > 0, "x") }},
		"has a conflict": {Race, 1, Config{}, func(t trial.Trial, _ int) string {
			return when(0 < heldFor(t.Plan, write) && heldFor(t.Plan, write) < heldFor(t.Plan, update), "x")
		}},
		"has two races": {Race, 2, Config{}, func(t trial.Trial, _ int) string {
			return when(heldFor(t.Plan, write) > 0, "x") + when(heldFor(t.Plan, update) > 0 && heldFor(t.Plan, write) == 0, "y")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := (&simulated{sites: sites, rule: c.rule}).search(c.cfg)
			if s.Verdict() != c.want || len(s.findings) != c.findings {
				t.Errorf("got %s with %d findings, want %s with %d", s.Verdict(), len(s.findings), c.want, c.findings)
			}
		})
	}
	if sum := (&simulated{rule: func(trial.Trial, int) string { return "" }}).search(Config{}).Summary(); sum.Verdict != Untested {
		t.Errorf("a spec with no site is %s", sum.Verdict)
	}
}

func TestKnownFindings(t *testing.T) {
	sites := starts(3)
	known := func(site engine.Site) Config {
		plan := engine.Plan{{Site: site, For: engine.Length(4 * time.Second)}}
		return Config{Known: []Known{{FailureID: "x", Verdict: Race, Plan: plan, Margin: 2 * time.Second, TrialsToFirstFailure: 7}}}
	}
	worse := &simulated{sites: sites, rule: func(t trial.Trial, _ int) string { return when(heldFor(t.Plan, sites[0]) >= 100*time.Millisecond, "x") }}
	if s := worse.search(known(sites[0])); s.Summary().Gone["x"] || s.findings["x"].Margin > 150*time.Millisecond || s.findings["x"].TrialsToFirstFailure != 7 {
		t.Errorf("a race whose margin has shrunk: got %+v", s.findings["x"])
	}

	// Only the replays and the controls run here.
	mended := &simulated{sites: sites, rule: func(trial.Trial, int) string { return "" }}
	for name, c := range map[string]struct {
		cfg  Config
		gone bool
	}{
		"its plan passes":     {known(sites[0]), true},
		"its hold is unfired": {known(engine.Site{Kind: engine.KindStart, Actor: "renamed"}), false},
		"it is rare":          {Config{Known: []Known{{FailureID: "x", Verdict: Flaky}}}, false},
	} {
		c.cfg.Run, c.cfg.Width = mended.run, func() int { return 1 }
		s := New(c.cfg)
		if err := s.Run(t.Context(), func() bool { return false }); err != nil || s.Summary().Gone["x"] != c.gone {
			t.Errorf("%s: got %v, %v", name, s.Summary().Gone, err)
		}
	}
}

func TestAShortTurnStillHoldsAFreshProcess(t *testing.T) {
	spec := &simulated{sites: starts(1), rule: func(trial.Trial, int) string { return "" }}
	s := New(Config{Run: spec.run, Width: func() int { return 2 }})
	if err := s.Run(t.Context(), func() bool { return s.probes < 1 }); err != nil || s.Verdict() != Clean {
		t.Errorf("got %s, %v", s.Verdict(), err)
	}
}

func TestASiteThatAFailureHidesIsStillHeld(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var sites []engine.Site
		for i := range rapid.IntRange(8, 30).Draw(t, "sites") {
			sites = append(sites, engine.Site{Kind: engine.KindReconcile, Actor: fmt.Sprint("c", i)})
		}
		// Each of the first four fails the spec before it reaches the others.
		spec := &simulated{sites: sites, rule: func(trial.Trial, int) string { return "" }}
		run := func(ctx context.Context, t trial.Trial) (trial.Outcome, error) {
			o, err := spec.run(ctx, t)
			if i := slices.IndexFunc(o.Trace, func(e engine.Event) bool { return e.Type == engine.Held && slices.Contains(sites[:4], e.Site) }); i >= 0 {
				o.Trace, o.Failure = o.Trace[:i+1], &trial.Failure{ID: "x"}
			}
			return o, err
		}
		s := New(Config{Run: run, Width: func() int { return 1 }, Seed: [2]uint64{rapid.Uint64().Draw(t, "seed")}})
		if err := s.Run(context.Background(), func() bool { return true }); err != nil {
			t.Fatal(err)
		}
		for _, site := range s.sites.all {
			if site.held == 0 && !site.culprit {
				t.Fatalf("%s was never held", site.name())
			}
		}
	})
}
