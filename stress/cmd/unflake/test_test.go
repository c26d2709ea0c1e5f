//go:build slow

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/unflake/unflake/stress/internal/report"
	"github.com/unflake/unflake/stress/internal/triage"
)

// newJob returns a project whose next run of ./job is stalled, so that its racy spec fails.
func newJob(t *testing.T) project {
	p := newProject(t)
	p.commit()
	stall := filepath.Join(t.TempDir(), "stall")
	must(0, os.WriteFile(stall, nil, 0o600))
	p.env = append(p.env, "SHOP_STALL="+stall, "KUBEBUILDER_ASSETS="+strings.TrimSpace(p.run(0, nil, "unflake", "assets")))
	return p
}

func (p project) replaceIn(name, old, with string) {
	p.write(name, strings.Replace(string(must(os.ReadFile(filepath.Join(p.dir, name)))), old, with, 1))
}

// test runs unflake test, and returns the one failure that it is expected to have.
func (p project) test(code int, texts []string, args ...string) report.Failure {
	p.Helper()
	p.Log(p.run(code, texts, "unflake", append([]string{"test", "--out", p.out, "--base", "HEAD", "--allow-flakes"}, args...)...))
	r := p.report(p.out)
	if left := p.processes(); len(r.Failures) != 1 || len(left) > 0 {
		p.Fatalf("got the failures %+v, and left %q running", r.Failures, left)
	}
	return r.Failures[0]
}

func TestSlowTestLetsAnOldFlakePass(t *testing.T) {
	p := newJob(t)
	p.replaceIn("job/packer.go", `return "unused"`, `return "still unused"`)
	junit, profile := filepath.Join(t.TempDir(), "junit.xml"), filepath.Join(t.TempDir(), "cover.out")
	f := p.test(0, says("1 Passed | 1 Failed", "\nold-flake: ", "This flake is on HEAD too."), "./job", "--", "-ginkgo.no-color", "-ginkgo.junit-report", junit, "-coverprofile", profile)
	found := p.report(p.out).Findings[0]
	if f.Triage != triage.OldFlake || found.Triage != f.Triage || found.Remedy == nil {
		t.Errorf("got %+v with %+v", f, found)
	}
	if trials := must(os.ReadFile(filepath.Join(p.out, "trials.jsonl"))); !regexp.MustCompile(`"round":"as recorded".*"failure":`).Match(trials) {
		t.Error("no plan from the recording made the spec fail")
	}
	for file, want := range map[string]string{junit: `failures="1"`, profile: "job/packer.go:", filepath.Join(p.out, "summary.md"): "## unflake\n\n- **old flake**"} {
		if text := string(must(os.ReadFile(file))); !strings.Contains(text, want) {
			t.Errorf("%s lacks %q:\n%s", file, want, text)
		}
	}
	// The stall is over, and a green run leaves no finding of the last one.
	if p.run(0, says("ok  \texample.com/shop/job"), "unflake", "test", "./job", "--out", p.out); len(p.report(p.out).Failures) > 0 {
		t.Error("the last run's report is still there")
	}
}

func TestSlowTestFailsARegressionAtAKnownRace(t *testing.T) {
	p := newJob(t)
	p.replaceIn("job/packer.go", `= "packed"`, `= "lost"`)
	p.replaceIn("job/packer.go", `return "unused"`, `return "still unused"`)
	f := p.test(1, says("This change breaks it."), "./job", "--", "-procs=2")
	if f.Triage != triage.Regression || fmt.Sprint(f.ChangedLines) != "[job/packer.go:25]" {
		t.Errorf("got %+v", f)
	}
}

// The new manifest makes the base a clone. The log has only Ginkgo's seed to tell what ran first.
func TestSlowANewPolluterInAFixedOrderIsARegression(t *testing.T) {
	p := newJob(t)
	p.write("job/new.yaml", "kind: Nothing\n")
	p.replaceIn("job/job_test.go", `order := place("patient")`, `order := place("hurried")`)
	p.env = append(p.env, "SHOP_STALL=")
	log := filepath.Join(t.TempDir(), "ci.log")
	must(0, os.WriteFile(log, []byte(p.run(1, nil, "go", "test", "./job")), 0o600))
	r := p.hunt(1, says("This change breaks it."), "--quick", "--from", log, "--base", "HEAD")
	if f := r.Findings[0]; f.Triage != triage.Regression || f.Polluter != "An order is packed in the end" {
		t.Errorf("got %+v", f)
	}
}

func TestSlowTestKeepsOtherFailuresRed(t *testing.T) {
	p := newJob(t)
	p.write("stamp/stamp_test.go", "package stamp\n\nimport \"testing\"\n\nfunc TestUnit(t *testing.T) { t.Fatal(\"no\") }\n")
	if f := p.test(1, says("--- FAIL: TestUnit", "despite --allow-flakes"), "./stamp"); f.Triage != triage.Unknown || f.Spec != "TestUnit" {
		t.Errorf("got %+v", f)
	}
	p.write("stamp/stamp_test.go", "package stamp\n\nvar broken int = \"\"\n")
	p.run(2, says("[build failed]"), "unflake", "test", "./stamp", "--out", p.out)
}
