//go:build slow

package main

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/report"
)

func (p project) findingOf(r report.Report, spec string) report.Finding {
	p.Helper()
	for _, f := range r.Findings {
		if f.Spec == spec {
			return f
		}
	}
	p.Fatalf("%q has no finding", spec)
	return report.Finding{}
}

func TestSlowAHuntHarmsNothing(t *testing.T) {
	const password, token = "made-up-Zq81xv", "made-up-7Hh29aLq0Pz"
	p, pids := newProject(t), filepath.Join(t.TempDir(), "pids")
	p.env = append(p.env, "TRAPS_PIDS="+pids, "TRAPS_DB_PASSWORD="+password, "TRAPS_API_TOKEN="+token)
	p.write("traps/settings.yaml", "mode: mine\n")
	r := p.hunt(1, nil, "./traps", "./sequence", "--quick", "--focus", "other settings|a mock server|keeps its address|is announced|^Test")
	if len(r.Findings) != 4 {
		t.Errorf("got %d findings, want the four races and none in the sequence", len(r.Findings))
	}
	for pid := range strings.FieldsSeq(string(must(os.ReadFile(pids)))) {
		if syscall.Kill(must(strconv.Atoi(pid)), 0) == nil {
			t.Errorf("process %s is alive", pid)
		}
	}
	said := p.run(0, says("NotTo(BeEmpty())"), "unflake", "fix", filepath.Join(p.out, p.findingOf(r, "A paused item keeps its address").Plan), "--count", "3")
	if p.wantNowhere(password, token); strings.Contains(said, password) {
		t.Errorf("the patch has the password:\n%s", said)
	}
}

func TestSlowNoPatchHidesABugOrDropsAChange(t *testing.T) {
	p := newProject(t)
	p.commit()
	r := p.hunt(1, nil, "./traps", "--focus", "in an outage|is never lost|in a dry run|registered item|locked parcel|keeps its finalizer")
	for _, f := range r.Findings {
		plain := f.IsPatchable() && !f.Remedy.Workaround
		if plain && !strings.Contains(f.Spec, "locked parcel") && !strings.Contains(f.Spec, "keeps its finalizer") {
			t.Errorf("%q gets a plain patch: %s", f.Spec, f.Try)
		}
	}
	locked := filepath.Join(p.out, p.findingOf(r, "A locked parcel is not rejected").Plan)
	p.run(1, says("would have to be repeated"), "unflake", "fix", locked)
	paused := filepath.Join(p.out, p.findingOf(r, "A paused item keeps its finalizer").Plan)
	// The helper reads into cm, so just before the Patch it would drop the spec's change.
	p.run(0, says("cm := create()\n+\twaitForFinalizer(cm)\n"), "unflake", "fix", paused, "--count", "3")

	p.edit("traps/between_test.go", `	cm.Data["key"] = "item"
	Expect(k8s.Update(ctx, cm)).To(Succeed())`, `	Eventually(func(g Gomega) {
		g.Expect(k8s.Get(ctx, key, cm)).To(Succeed())
		cm.Data["key"] = "item"
		g.Expect(k8s.Update(ctx, cm)).To(Succeed())
	}, "5s").Should(Succeed())`)
	p.run(2, says("could not tell", "it no longer sets data.locked of ConfigMap item", "--new-assertion"), "unflake", "verify", locked, "--base", "HEAD", "--count", "5")
}

func TestSlowARegressionBehindAKnownRace(t *testing.T) {
	p, earlier := newProject(t), t.TempDir()
	check := []string{"./mend", "--quick", "--focus", "is read too early"}
	known := p.hunt(1, nil, check...).Findings[0]
	p.run(1, nil, "unflake", "merge", p.out, "--out", earlier)
	p.env = append(p.env, "SHOP_CLOSED=1")
	if f := p.hunt(1, says("It now fails in every run"), append(check, "--previous", earlier, "--fail-new")...).Findings[0]; f.ID != known.ID || f.Verdict != judge.Broken {
		t.Errorf("got %+v", f)
	}
	p.run(1, nil, "unflake", "merge", p.out, "--out", t.TempDir(), "--fail-new")
}
