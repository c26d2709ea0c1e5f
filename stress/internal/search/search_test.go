package search

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

// TestMain fixes rapid's seed, because the properties hold only with high probability.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "20")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// drawCorrect returns a program whose test waits for everything it asserts, and the fields that it does not wait for.
func drawCorrect(t *rapid.T) (p program, unawaited []string) {
	p.test = []step{create()}
	for c := range rapid.IntRange(1, 3).Draw(t, "controllers") {
		var steps []step
		awaited := rapid.IntRange(0, 2).Draw(t, "awaited")
		for w := range awaited + 1 {
			field := fmt.Sprintf("%c%c", 'a'+c, 'a'+w)
			steps = append(steps, sleep(time.Duration(rapid.IntRange(0, 30).Draw(t, "work"))*ms), set(field))
			switch {
			case w == awaited:
				unawaited = append(unawaited, field)
			case rapid.Bool().Draw(t, "by hand"):
				p.test = append(p.test, loop(field, time.Duration(rapid.IntRange(3, 40).Draw(t, "timeout"))*100*ms), expect(field))
			default:
				p.test = append(p.test, eventually(field), expect(field))
			}
		}
		p.controllers = append(p.controllers, steps)
	}
	p.test = append(p.test, sleep(200*ms), read())
	return p, unawaited
}

// drawAny adds races and random failures to a correct program.
func drawAny(t *rapid.T) program {
	p, unawaited := drawCorrect(t)
	for _, extra := range []step{expect(unawaited[0]), toss(rapid.SampledFrom([]float64{0.05, 0.3, 0.7, 1}).Draw(t, "rate")), update()} {
		if rapid.Bool().Draw(t, "with "+extra.verb) {
			p.test = append(p.test, extra)
		}
	}
	return p
}

func seed(t *rapid.T) uint64 { return rapid.Uint64().Draw(t, "seed") }

func TestACorrectSpecIsNeverARace(outer *testing.T) {
	rapid.Check(outer, func(t *rapid.T) {
		p, _ := drawCorrect(t)
		if j := judge.Judge(p.hunt(outer, seed(t), Config{Phases: Full()})); j.Verdict != judge.Clean && j.Verdict != judge.Slow {
			t.Fatalf("got %s (%s) with %d findings", j.Verdict, j.Reason, len(j.Findings))
		}
	})
}

func TestAnAssertionAfterASleepIsARaceThatPollingMends(outer *testing.T) {
	rapid.Check(outer, func(t *rapid.T) {
		p, unawaited := drawCorrect(t)
		for i, s := range p.test {
			if s.verb == "poll" {
				p.test[i] = eventually(s.field)
			}
		}
		guilty := rapid.IntRange(0, len(unawaited)-1).Draw(t, "guilty")
		p.test = append(p.test, expect(unawaited[guilty]))
		j := judge.Judge(p.hunt(outer, seed(t), Config{Phases: Full()}))
		if j.Verdict != judge.Race || len(j.Findings) != 1 || j.Findings[0].Remedy == nil {
			t.Fatalf("got %s with %d findings", j.Verdict, len(j.Findings))
		}
		f := j.Findings[0]
		if edit := f.Remedy[0]; edit.Kind != model.RemedyPoll || edit.At.Name != fmt.Sprint("get #", len(p.test)-1) || f.Blame != judge.BlameSpec || f.IsWorkaround() {
			t.Fatalf("got the remedy %+v, blamed on %q", f.Remedy, f.Blame)
		}
		// The write comes within 100 ms, and the assertion after a sleep of 200.
		if f.Margin < 100*ms || f.Margin > time.Second {
			t.Fatalf("got the margin %s", f.Margin)
		}
	})
}

func TestNoFailureIsLost(outer *testing.T) {
	rapid.Check(outer, func(t *rapid.T) {
		all := drawAny(t).hunt(outer, seed(t), Config{Phases: Full()})
		// A hunt may end after any trial.
		all = all[:rapid.IntRange(1, len(all)).Draw(t, "budget")]
		j := judge.Judge(all)
		for _, r := range all {
			if r.Failure == nil || r.Purpose == judge.Timeout {
				continue
			}
			if !slices.ContainsFunc(j.Findings, func(f judge.Finding) bool { return f.Failure.ID == r.Failure.ID }) || !j.Verdict.GraverThan(judge.Clean) {
				t.Fatalf("trial %d failed with %q, and the verdict is %s", r.Seq, r.Failure.Says, j.Verdict)
			}
		}
	})
}

func TestTheOrderOfTheTrialsDoesNotChangeAVerdict(outer *testing.T) {
	verdicts := func(all judge.Evidence) string {
		j := judge.Judge(all)
		text := string(j.Verdict)
		for _, f := range j.Findings {
			text += fmt.Sprint(" ", f.Failure.ID, f.Verdict, f.Blame, f.Margin)
		}
		return text
	}
	rapid.Check(outer, func(t *rapid.T) {
		all := drawAny(t).hunt(outer, seed(t), Config{Phases: Full()})
		shuffled := rapid.Permutation(all).Draw(t, "order")
		for i := range shuffled {
			shuffled[i].Seq = i + 1
		}
		if verdicts(shuffled) != verdicts(all) {
			t.Fatalf("got %s, and in another order %s", verdicts(all), verdicts(shuffled))
		}
	})
}

func TestASpecThatFailsByItselfInSomeOrderIsARace(t *testing.T) {
	// The write and the assertion come at about the same time.
	p := program{[]step{create(), sleep(12 * ms), expect("b")}, [][]step{{sleep(9 * ms), set("a"), set("b")}}}
	for seed := range uint64(20) {
		if j := judge.Judge(p.hunt(t, seed, Config{Phases: Full()})); j.Verdict != judge.Race || j.Findings[0].Remedy == nil {
			t.Errorf("seed %d: got %s, or no proof", seed, j.Verdict)
		}
	}
}

func TestASpecThatFailsMostControlsGetsItsRemedyBeforeAnyPlan(t *testing.T) {
	p := program{[]step{create(), sleep(11 * ms), expect("b")}, [][]step{{sleep(9 * ms), set("a"), set("b")}}}
	checked := 0
	for seed := range uint64(10) {
		all := p.hunt(t, seed, Config{Phases: Quick()})
		controls := all.For(judge.Control)
		if passed := len(controls.Passing()); passed == 0 || 4*passed > len(controls) {
			continue
		}
		checked++
		if f := judge.Judge(all).Findings[0]; f.Remedy == nil || len(all.For(judge.Confirm)) > judge.Runs {
			t.Errorf("seed %d: got the remedy %v after %d confirming runs", seed, f.Remedy, len(all.For(judge.Confirm)))
		}
	}
	if checked == 0 {
		t.Error("no hunt had controls that mostly fail")
	}
}

func TestAPlanThatFailsHalfOfItsRunsIsMostlyConfirmed(t *testing.T) {
	atTimes := expect("a")
	atTimes.rate = 0.5
	p := program{[]step{create(), sleep(20 * ms), atTimes}, [][]step{{set("a")}}}
	counts := map[judge.Verdict]int{}
	for seed := range uint64(60) {
		counts[judge.Judge(p.hunt(t, seed, Config{Phases: Quick()})).Verdict]++
	}
	if counts[judge.Race] < 6*counts[judge.Unconfirmed] || counts[judge.Race] == 0 {
		t.Errorf("got %v", counts)
	}
}

func TestTheOrderThatAWeakPlanLeavesToChanceIsForcedToo(t *testing.T) {
	// Either controller can set the field. The second does so only if it beats the test's write, which it does half the time.
	ifEarly := set("a")
	ifEarly.unless = "t"
	p := program{[]step{create(), sleep(10 * ms), set("t"), sleep(50 * ms), expect("a")}, [][]step{{set("a")}, {sleep(10*ms + time.Microsecond), ifEarly}}}
	weak, sure := 0, 0
	for seed := range uint64(30) {
		all := p.hunt(t, seed, Config{Phases: Quick()})
		first := all.For(judge.Confirm).First()
		if len(all.For(judge.Confirm).Under(first.Plan).Passing()) < 2 {
			continue
		}
		f := judge.Judge(all).Findings[0]
		// Another unreliable plan may fail its first runs by chance, and is then confirmed unchanged.
		if weak++; f.Failed == f.Runs {
			sure++
		}
		if f.Verdict != judge.Race {
			t.Errorf("seed %d: got %s, with %d of %d failing under %s", seed, f.Verdict, f.Failed, f.Runs, f.Plan)
		}
	}
	if weak < 5 || 3*sure < 2*weak {
		t.Errorf("%d hunts had a weak plan, and %d ended with one that always fails", weak, sure)
	}
}

var errorHunts = flag.Int("hunts", 20, "for each rate of TestErrorRates")

// TestErrorRates gives the figures in docs/benchmark.md. Run it with -v -hunts 200.
func TestErrorRates(t *testing.T) {
	hunts := *errorHunts
	for _, c := range []struct {
		rate       float64
		leastFlaky float64
	}{{0.05, 0.75}, {0.2, 0.9}, {0.5, 0.9}, {0.7, 0.8}} {
		p := program{[]step{create(), eventually("a"), toss(c.rate)}, [][]step{{set("a")}}}
		counts := map[judge.Verdict]int{}
		for seed := range uint64(hunts) {
			counts[judge.Judge(p.hunt(t, seed, Config{Phases: Full()})).Verdict]++
		}
		t.Logf("a spec that fails %.0f %% of its runs for no order: %v", 100*c.rate, counts)
		if counts[judge.Race] > hunts/100 || float64(counts[judge.Flaky]) < c.leastFlaky*float64(hunts) {
			t.Errorf("at a rate of %g: got %v", c.rate, counts)
		}
	}
}

func TestStartOrdersFollowFromTheSeed(t *testing.T) {
	var control model.Trace
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		control = append(control, model.Event{Type: model.Passed, Point: model.Point{Kind: model.KindStart, Actor: name}})
	}
	control = append(control, model.Event{Type: model.Passed, Point: model.Point{Kind: model.KindReconcile, Actor: "c"}})
	plans := func(seed uint64) string {
		in := traces{runs: judge.Evidence{{}}, rand: rand.New(rand.NewPCG(seed, 0))}
		in.runs[0].Trace = control
		return fmt.Sprint(randomStartOrders(in))
	}
	first := plans(1)
	slices.Reverse(control)
	if plans(1) != first || plans(2) == first || first[:24] != "[start c: until waiting;" {
		t.Errorf("got %s, again %s, and for another seed %s", first, plans(1), plans(2))
	}
}

func TestAKnownRaceIsGoneOnlyIfItDoesNotShow(t *testing.T) {
	racy := program{[]step{create(), sleep(200 * ms), expect("a")}, [][]step{{set("a")}}}
	mended := program{[]step{create(), eventually("a")}, racy.controllers}
	f := judge.Judge(racy.hunt(t, 1, Config{Phases: Full()})).Findings[0]
	cfg := Config{Phases: Full(), Known: []Known{{FailureID: f.Failure.ID, Verdict: f.Verdict, Plan: f.Plan}}}
	if New(cfg).Gone(cfg.Known[0], racy.hunt(t, 2, cfg)) || !New(cfg).Gone(cfg.Known[0], mended.hunt(t, 2, cfg)) {
		t.Error("the race must be gone from the mended spec, and only from that")
	}
}

func TestRound1ComesBeforeAllButConfirming(t *testing.T) {
	p := program{[]step{create(), sleep(200 * ms), expect("a")}, [][]step{{set("a")}, {set("b")}, {set("c")}}}
	all := p.hunt(t, 1, Config{Phases: Full()})
	for _, r := range all {
		if r.Purpose == judge.Bisect || r.Stage == 2 {
			// Allow for up to three trials running at once.
			if late := all[min(r.Seq+2, len(all)):].Count(func(r judge.Record) bool { return r.Stage == 1 }); late > 0 {
				t.Fatalf("%d trials of round 1 came after trial %d", late, r.Seq)
			}
		}
	}
}

func TestEachKindOfRaceGetsItsRemedy(t *testing.T) {
	tooSoon := set("c")
	tooSoon.unless = "t"
	detour := sleep(6 * time.Second)
	detour.unless = "c"
	for name, c := range map[string]struct {
		program
		kind              model.RemedyKind
		at, postcondition string
	}{
		"an update with no retry":        {program{[]step{create(), sleep(200 * ms), read(), update()}, [][]step{{set("a")}}}, model.RemedyRetry, "update #3", ""},
		"an assertion on memory":         {program{[]step{create(), sleep(200 * ms), peek("a")}, [][]step{{set("a")}}}, model.RemedyPoll, "peek #2", ""},
		"a failure on another goroutine": {program{[]step{create(), sleep(200 * ms), stop("a")}, [][]step{{set("a")}}}, model.RemedyWait, "stop #2", "status.a"},
		"a write that comes too soon": {
			program{[]step{create(), sleep(200 * ms), set("t"), eventually("c")}, [][]step{{tooSoon}}}, model.RemedyWait, "patch #2", "status.c",
		},
		"a wait that fails, though settling before it helps": {
			program{[]step{create(), sleep(200 * ms), set("t"), eventually("m")}, [][]step{{tooSoon, detour, note("m")}}}, model.RemedyWait, "patch #2", "status.c",
		},
		"a state that passes by": {program{[]step{create(), lacks("a")}, [][]step{{sleep(100 * ms), set("a")}}}, model.RemedyTransient, "lacks #1", ""},
	} {
		j := judge.Judge(c.hunt(t, 1, Config{Phases: Full()}))
		if len(j.Findings) != 1 || len(j.Findings[0].Remedy) != 1 || j.Findings[0].Blame != judge.BlameSpec {
			t.Errorf("%s: got %s with %d findings, or no remedy", name, j.Verdict, len(j.Findings))
			continue
		}
		edit := j.Findings[0].Remedy[0]
		if edit.Kind != c.kind || edit.At.Name != c.at || c.postcondition != "" && edit.Postconditions[0].Path != c.postcondition {
			t.Errorf("%s: got %+v", name, edit)
		}
	}
}

func TestAWaitThatFailsIsNotToldToPoll(t *testing.T) {
	tooSoon, detour := note("c"), sleep(6*time.Second)
	tooSoon.unless, detour.unless = "t", "c"
	p := program{[]step{create(), sleep(200 * ms), set("t"), eventually("m")}, [][]step{{read(), tooSoon, detour, note("m")}}}
	j := judge.Judge(p.hunt(t, 1, Config{Phases: Full()}))
	if j.Verdict != judge.Race || j.Findings[0].Remedy != nil {
		t.Errorf("got %s with %d findings, or a remedy", j.Verdict, len(j.Findings))
	}
}

func TestAnEditThatFailsByChanceIsNotAddedAgain(t *testing.T) {
	shaky := peek("a")
	shaky.rate = 0.15
	p, remedies := program{[]step{create(), sleep(200 * ms), shaky}, [][]step{{set("a")}}}, 0
	for seed := range uint64(20) {
		for _, r := range p.hunt(t, seed, Config{Phases: Full().Without(PhaseRound2)}).For(judge.Prove) {
			remedies++
			if len(r.Remedy) > 1 && r.Remedy[0].At == r.Remedy[1].At {
				t.Fatalf("seed %d: got %+v", seed, r.Remedy)
			}
		}
	}
	if remedies == 0 {
		t.Error("no remedy was tried")
	}
}

func TestADeadlineThatAHeldTestMissesIsNoRace(t *testing.T) {
	p := program{[]step{create(), loop("a", 2*time.Second)}, [][]step{{sleep(20 * ms), set("a")}}}
	late := model.Plan{{Point: model.Point{Kind: model.KindTest, Verb: "get", When: model.After}, For: model.Length(2250 * ms)}}
	all := p.hunt(t, 1, Config{Phases: Full().Without(PhaseRound1), Known: []Known{{Plan: late}}})
	failed := all.Count(func(r judge.Record) bool { return r.Failure != nil })
	if j := judge.Judge(all); failed == 0 || j.Verdict != judge.Slow || j.Findings[0].Timeout < 2*time.Second || j.Findings[0].Margin < 1500*ms {
		t.Errorf("%d trials failed, and it is %s", failed, j.Verdict)
	}
}

func TestBisectionFindsTheLastStep(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		steps := rapid.IntRange(1, 200).Draw(t, "steps")
		want, guess := rapid.IntRange(-1, steps-1).Draw(t, "last"), rapid.IntRange(-1, steps).Draw(t, "guess")
		asked := 0
		got, done := lastStep(steps, []int{guess}, func(step int) answer {
			if asked++; step <= want {
				return yes
			}
			return no
		})
		if got != want || !done || asked > 14 {
			t.Fatalf("got %d after %d questions", got, asked)
		}
	})
}

func TestARemedyKeepsOnlyTheEditsThatItNeeds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var remedy model.Remedy
		var needed []int
		for i, n := 0, rapid.IntRange(1, maxEdits).Draw(t, "aids"); i < n; i++ {
			remedy = append(remedy, model.Edit{At: model.Step{Nth: i}})
			if i == n-1 || rapid.Bool().Draw(t, "needed") {
				needed = append(needed, i)
			}
		}
		places := func(r model.Remedy) (all []int) {
			for _, edit := range r {
				all = append(all, edit.At.Nth)
			}
			return all
		}
		got, done := trimmed(remedy, func(r model.Remedy) answer {
			if slices.ContainsFunc(needed, func(i int) bool { return !slices.Contains(places(r), i) }) {
				return no
			}
			return yes
		})
		if !done || !slices.Equal(places(got), needed) {
			t.Fatalf("kept %v, and it needs %v", places(got), needed)
		}
	})
}

func TestAMarginHoldsOneHitOfAControllerAndAllOfTheServer(t *testing.T) {
	for actor, want := range map[string]string{"c": "things", model.ActorServer: ""} {
		failure := model.Failure{At: 2}
		held := model.Event{Type: model.Held, At: 1, Took: 2, Point: model.Point{Kind: model.KindHandler, Actor: actor, Resource: "things"}}
		f := judge.Finding{Failure: failure, Plan: model.Plan{causal.Timing{}.Starve(model.Point{Actor: actor})}}
		f.Failing.Outcome = model.Outcome{Failure: &failure, Trace: model.Trace{held}}
		if got := timed(f, ms); got[0].Resource != want || got[0].Actor != actor || !got[0].Timed() {
			t.Errorf("%s: got %s", actor, got)
		}
	}
}

func TestAMarginsHoldBeginsWhereThePlansDid(t *testing.T) {
	from := model.Point{Kind: model.KindTest, Verb: "delete"}
	f := judge.Finding{Plan: model.Plan{{Point: model.Point{Kind: model.KindRequest}, From: from, Until: model.Until{State: model.StateWaiting}}}}
	f.Failing.Failure = &f.Failure
	if got := timed(f, ms); got[0].From != from {
		t.Errorf("got %+v", got)
	}
}

func TestAPlanThatFailsFiveTimesByLuckIsNotKept(t *testing.T) {
	// Starving either controller leaves the timing of the other's write to chance.
	ifEarly := set("a")
	ifEarly.unless = "t"
	p := program{[]step{create(), sleep(10 * ms), set("t"), sleep(50 * ms), expect("a")}, [][]step{{set("b"), set("a")}, {sleep(10*ms + time.Microsecond), ifEarly}}}
	sharpened := 0
	for seed := range uint64(10) {
		all := p.hunt(t, seed, Config{Phases: Phases{PhaseRound1, PhaseShrink}})
		if len(all.For(judge.Confirm).Passing()) == 0 {
			continue
		}
		sharpened++
		if f := judge.Judge(all).Findings[0]; f.Failed < sureRuns || f.Failed < f.Runs {
			t.Errorf("seed %d: %d of %d runs fail under %s", seed, f.Failed, f.Runs, f.Plan)
		}
	}
	if sharpened < 5 {
		t.Errorf("only %d hunts had a weak plan", sharpened)
	}
}

func TestAPlanThatStillFailsWithTheRemedyIsReported(t *testing.T) {
	// Polling fixes the race with the first controller. If the second is late, its field is never set.
	second := note("m")
	second.unless = "t"
	p := program{[]step{create(), sleep(200 * ms), set("t"), sleep(200 * ms), both("a", "m")}, [][]step{{set("x"), set("y"), set("a")}, {read(), second}}}
	for seed := range uint64(6) {
		found := judge.Judge(p.hunt(t, seed, Config{Phases: Full()})).Findings
		unmended := slices.ContainsFunc(found, func(f judge.Finding) bool {
			delaysTheSecond := slices.ContainsFunc(f.Plan, func(h model.Hold) bool { return h.Actor == "controller2" })
			return f.Verdict == judge.Race && f.Remedy == nil && delaysTheSecond
		})
		if !unmended {
			t.Errorf("seed %d: of %d findings, none is the second controller's", seed, len(found))
		}
	}
}

func TestEachEditThatCouldHideAMissedWakeUpIsChecked(t *testing.T) {
	steps := causal.StepSummaries{{Step: model.Step{Name: "first"}, Writes: 1}, {Step: model.Step{Name: "second"}, Writes: 1}, {Step: model.Step{Name: "last"}, Waits: true}}
	retry := model.Edit{Kind: model.RemedyRetry, At: steps[0].Step, Holds: model.Plan{{Point: steps[0].Point()}}}
	for _, kind := range []model.RemedyKind{model.RemedyWait, model.RemedyMove} {
		var next []Proposal
		x := remedySearch{scenarioSearch: scenarioSearch{search: New(Config{Phases: Full()}), proposals: &next}, id: "x", steps: steps}
		if x.prove(model.Remedy{retry, {Kind: kind, At: steps[1].Step}}); next[0].Purpose != judge.Diagnose || next[0].Plan[0] != retry.Holds[0] {
			t.Errorf("after a retry and a %s, got %+v", kind, next[0])
		}
	}
}

func TestAResyncIsRepeatedIfTheSpecPassedBeforeIt(t *testing.T) {
	steps := causal.StepSummaries{{Step: model.Step{Name: "first"}, Writes: 1}, {Step: model.Step{Name: "last"}, Waits: true}}
	var next []Proposal
	x := remedySearch{scenarioSearch: scenarioSearch{search: New(Config{Phases: Full()}), proposals: &next}, id: "x", steps: steps}
	move := model.Remedy{{Kind: model.RemedyMove, At: steps[0].Step}}
	x.prove(move)
	x.evidence, next = x.evidence.Add(next[0].Query, model.Outcome{}), nil
	if x.prove(move); len(next) != 1 || next[0].Purpose != judge.Diagnose {
		t.Errorf("after a pass with no resync, got %+v", next)
	}
}

func TestARemedyWhoseProofFailsIsFollowedByTheNext(t *testing.T) {
	tooSoon := set("c")
	tooSoon.unless = "t"
	// It will do to wait for either of the controller's writes.
	p := program{[]step{create(), sleep(200 * ms), set("t"), eventually("c")}, [][]step{{tooSoon, set("d")}}}
	cfg := Config{Phases: Full().Without(PhaseRound2)}
	all := p.hunt(t, 1, cfg)
	first := all.For(judge.Prove).First()
	failing := p.run(t, model.Trial{Plan: first.Plan[:1]}, rand.New(rand.NewPCG(1, 1)))
	all = p.goOn(t, 1, cfg, all[:first.Seq-1].Add(first.Query, failing))
	if f := judge.Judge(all).Findings[0]; f.Remedy == nil || f.Remedy[0].Postconditions[0] == first.Remedy[0].Postconditions[0] {
		t.Errorf("after a failed proof of %+v, got %+v", first.Remedy, f.Remedy)
	}
}
