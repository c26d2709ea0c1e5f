package judge

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/unflake/unflake/internal/model"
)

var (
	starve = model.Plan{{Point: model.Point{Actor: "packer"}, Until: model.Until{State: model.StateWaiting}, For: 1}}

	control = Query{Purpose: Control}
	look    = Query{Purpose: Explore, Stage: 1, Of: 1, Trial: model.Trial{Plan: starve}}
	confirm = Query{Purpose: Confirm, About: "x", Trial: model.Trial{Plan: starve}}
	timeout = Query{Purpose: Timeout, About: "x", Trial: model.Trial{Plan: starve}}
)

// runs describes trials of one query, one per character of outcomes. '.' passes, and a letter fails with that ID.
// A capital letter fails on a new control plane, and '!' passes on one.
type runs struct {
	Query
	outcomes string
	// pressed is the ShortenedWait of each failure.
	pressed *model.Wait
}

func evidenceOf(all ...runs) (s Evidence) {
	for _, r := range all {
		for _, letter := range r.outcomes {
			o := model.Outcome{NewPlane: letter == '!' || letter >= 'A' && letter <= 'Z', Trace: model.Trace{{Type: model.Passed}, {Type: model.Held}}}
			if letter != '.' && letter != '!' {
				o.Failure, o.ShortenedWait = &model.Failure{ID: string(letter | ' ')}, r.pressed
			}
			s = s.Add(r.Query, o)
		}
	}
	return s
}

func TestVerdicts(t *testing.T) {
	waited := func(length time.Duration) *model.Wait { return &model.Wait{ID: "w", Length: length, Held: time.Second} }
	needed := Query{Purpose: Control, Role: Needed, Trial: model.Trial{Scenario: model.Scenario{After: []string{"earlier"}}}}
	neededLook := look
	neededLook.Role, neededLook.Scenario = Needed, needed.Scenario
	for name, c := range map[string]struct {
		evidence Evidence
		want     Verdict
		findings int
	}{
		"round 1 has run":                      {evidenceOf(runs{control, "..", nil}, runs{look, ".", nil}), Clean, 0},
		"round 1 has not":                      {evidenceOf(runs{control, "..", nil}), Untested, 0},
		"one failure among passes":             {evidenceOf(runs{control, ".x........", nil}, runs{look, ".", nil}), Unconfirmed, 1},
		"two failures among passes":            {evidenceOf(runs{control, "!x...X...!", nil}, runs{look, ".", nil}), Flaky, 1},
		"no pass at all":                       {evidenceOf(runs{control, "Xxxxxxxx", nil}), Broken, 1},
		"one pass, long ago":                   {evidenceOf(runs{control, ".Xxxxxxxx", nil}), Flaky, 1},
		"five against five":                    {evidenceOf(runs{control, ".....", nil}, runs{confirm, "Xxxxx", nil}), Race, 1},
		"five against two":                     {evidenceOf(runs{control, "..", nil}, runs{confirm, "Xxxxx", nil}), Unconfirmed, 1},
		"only on lent planes":                  {evidenceOf(runs{control, "..........", nil}, runs{confirm, "xxxxxxx!!!", nil}), Unconfirmed, 1},
		"controls that fail only on lent ones": {evidenceOf(runs{control, "!!!xxxxxxxx", nil}), Unconfirmed, 1},
		"a weak race, whose counts add up":     {evidenceOf(runs{control, "....................", nil}, runs{confirm, "X..x..x.x.", nil}, runs{confirm, "x..x.x..x.", nil}), Race, 1},
		"another failure while confirming":     {evidenceOf(runs{control, ".....", nil}, runs{confirm, "Xxxxxy", nil}, runs{control, ".....", nil}), Race, 2},
		"a wait that may have run out":         {evidenceOf(runs{control, ".....", nil}, runs{confirm, "Xxxxx", waited(time.Second)}), Unconfirmed, 1},
		"a wait that had time left": {
			evidenceOf(runs{control, ".....", nil}, runs{confirm, "Xxxxx", waited(time.Second)}, runs{timeout, "x", waited(3 * time.Second)}), Race, 1,
		},
		"a wait that had none": {
			evidenceOf(runs{control, ".....", nil}, runs{look, "Xx", waited(time.Second)}, runs{timeout, "x", waited(time.Second)}), Slow, 1,
		},
		"it needs its predecessors": {evidenceOf(runs{control, "Xxxxxxxx", nil}, runs{needed, "..", nil}, runs{neededLook, ".", nil}), Clean, 0},
	} {
		if j := Judge(c.evidence); j.Verdict != c.want || len(j.Findings) != c.findings {
			t.Errorf("%s: got %s with %d findings, want %s with %d", name, j.Verdict, len(j.Findings), c.want, c.findings)
		}
	}
}

func TestAWeakRaceKeepsItsCounts(t *testing.T) {
	f := Judge(evidenceOf(runs{control, "..........", nil}, runs{confirm, "X..x..x...", nil})).Findings[0]
	if f.Verdict != Unconfirmed || f.Failed != 3 || f.Runs != 10 || f.ControlRuns != 10 {
		t.Errorf("got %s with %+v", f.Verdict, f.Counts)
	}
}

func TestARemedyIsKeptWhenAnotherScenarioShowsTheRaceToo(t *testing.T) {
	poll := model.Remedy{{Kind: model.RemedyPoll, Holds: model.Plan{{Point: model.Point{Kind: model.KindStep}}}}}
	prove := Query{Purpose: Prove, About: "x", Remedy: poll, Trial: model.Trial{Plan: slices.Concat(starve, poll.Holds())}}
	extra := func(q Query) Query {
		q.Role, q.Scenario = Extra, model.Scenario{HeldAfter: []string{"earlier"}}
		return q
	}
	s := evidenceOf(runs{extra(control), ".....", nil}, runs{extra(confirm), "Xxxxx", nil}, runs{control, ".....", nil}, runs{confirm, "Xxxxx", nil})
	for range Runs {
		s = s.Add(extra(prove), model.Outcome{Trace: model.Trace{{Type: model.Held}, {Type: model.Held, Hold: 1}}})
	}
	if found := Judge(s).Findings; len(found) != 1 || found[0].Remedy == nil {
		t.Errorf("got %d findings, or no remedy", len(found))
	}
}

func TestAWaitThatWasGivenUpIsNoFailureOnlyIfItTakesThatLong(t *testing.T) {
	waited := func(length time.Duration, ended model.Ending) model.Trace {
		return model.Trace{{Type: model.Held}, {Type: model.Waiting, Text: "w"}, {Type: model.Waited, Text: "w", At: length, Took: length, Ended: ended}}
	}
	cut := evidenceOf(runs{control, "..", nil}).Add(look, model.Outcome{Trace: waited(3*time.Second, model.IdleTimedOut), Failure: &model.Failure{ID: "x"}})
	for _, c := range []struct {
		passes int
		length time.Duration
		want   Verdict
	}{{0, 0, Unconfirmed}, {1, 5 * time.Second, Unconfirmed}, {Runs, 5 * time.Second, Clean}, {Runs, time.Second, Unconfirmed}} {
		s := slices.Clone(cut)
		for range c.passes {
			s = s.Add(confirm, model.Outcome{Trace: waited(c.length, model.Satisfied)})
		}
		if got := Judge(s).Verdict; got != c.want {
			t.Errorf("after %d passes of %s: got %s, want %s", c.passes, c.length, got, c.want)
		}
	}
}

func TestAControlThatNeedsExtraTimeIsNeverClean(t *testing.T) {
	for want, beside := range map[Verdict]bool{Slow: true, Flaky: false} {
		s := evidenceOf(runs{control, "!.......", nil}, runs{look, ".", nil})
		for range 2 {
			s = s.Add(control, model.Outcome{NewPlane: true, Beside: beside, Failure: &model.Failure{ID: "x", Late: true, Abrupt: true}})
		}
		if got := Judge(s).Verdict; got != want {
			t.Errorf("beside others %t: got %s, want %s", beside, got, want)
		}
	}
}

func TestACollisionLosesNoFailure(t *testing.T) {
	s := evidenceOf(runs{control, "........", nil}, runs{look, ".", nil})
	for range BaselineRuns {
		s = s.Add(control, model.Outcome{NewPlane: true, Beside: true, Failure: &model.Failure{ID: "x"}})
	}
	if j := Judge(s); !s.Collision().OfSuite || j.Verdict != Unconfirmed {
		t.Errorf("got the collision %+v and the verdict %s", s.Collision(), j.Verdict)
	}
	s = s.SetAside()
	if j := Judge(s); len(j.Findings) != 1 || j.Verdict != Unconfirmed || len(s.ResultsOf(control)) != 8 {
		t.Errorf("set aside: got %s with %d findings, and %d controls count", j.Verdict, len(j.Findings), len(s.ResultsOf(control)))
	}
}

func TestAFailureThatAPlanCausesAloneIsNoCollision(t *testing.T) {
	s := evidenceOf(runs{control, "........", nil})
	for range BaselineRuns {
		s = s.Add(control, model.Outcome{Beside: true, Failure: &model.Failure{ID: "x"}})
	}
	alone := Query{Purpose: Shrink, About: "x", Trial: model.Trial{Plan: model.Plan{{Point: model.Point{Actor: "a"}, For: 1}}, Alone: true}}
	if c := s.Add(alone, model.Outcome{}).Collision(); !c.OfSuite {
		t.Error("a plan that passes alone has ruled out the collision")
	}
	if c := s.Add(alone, model.Outcome{Failure: &model.Failure{ID: "x"}}).Collision(); c.Cause != "" {
		t.Errorf("got the collision %+v", c)
	}
}

func TestPlansThatHoldNothingAreNotCounted(t *testing.T) {
	for fired, want := range map[int]Verdict{1: Untested, 3: Clean} {
		s := evidenceOf(runs{control, "..", nil})
		for i := range 4 {
			q, o := look, model.Outcome{Trace: model.Trace{{Type: model.Passed}}}
			q.Of, q.Plan = 4, model.Plan{{Point: model.Point{Actor: strconv.Itoa(i)}, For: 1}}
			if i < fired {
				o.Trace = append(o.Trace, model.Event{Type: model.Held})
			}
			s = s.Add(q, o)
		}
		if j := Judge(s); j.Verdict != want || !strings.Contains(j.Reason, fmt.Sprint(4-fired, " of the 4 trials")) {
			t.Errorf("%d fired: got %s (%s)", fired, j.Verdict, j.Reason)
		}
	}
}

func TestOnePanicIsOneFailure(t *testing.T) {
	var s Evidence
	for _, f := range []model.Failure{{ID: "a", Raised: "log.go:1"}, {ID: "b", Raised: "log.go:1"}, {ID: "c", Raised: "log.go:2"}, {ID: "d"}, {ID: "e"}} {
		s = s.Add(control, model.Outcome{Failure: &f})
	}
	if got := s.Failures(); !slices.Equal(got, []string{"a", "c", "d", "e"}) {
		t.Errorf("got %q", got)
	}
}

func TestAHoldThatIsNeverTooShortIsAMarginOnlyByItself(t *testing.T) {
	shortest := model.Hold{For: model.Length(MinMargin)}
	for want, plan := range map[time.Duration]model.Plan{MinMargin: {shortest}, 0: {shortest, starve[0]}} {
		measured := evidenceOf(runs{Query{Purpose: Margin, About: "x", Delay: MinMargin, Origin: PlanKey(plan), Trial: model.Trial{Plan: plan}}, "xx", nil})
		if got := measured.marginOf("x", plan); got != want {
			t.Errorf("under %s, got %s", plan, got)
		}
	}
}

func TestARunThatNeverReachedTheSpecIsNoPass(t *testing.T) {
	s := evidenceOf(runs{control, "Xxxxxxxx", nil})
	s = s.Add(control, model.Outcome{Skipped: "an earlier spec failed"})
	s = s.Add(control, model.Outcome{Failure: &model.Failure{ID: "y", Node: "BeforeSuite"}})
	if f := s.Finding("x"); f.Verdict != Broken || f.Runs != 8 {
		t.Errorf("got %s with %+v", f.Verdict, f.Counts)
	}
}

func TestTwoFailuresDoNotShareTheirExperiments(t *testing.T) {
	first := Query{Purpose: Bisect, About: "x", Trial: model.Trial{Plan: starve, Options: model.Options{LastStep: model.Point{Step: "first"}}}}
	second, otherStep := first, first
	second.About, otherStep.LastStep.Step = "y", "second"
	if s := evidenceOf(runs{first, ".", nil}); len(s.ResultsOf(second))+len(s.ResultsOf(otherStep)) > 0 {
		t.Error("a trial that ended after one step answers for another")
	}
}

func TestAControllerIsBlamedOnlyIfTheStateStaysWrongTwice(t *testing.T) {
	item := model.Object{Name: "item"}
	stale := model.Trace{
		{Type: model.Held, Point: model.Point{Kind: model.KindWatch, Resource: "items"}, Object: item, Took: time.Second},
		{Type: model.Read, Point: model.Point{Kind: model.KindRead, Actor: "packer", Resource: "items"}, Object: item, At: 1},
	}
	failed := model.Outcome{NewPlane: true, Trace: stale, Failure: &model.Failure{ID: "x", At: 2}}
	for name, c := range map[string]struct {
		outcomes []model.Outcome
		want     Blame
	}{
		"no run":       {[]model.Outcome{{Skipped: "it did not run"}}, ""},
		"one failure":  {[]model.Outcome{failed, {Failure: &model.Failure{ID: "y"}}}, ""},
		"two failures": {[]model.Outcome{failed, failed}, BlameController},
	} {
		s := evidenceOf(runs{control, ".....", nil})
		for range Runs {
			s = s.Add(confirm, failed)
		}
		for _, o := range c.outcomes {
			s = s.Add(Query{Purpose: Diagnose, About: "x", Remedy: model.Remedy{{}}, Trial: confirm.Trial}, o)
		}
		if got := s.Finding("x").Blame; got != c.want {
			t.Errorf("after %s, the blame is %q", name, got)
		}
	}
}

func TestAStatementThatChecksTwoResourcesHasTwoFailures(t *testing.T) {
	failed := func(resource, says string) model.Outcome {
		read := model.Event{Type: model.Passed, Point: model.Point{Kind: model.KindTest, Verb: "list", Resource: resource}}
		return model.Outcome{Trace: model.Trace{read}, Failure: &model.Failure{ID: "x", Says: says}}
	}
	s := Evidence{}.Add(look, failed("secrets", "1 Secret is left")).Add(look, failed("pods", "2 Secret is left")).Add(look, failed("roles", "a Role is left"))
	ids := s.Failures()
	if len(ids) != 2 || ids[0] != "x" {
		t.Fatalf("got %q", ids)
	}
	if replayed := (Evidence{}).Add(Query{Purpose: Confirm, About: ids[1]}, failed("roles", "a Role is left")); !replayed[0].Failed(ids[1]) {
		t.Error("the second failure's plan does not replay by itself")
	}
}

func TestAbortedWaitsConfirmARaceOnlyOnceOneHasRunOut(t *testing.T) {
	s := evidenceOf(runs{control, ".....", nil})
	aborted := model.Outcome{Failure: &model.Failure{ID: "x"}, CutShort: true, NewPlane: true}
	for range 2 * Runs {
		s = s.Add(confirm, aborted)
	}
	aborted.CutShort = false
	if before, after := Judge(s).Verdict, Judge(s.Add(confirm, aborted)).Verdict; before != Unconfirmed || after != Race {
		t.Errorf("got %s, and with the full timeout %s", before, after)
	}
}
