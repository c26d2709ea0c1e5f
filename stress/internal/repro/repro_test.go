package repro

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/internal/planfile"
	"github.com/unflake/unflake/stress/internal/gosrc"
	"github.com/unflake/unflake/stress/internal/gosrc/patch"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/report"
)

func TestAPlansFlagsRunNoProgramUnlessTheUserRepeatsThem(t *testing.T) {
	for _, c := range []struct {
		plan, user []string
		refused    bool
	}{
		{plan: []string{"-race", "-tags=a", "-ldflags=-X a.b=c -s"}},
		{plan: []string{"-toolexec=sh"}, refused: true},
		{plan: []string{"-ldflags=-extld=sh"}, refused: true},
		{plan: []string{"-toolexec=sh"}, user: []string{"-toolexec=sh"}},
	} {
		if err := checkFlags(c.plan, c.user); (err != nil) != c.refused {
			t.Errorf("%q beside %q: got %v", c.plan, c.user, err)
		}
	}
}

func TestLongerHoldsOutlastAnySleepAndKeepTheirFaults(t *testing.T) {
	fault := model.Hold{Point: model.Point{Kind: model.KindRequest}, Fault: model.FaultConflict}
	got := longer(model.Plan{{Point: model.Point{Kind: model.KindStart}, For: model.Length(time.Second)}, fault})
	if got[0].Until.State != model.StateWaiting || time.Duration(got[0].For) != longestSleep || got[1] != fault {
		t.Errorf("got %s", got)
	}
}

func TestACertainObjectionIsNotSoftenedByOtherEffects(t *testing.T) {
	removed, effects := &judge.Objection{Certain: true, Why: "removed"}, slices.Repeat([]string{"it now deletes a Pod"}, maxDifferences+2)
	if got := joined(removed, effects); got != removed {
		t.Errorf("got %+v", got)
	}
	if got := joined(nil, effects); got.Certain || !strings.HasSuffix(got.Why, "and 2 more") {
		t.Errorf("got %+v", got)
	}
	if got := joined(nil, nil); got != nil {
		t.Errorf("got %+v", got)
	}
}

func TestPatchesThatOverlapAreNotBuiltTogether(t *testing.T) {
	editing := func(from, to int, text string) *patchGroup {
		return &patchGroup{options: [][]patch.Patch{{{Path: "a_test.go", Edit: gosrc.Edit{From: from, To: to, Text: text}}}}}
	}
	first, same, overlapping, elsewhere := editing(10, 20, "a"), editing(10, 20, "a"), editing(15, 25, "b"), editing(30, 40, "c")
	together, apart := withoutOverlaps([]*patchGroup{first, same, overlapping, elsewhere})
	if !slices.Equal(together, []*patchGroup{first, same, elsewhere}) || !slices.Equal(apart, []*patchGroup{overlapping}) {
		t.Errorf("%d are built together, and %d apart", len(together), len(apart))
	}
}

func TestWhichRacesGetNoPatch(t *testing.T) {
	wait := &report.Remedy{Edit: model.Edit{Kind: model.RemedyWait}}
	workaround := &report.Remedy{Edit: wait.Edit, Workaround: true, Reason: "a bug"}
	for want, finding := range map[string]report.Finding{
		"":                           {Verdict: judge.Race, Remedy: wait},
		"--workarounds":              {Verdict: judge.Race, Remedy: workaround},
		"the controller is to blame": {Verdict: judge.Race, Blame: judge.BlameController},
		"its verdict is flaky":       {Verdict: judge.Flaky},
		"it is in a helper":          {Verdict: judge.Race, Remedy: wait, NoPatch: "it is in a helper"},
	} {
		if got := (&fixing{}).whyNone(&race{Finding: finding}); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAReasonForDecliningIsGivenOnce(t *testing.T) {
	var said strings.Builder
	f := &fixing{session: &session{Options: Options{Out: &said}}, reasons: map[string]string{}}
	for _, spec := range []string{"first", "second"} {
		f.decline(&race{plan: planfile.File{Spec: spec}, planPath: "plan.yaml"}, "no client is in scope")
	}
	if strings.Count(said.String(), "no client") != 1 || !strings.Contains(said.String(), "second, for the same reason as for first") {
		t.Errorf("got %s", &said)
	}
}
