package search

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
)

func TestAPlanShrinksToTheHoldsThatMatter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var plan model.Plan
		for i := range rapid.IntRange(2, 16).Draw(t, "holds") {
			plan = append(plan, model.Hold{Point: model.Point{Kind: model.KindRequest, Actor: fmt.Sprint(i)}, For: model.Length(100 * ms)})
		}
		needed := rapid.SliceOfNDistinct(rapid.SampledFrom(plan), 1, 2, rapid.ID).Draw(t, "needed")
		run := func(tried model.Plan) (o model.Outcome) {
			for i, h := range tried {
				o.Trace = append(o.Trace, model.Event{Type: model.Held, Hold: i, Point: h.Point})
			}
			lacks := func(h model.Hold) bool {
				return !slices.ContainsFunc(tried, func(other model.Hold) bool { return other.Point == h.Point && other.Timed() })
			}
			if !slices.ContainsFunc(needed, lacks) {
				o.Failure = &model.Failure{ID: "x", At: time.Second}
			}
			return o
		}
		evidence := judge.Evidence{}.Add(judge.Query{Purpose: judge.Explore, Trial: model.Trial{Plan: plan}}, run(plan))
		for {
			var next []Proposal
			x := shrinker{scenarioSearch: scenarioSearch{search: New(Config{Phases: Full()}), evidence: evidence, proposals: &next}, id: "x"}
			if shrunk, result := x.shrink(evidence[0]); result != pending {
				if len(shrunk) != len(needed) || run(shrunk).Failure == nil || len(evidence) > 40 {
					t.Fatalf("got %s after %d trials", shrunk, len(evidence))
				}
				return
			}
			evidence = evidence.Add(next[0].Query, run(next[0].Plan))
		}
	})
}

func TestJitterTakesTurnsWithStarvingAndFollowsFromTheSeed(t *testing.T) {
	p := program{[]step{create(), eventually("a"), eventually("b")}, [][]step{{set("a")}, {set("b")}}}
	controls := p.hunt(t, 1, Config{Phases: Quick()}).For(judge.Control)
	plans := func(seed uint64) (rounds []string, plans string) {
		for _, proposal := range New(Config{Seed: [2]uint64{seed}, Phases: Quick()}).Next(controls) {
			rounds, plans = append(rounds, proposal.Round), plans+proposal.Plan.String()
		}
		return rounds, plans
	}
	rounds, first := plans(1)
	_, again := plans(1)
	_, other := plans(2)
	if !slices.Equal(rounds[2:6], []string{"test last", judge.Jitter, "starve", judge.Jitter}) || !slices.Contains(rounds, StartOrders) || first != again || first == other {
		t.Errorf("got the rounds %q", rounds)
	}
}

func TestJitterFillsTheWorkersThatWaitForRound1(t *testing.T) {
	p := program{[]step{create(), eventually("a")}, [][]step{{set("a")}}}
	controls := p.hunt(t, 1, Config{Phases: Quick()}).For(judge.Control)
	proposals := New(Config{Phases: Full().With(PhaseRound3)}).Next(controls)
	if first, last := proposals[0], proposals[len(proposals)-1]; first.Priority != Round1 || last.Priority != Round3 || last.Round != judge.Jitter {
		t.Errorf("the proposals go from %s to %s", first.Priority, last.Priority)
	}
	controls = controls.Add(judge.Query{Purpose: judge.Control}, model.Outcome{Failure: &model.Failure{ID: "x"}})
	proposals = New(Config{Phases: Full().With(PhaseRound3)}).Next(controls)
	if last := proposals[len(proposals)-1]; last.Priority == Round3 {
		t.Error("jitter adds to the load while a control's failure is followed up")
	}
}

func TestAnUntimedHoldThatFailsIsPreferredToATimedOne(t *testing.T) {
	plan := model.Plan{{Point: model.Point{Actor: "a"}, For: model.Length(ms)}, {Point: model.Point{Actor: "b"}, For: model.Length(ms)}}
	failing := model.Outcome{Failure: &model.Failure{ID: "x", At: time.Second}, Trace: model.Trace{{Type: model.Held}, {Type: model.Held, Hold: 1}}}
	var next []Proposal
	x := shrinker{scenarioSearch: scenarioSearch{search: New(Config{}), proposals: &next}, id: "x"}
	x.evidence = x.evidence.Add(judge.Query{Purpose: judge.Explore, Trial: model.Trial{Plan: plan}}, failing)
	untimed := x.forcing().Untimed(plan[1:])
	x.evidence = x.evidence.Add(x.trying(scaled(plan[:1], 2)), failing).Add(x.trying(untimed), failing)
	if shrunk, result := x.shrink(x.evidence[0]); result != yes || !slices.Equal(shrunk, untimed) {
		t.Errorf("got %s", shrunk)
	}
}

func TestTheSlowRunsOfAConfirmationGoSideBySide(t *testing.T) {
	plan := model.Plan{{Point: model.Point{Actor: "a"}, Until: model.Until{State: model.StateWaiting}}}
	var next []Proposal
	in := scenarioSearch{search: New(Config{}), proposals: &next, idleTimeout: time.Second}
	in.evidence = in.evidence.Add(judge.Query{Purpose: judge.Explore, Trial: model.Trial{Plan: plan}}, model.Outcome{Failure: &model.Failure{ID: "x"}, CutShort: true})
	in.confirm(Confirming, confirming("x", plan))
	full, unused, others := next[0], next[1], next[2]
	if !full.FullTimeout || full.UnusedPlane || full.IdleTimeout > 0 || !unused.UnusedPlane || unused.IdleTimeout == 0 || full.Runs+unused.Runs+others.Runs != judge.Runs {
		t.Errorf("got %+v", next)
	}
}

func TestAWholeSecondIsNamed(t *testing.T) {
	p, named := program{[]step{create(), set("t"), sameSecond(), eventually("a")}, [][]step{{set("a")}}}, 0
	for seed := range uint64(10) {
		if j := judge.Judge(p.hunt(t, seed, Config{Phases: Full()})); j.Verdict == judge.Race && j.Findings[0].Plan.AwaitsSecond() {
			named++
		}
	}
	if named < 8 {
		t.Errorf("%d of 10 hunts have named it", named)
	}
}

func TestATrueRaceInALoopIsNotSlow(t *testing.T) {
	tooSoon := set("c")
	tooSoon.unless = "t"
	p := program{[]step{create(), sleep(50 * ms), set("t"), loop("c", time.Second)}, [][]step{{tooSoon}}}
	if j := judge.Judge(p.hunt(t, 1, Config{Phases: Quick()})); j.Verdict != judge.Race {
		t.Errorf("got %s (%s)", j.Verdict, j.Reason)
	}
}

func TestAPlanThatFailsEarlyIsTriedOnTheRestOfTheSpec(t *testing.T) {
	p := program{[]step{create(), lacks("a"), read(), set("t"), lacks("b")}, [][]step{{sleep(100 * ms), set("a"), set("b")}}}
	past := p.hunt(t, 1, Config{Phases: Full()}).Where(func(r judge.Record) bool { return r.Round == pastAFailure })
	if first := past.First(); first.Failure == nil || first.Failure.Line() != "spec_test.go:5" {
		t.Errorf("got %d such trials, and the failure %+v", len(past), first.Failure)
	}
}
