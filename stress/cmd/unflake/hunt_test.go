package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/onsi/gomega"

	"github.com/unflake/unflake/stress/internal/judge"
)

const racySpec = `An order is packed [soon] <b>"订单"</b>`

func TestVerdicts(t *testing.T) {
	p := newProject(t)
	r := p.hunt(1, says("RACE  "+racySpec, "unflake replay "), "./specs", "--focus", "An order|is then packed")
	p.wantVerdicts(r, map[string][]judge.Verdict{
		racySpec: {judge.Race},
		// On a loaded machine it is slow with no hold.
		"An order has a tight timeout":  {judge.Clean, judge.Slow},
		"An order has a hasty loop":     {judge.Slow},
		"An order has a fixed name":     {judge.Clean},
		"An order tosses a coin":        {judge.Flaky},
		"An order is stamped by nobody": {judge.Broken},
		"An order is pending":           {judge.Untested},
		"An order is skipped":           {judge.Untested},
		"A parcel is then packed":       {judge.Clean},
	})
	if len(r.Findings) != 3 {
		t.Fatalf("got %d findings, want 3", len(r.Findings))
	}
	race := r.Findings[2] // it needs a long stall
	if race.Spec != racySpec || race.ControlFailed > 0 || race.MarginMs == 0 || race.MarginMs > 2500 || race.TrialsToFirstFailure == 0 || race.At != "specs_test.go:21" || !race.Proved || race.Blame != "spec" {
		t.Errorf("got the race %+v", race)
	}
	trials := 0
	for _, s := range r.Specs {
		trials += s.Trials
	}
	if logged := strings.Count(string(must(os.ReadFile(filepath.Join(p.out, "trials.jsonl")))), "\n"); logged != trials {
		t.Errorf("trials.jsonl has %d of %d trials", logged, trials)
	}
	p.run(1, says("2 of 2 runs failed", "specs_test.go:21"), "unflake", "replay", filepath.Join(p.out, race.Plan), "--count", "2")

	misspelt := p.write("plan.yaml", fmt.Sprintf("version: 1\npackage: ./specs\nspec: %s\nholds:\n- {kind: start, actor: pakcer, for: 1s}\n", "An order has a fixed name"))
	p.run(2, says(`the nearest injection point is "start packer"`), "unflake", "replay", misspelt, "--count", "1")
}

func TestNothingPassesInSilence(t *testing.T) {
	cluster := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the existing cluster got %s", r.URL) }))
	defer cluster.Close()
	p := newProject(t)
	p.env = append(p.env, "SHOP_CLUSTER="+cluster.URL)
	for _, c := range []struct {
		args []string
		says string
	}{
		{[]string{"./specs", "--focus", "has a tihgt timeout"}, "the nearest specs are:\n  An order has a tight timeout"},
		{[]string{"./nobuild", "--", "-tags", "wrong"}, "undefined: envtest.NoSuchThing"},
		{[]string{"./nostart"}, "no-such-crds"},
		{[]string{"./foreign"}, "no test imports envtest"},
		{[]string{"./nowhere"}, "nowhere"},
		{[]string{"./existing", "--run", "Switch"}, "existing cluster"},
		{[]string{"./existing", "--run", "OwnConfig"}, "existing cluster"},
		{[]string{"./specs", "--focus", "is pending"}, "nothing was tested"},
	} {
		p.hunt(2, says(c.says), c.args...)
	}
	p.run(0, says("controller-runtime v0.", "ginkgo/v2 v2.", "room for"), "unflake", "doctor", "./specs")
}

func TestSignalsLeaveNothing(t *testing.T) {
	p, g := newProject(t), gomega.NewWithT(t)
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGINT, syscall.SIGTERM} {
		cmd := p.command("unflake", "hunt", "./specs", "--focus", "tight", "--budget", "1h", "--out", p.out)
		must(0, cmd.Start())
		g.Eventually(func() bool {
			return slices.ContainsFunc(p.processes(), func(line string) bool { return strings.Contains(line, "kube-apiserver") })
		}, 10*time.Minute, 100*time.Millisecond).Should(gomega.BeTrue())
		must(0, cmd.Process.Signal(signal))
		sent := time.Now()
		g.Expect(cmd.Wait()).To(gomega.HaveOccurred())
		if signal == syscall.SIGKILL {
			g.Eventually(p.processes, time.Minute).Should(gomega.BeEmpty())
			continue
		}
		g.Expect(time.Since(sent)).To(gomega.BeNumerically("<", 10*time.Second))
		g.Expect(cmd.ProcessState.ExitCode()).To(gomega.Equal(2))
		g.Expect(p.processes()).To(gomega.BeEmpty())
		g.Expect(p.scratch()).To(gomega.BeEmpty(), "the killed run's folder is cleared too")
		g.Expect(p.report(p.out)).To(gomega.And(gomega.HaveField("Unfinished", true), gomega.HaveField("Specs", gomega.HaveLen(1))))
	}
}

func TestEveryAlternativeOfRunIsListedAfterAnEarlyExit(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("plain/a_test.go", `package plain

import (
	"os"
	"testing"
)

func TestExits(*testing.T)    { os.Exit(1) }
func TestSelected(*testing.T) {}
func TestLeftOut(*testing.T)  {}
`)
	listed := p.run(0, says("TestExits", "TestSelected"), "unflake", "hunt", "./plain", "--list", "--run", "TestExits/part|TestSelected")
	gomega.NewWithT(t).Expect(listed).NotTo(gomega.ContainSubstring("TestLeftOut"))
}
