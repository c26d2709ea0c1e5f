//go:build slow

package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/report"
	"github.com/unflake/unflake/stress/internal/testsuite"
)

// TestSlowFix goes through the loop: hunt, fix, and hunt again.
func TestSlowFix(t *testing.T) {
	const controllersFault = "An order is let go by a controller whose cache is behind"
	const mended = "too early|no retry|before it is|again"
	p := newProject(t)
	p.run(0, nil, "git", "init", "-q")
	r := p.hunt(1, says("Runs after  A shelf is used\n"), "./mend", "--focus", "An order|is used again")
	blamed := slices.IndexFunc(r.Findings, func(f report.Finding) bool { return f.Spec == controllersFault })

	before := p.fingerprint()
	p.run(1, says("the controller is to blame", "Secret default/one-"), "unflake", "fix", filepath.Join(p.out, r.Findings[blamed].Plan), "--write")
	p.addRaceThatDoesNotBuild(r)
	p.env = append(p.env, "SHOP_DIES=1")
	printing, said := p.command("unflake", "fix", p.out, "--count", "3"), &strings.Builder{}
	printing.Stderr = said
	diff, err := printing.Output()
	if t.Logf("%s%s", diff, said); err != nil || p.fingerprint() != before {
		t.Fatalf("fix gave %v, or changed the tree", err)
	}
	_, leftOut, _ := strings.Cut(said.String(), "some races were left out")
	for _, name := range []string{"shop/nobuild", "in a process that dies"} {
		if !strings.Contains(leftOut, name) {
			t.Errorf("it does not say that %q was left out", name)
		}
	}
	if page := must(os.ReadFile(filepath.Join(p.out, "report.html"))); !strings.Contains(string(page), "--- a/mend/mend_test.go") {
		t.Error("the report does not show the patch")
	}
	patch := filepath.Join(t.TempDir(), "fix.diff")
	must(0, os.WriteFile(patch, diff, 0o600))
	p.run(0, nil, "git", "apply", patch)
	if source := string(must(os.ReadFile(filepath.Join(p.dir, "mend/mend_test.go")))); !strings.Contains(source, "// The keeper has been here by now.") {
		t.Errorf("a comment is lost:\n%s", source)
	}
	want := map[string][]judge.Verdict{}
	for _, spec := range []string{"An order is read too early", "An order is updated with no retry", "An order is deleted before it is guarded", "A shelf is used again", "An order is counted too early"} {
		want[spec] = []judge.Verdict{judge.Clean}
	}
	p.wantVerdicts(p.hunt(0, nil, "./mend", "--focus", mended), want)

	// No patch has weakened its spec: each still needs the controller.
	p.env = append(p.env, "SHOP_CLOSED=1", "KUBEBUILDER_ASSETS="+strings.TrimSpace(p.run(0, nil, "unflake", "assets")))
	p.run(1, says("0 Passed | 5 Failed"), "go", "test", "./mend", "-ginkgo.no-color", "-ginkgo.focus", mended)
}

func (p project) addRaceThatDoesNotBuild(r report.Report) {
	twin := r.Findings[slices.IndexFunc(r.Findings, report.Finding.IsPatchable)]
	plan := strings.ReplaceAll(string(must(os.ReadFile(filepath.Join(p.out, twin.Plan)))), "shop/mend", "shop/nobuild")
	twin.Plan = "plans/nobuild.yaml"
	r.Findings = append(r.Findings, twin)
	must(0, os.WriteFile(filepath.Join(p.out, twin.Plan), []byte(plan), 0o600))
	must(0, os.WriteFile(filepath.Join(p.out, "report.json"), must(json.Marshal(r)), 0o600))
}

// TestSlowSkill runs the commands of SKILL.md, each of which names its exit code.
func TestSlowSkill(t *testing.T) {
	p := newProject(t)
	p.commit()
	p.write("ci.log", "Summarizing 1 Failure:\n  [FAIL] [It] A parcel is packed\n  /ci/traps/parcel_test.go:14\n\nFAIL\texample.com/shop/traps\t4.2s\n")
	p.env = append(p.env, "PACKAGE=./traps")
	p.follow("SKILL.md")
}

// TestSlowTutorial follows the tutorial in a copy of this repository.
func TestSlowTutorial(t *testing.T) {
	p := newProject(t)
	p.dir = must(filepath.EvalSymlinks(t.TempDir()))
	p.env = append(p.env, "FROM="+testsuite.Root())
	p.run(0, nil, "sh", "-c", `cd "$FROM" && cp -R go.mod go.sum internal harness fixtures suites "$OLDPWD"`)
	p.commit()
	p.run(0, nil, "sh", "-c", "git config user.name a && git config user.email a@example.com")
	page := p.follow("docs/tutorial.md")
	patch := regexp.MustCompile("(?s)```diff\n(.*?)```").FindStringSubmatch(page)[1]
	committed := p.run(0, nil, "git", "show")
	for line := range strings.Lines(patch) {
		if line[0] != ' ' && !strings.Contains(committed, line) {
			t.Errorf("the commit lacks the line %q of the tutorial's patch:\n%s", line, committed)
		}
	}
}

// follow runs each command of a page that names its exit code, and returns the page.
func (p project) follow(name string) string {
	page := string(must(os.ReadFile(filepath.Join(testsuite.Root(), name))))
	commands := regexp.MustCompile(`(?m)^(\w+ .*?) +# exits (\d)`).FindAllStringSubmatch(page, -1)
	if len(commands) < strings.Count(page, "\nunflake ") || len(commands) == 0 {
		p.Fatalf("only %d commands name their exit code", len(commands))
	}
	for _, command := range commands {
		p.run(int(command[2][0]-'0'), nil, "sh", "-c", `PLAN=$(ls .unflake/plans/*.yaml 2>/dev/null | head -1); `+command[1])
	}
	return page
}
