package judge

import (
	"testing"
	"time"

	"github.com/unflake/unflake/internal/model"
)

var (
	starve = model.Plan{{Site: model.Site{Actor: "packer"}, Until: model.Until{State: model.StateWaiting}, For: 1}}

	control = Question{Purpose: Control}
	look    = Question{Purpose: Look, Stage: 1, Of: 1, Trial: model.Trial{Plan: starve}}
	confirm = Question{Purpose: Confirm, About: "x", Trial: model.Trial{Plan: starve}}
	linger  = Question{Purpose: Linger, Trial: model.Trial{Plan: starve, Linger: model.Linger{Wait: "w", For: 2 * time.Second}}}
)

// runs is trials of one question. Each letter is one: '.' passes, and any other fails with that ID. A
// capital is on a new plane, and so is '!', which passes.
type runs struct {
	Question
	outcomes string
	// pressed is the wait before each failure.
	pressed *model.Wait
}

func evidenceOf(all ...runs) (s Spec) {
	for _, r := range all {
		for _, letter := range r.outcomes {
			o := model.Outcome{NewPlane: letter == '!' || letter >= 'A' && letter <= 'Z', Trace: model.Trace{{Type: model.Passed}, {Type: model.Held}}}
			if letter != '.' && letter != '!' {
				o.Failure, o.Pressed = &model.Failure{ID: string(letter | ' ')}, r.pressed
			}
			s = s.Add(r.Question, o)
		}
	}
	return s
}

func TestVerdicts(t *testing.T) {
	waited := func(length time.Duration) *model.Wait { return &model.Wait{ID: "w", Length: length} }
	needed := Question{Purpose: Control, Role: Needed, Trial: model.Trial{Setting: model.Setting{After: []string{"earlier"}}}}
	neededLook := look
	neededLook.Role, neededLook.Setting = Needed, needed.Setting
	for name, c := range map[string]struct {
		evidence Spec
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
			evidenceOf(runs{control, ".....", nil}, runs{confirm, "Xxxxx", waited(time.Second)}, runs{linger, "x", waited(2 * time.Second)}), Race, 1,
		},
		"a wait that had none": {
			evidenceOf(runs{control, ".....", nil}, runs{look, "Xx", waited(time.Second)}, runs{linger, "x", waited(time.Second)}), Slow, 0,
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

func TestAWaitThatWasGivenUpIsNoFailureIfItEndsWell(t *testing.T) {
	s := evidenceOf(runs{control, "..", nil}, runs{look, "x", nil})
	s[2].CutShort = true
	if j := Judge(s); j.Verdict != Unconfirmed {
		t.Errorf("before it is sat out: got %s", j.Verdict)
	}
	if j := Judge(s.Add(confirm, model.Outcome{Trace: model.Trace{{Type: model.Held}}})); j.Verdict != Clean {
		t.Errorf("after it has passed: got %s", j.Verdict)
	}
}
