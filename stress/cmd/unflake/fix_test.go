//go:build slow

package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/report"
)

// TestSlowFix goes through the loop: hunt, fix each finding, and hunt again.
func TestSlowFix(t *testing.T) {
	const controllersFault = "An order is let go by a controller whose cache is behind"
	const mended = "too early|no retry|before it is|again"
	p := newProject(t)
	p.run(0, nil, "git", "init", "-q")
	r := p.hunt(1, says("Runs after   A shelf is used\n"), "./mend", "--focus", "An order|is used again")
	planOf := func(spec string) string {
		i := slices.IndexFunc(r.Findings, func(f report.Finding) bool { return f.Spec == spec && f.Proved })
		if i < 0 {
			t.Fatalf("%q has no proved cause", spec)
		}
		return filepath.Join(p.out, r.Findings[i].Plan)
	}

	before := p.fingerprint()
	p.run(1, says("the controller is to blame", "had no Secret one-", "the test created Secret one"), "unflake", "fix", planOf(controllersFault), "--write")
	printing := p.command("unflake", "fix", planOf("An order is read too early"), "--count", "3")
	diff := must(printing.Output())
	if p.fingerprint() != before {
		t.Fatal("fix changed the tree")
	}
	if page := must(os.ReadFile(filepath.Join(p.out, "report.html"))); !strings.Contains(string(page), "--- a/mend/mend_test.go") {
		t.Error("the report does not show the patch")
	}
	patch := filepath.Join(t.TempDir(), "fix.diff")
	must(0, os.WriteFile(patch, diff, 0o600))
	p.run(0, nil, "git", "apply", patch)

	want := map[string][]judge.Verdict{controllersFault: {judge.Race}, "An order is read too early": {judge.Clean}}
	for _, spec := range []string{"An order is updated with no retry", "An order is deleted before it is guarded", "A shelf is used again", "An order is counted too early"} {
		p.Log(p.run(0, says("+++ b/mend/mend_test.go"), "unflake", "fix", planOf(spec), "--write", "--count", "3"))
		want[spec] = []judge.Verdict{judge.Clean}
	}
	if source := string(must(os.ReadFile(filepath.Join(p.dir, "mend/mend_test.go")))); !strings.Contains(source, "// The keeper has been here by now.") {
		t.Errorf("a comment is lost:\n%s", source)
	}
	delete(want, controllersFault)
	p.wantVerdicts(p.hunt(0, nil, "./mend", "--focus", mended), want)

	// No patch has weakened its spec: each still needs the controller.
	p.env = append(p.env, "SHOP_CLOSED=1", "KUBEBUILDER_ASSETS="+strings.TrimSpace(p.run(0, nil, "unflake", "assets")))
	p.run(1, says("0 Passed | 5 Failed"), "go", "test", "./mend", "-ginkgo.no-color", "-ginkgo.focus", mended)
}
