package report

import (
	"testing"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/stats"
)

func TestAFindingThatHasGotWorseFailsEveryPolicy(t *testing.T) {
	const id = "f0123456789a"
	finding := func(verdict judge.Verdict, controlFailed int, marginMs int64) Finding {
		return Finding{ID: id, Verdict: verdict, MarginMs: marginMs, Counts: stats.Counts{ControlFailed: controlFailed, ControlRuns: 8}}
	}
	known := finding(judge.Race, 0, 8000)
	policies := map[string]Policy{
		"--fail-new": {OnlyNew: true}, "--fail-margin": {Margin: 2 * time.Second}, "a suppression": {Suppressions: []Suppression{{ID: id, Expires: "9999-01-01"}}},
	}
	for name, c := range map[string]struct {
		now   Finding
		fails bool
	}{
		"the same race":               {finding(judge.Race, 0, 6500), false},
		"one control fails by chance": {finding(judge.Race, 1, 8000), false},
		"most controls fail":          {finding(judge.Race, 6, 8000), true},
		"it needs no hold":            {finding(judge.Flaky, 2, 0), true},
		"it always fails":             {finding(judge.Broken, 8, 0), true},
		"its margin has halved":       {finding(judge.Race, 0, 3000), true},
	} {
		for flag, p := range policies {
			r := Report{Findings: []Finding{c.now}}
			r.Findings[0].CompareWith(known)
			p.Suppress(r.Findings, time.Now())
			if got := p.ExitCode(r); (got == 1) != c.fails {
				t.Errorf("%s, with %s: got exit code %d", name, flag, got)
			}
		}
	}
}

func TestOnlyASuppressionThatSaysSoCoversARegression(t *testing.T) {
	tonight, tomorrow := Finding{ID: "f", Verdict: judge.Broken}, Finding{ID: "f", Verdict: judge.Broken}
	withNoHistory := tonight
	tonight.CompareWith(Finding{Verdict: judge.Race})
	tomorrow.CompareWith(tonight)
	for _, broken := range []bool{false, true} {
		all := []Finding{withNoHistory, tonight, tomorrow}
		Policy{Suppressions: []Suppression{{ID: "f", Expires: "9999-01-01", Broken: broken}}}.Suppress(all, time.Now())
		for i, f := range all {
			if (f.Suppressed != "") != broken {
				t.Errorf("with broken: %t, finding %d is suppressed for %q", broken, i, f.Suppressed)
			}
		}
	}
}

func TestAMergeKeepsTheShardThatSawARegression(t *testing.T) {
	var dirs []string
	for _, f := range []Finding{{Verdict: judge.Race, Status: StillThere, MarginMs: 50}, {Verdict: judge.Broken, Status: New, Worse: "always"}, {Verdict: judge.Race, Status: StillThere, MarginMs: 20}} {
		shard := must(OpenFolder(t.TempDir()))
		must(0, shard.WriteJSON(&Report{Findings: []Finding{f}}))
		shard.Close()
		dirs = append(dirs, shard.Dir)
	}
	merged := must(OpenFolder(t.TempDir()))
	defer merged.Close()
	if r := must(merged.Merge(dirs)); (Policy{OnlyNew: true}).ExitCode(r) != 1 {
		t.Errorf("got %+v", r.Findings)
	}
}

func TestASpecThatNeverPassedDoesNotPassTheJob(t *testing.T) {
	j := judge.Judge(judge.Evidence{}.Add(judge.Query{Purpose: judge.Control}, model.Outcome{Failure: &model.Failure{ID: "x"}}))
	if got := (Policy{}).ExitCode(Report{Specs: []Spec{{Verdict: j.Verdict, Reason: j.Reason}}}); got != 2 {
		t.Errorf("got exit code %d", got)
	}
}
