package report

import (
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/internal/planfile"
	"github.com/unflake/unflake/stress/internal/judge"
)

const hostile = "../it's <img src=x id=evil> `a` @b\n订单 $(id)"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// sample writes a report whose one finding has that many events in each run.
func sample(t testing.TB, specs, events int) *Folder {
	folder, r := must(OpenFolder(t.TempDir())), Report{}
	t.Cleanup(folder.Close)
	run := Run{Log: hostile, Swapped: Pair{Late: 1, Early: 2}}
	for i := range events {
		point := model.Point{Kind: model.KindRequest, Actor: fmt.Sprint("actor", i%9), Verb: "update"}
		// A controller may be called cache.
		if i%9 == 0 {
			point.Actor = "cache"
		}
		if i == events-1 {
			point = model.Point{Kind: model.KindWatch}
		}
		run.Trace = append(run.Trace, model.Event{Type: model.Passed, At: time.Duration(i) * time.Millisecond, Code: http.StatusOK, Point: point, Object: model.Object{Name: hostile}})
	}
	run.Trace[0].Type, run.Trace[0].Took = model.Held, time.Second
	for i := range specs {
		r.Specs = append(r.Specs, Spec{Name: fmt.Sprint(hostile, i), Verdict: judge.Clean})
	}
	excerpt := Excerpt{Text: hostile, Line: 8, FirstLine: 7, Source: []string{hostile, strings.Repeat("long ", 100), "}"}}
	r.Findings = []Finding{{
		ID: "f0123456789a", Spec: hostile, Verdict: judge.Race, Plan: must(folder.SavePlan(planfile.File{Spec: hostile})),
		Evidence: must(folder.SaveEvidence("f0123456789a", Evidence{Message: hostile, Failing: run, Passing: run, Cause: []Excerpt{excerpt, excerpt}})),
	}}
	must(0, folder.Write(&r, Policy{}))
	return folder
}

func TestVersion1Opens(t *testing.T) {
	r, _, err := Read("testdata/report-v1.json")
	if err != nil || r.Findings[0].ControlRuns != 10 || r.Findings[0].MarginMs != 180 || r.Specs[0].Held["start packer"] != 3 {
		t.Fatalf("got %+v, %v", r, err)
	}
	p := Policy{Suppressions: must(ReadSuppressions("testdata/suppressions-v1.yaml"))}
	for day, want := range map[int]int{31: 0, 32: 1} {
		expired := p.Suppress(r.Findings, time.Date(2030, 1, day, 23, 0, 0, 0, time.UTC))
		if got := p.ExitCode(r); got != want || len(expired) != want {
			t.Errorf("on day %d: got exit code %d and %q", day, got, expired)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	dir := sample(t, 1, 3).Dir
	read := func(name string) string { return string(must(os.ReadFile(filepath.Join(dir, name)))) }
	var junit junitSuites
	if err := xml.Unmarshal([]byte(read("junit.xml")), &junit); err != nil || junit.Suites[0].Cases[1].Name != hostile || junit.Suites[0].Failures != 1 {
		t.Errorf("JUnit: %v\n%s", err, read("junit.xml"))
	}
	if strings.Contains(read("report.html"), "<img") || !strings.Contains(read("summary.md"), "`` "+OneLine(hostile)+" ``") {
		t.Errorf("markup got through:\n%s", read("summary.md"))
	}
	if got := string(must(exec.Command("sh", "-c", "printf %s "+ShellWord(hostile)).Output())); got != hostile {
		t.Errorf("the shell read %q", got)
	}
}

func TestASecondHuntDestroysNothing(t *testing.T) {
	dir := t.TempDir()
	first, plan := must(OpenFolder(dir)), planfile.File{Spec: "s"}
	name := must(first.SavePlan(plan))
	if meanwhile := must(OpenFolder(dir)); meanwhile.Dir == dir {
		t.Error("two hunts share a folder")
	}
	first.Close()
	must(0, os.WriteFile(filepath.Join(dir, name), []byte("edited"), 0o600))
	later := must(OpenFolder(dir))
	later.Withdraw(must(later.SavePlan(plan)))
	if got := string(must(os.ReadFile(filepath.Join(dir, name)))); got != "edited" {
		t.Errorf("the earlier plan is now %q", got)
	}
}

func TestNoFileOfTheUsersIsReplaced(t *testing.T) {
	ours := sample(t, 1, 3)
	must(0, ours.BeginTrials())
	ours.Close()
	must(OpenFolder(ours.Dir)).Close()
	for name, text := range map[string]string{
		"junit.xml":  xml.Header + `<testsuites tests="1" time="2"><testsuite name="s" tests="1"></testsuite></testsuites>`,
		"summary.md": "# Notes", "report.html": "<p>coverage", "report.json": `[{"SuitePath": "s"}]`, "trials.jsonl": "{}",
	} {
		dir := t.TempDir()
		must(0, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		if _, err := OpenFolder(dir); err == nil || !strings.Contains(err.Error(), name+" is not unflake's") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAnAdoptedPlanIsNeverWithdrawn(t *testing.T) {
	earlier, later := sample(t, 1, 3), must(OpenFolder(t.TempDir()))
	defer later.Close()
	r, _, err := Read(earlier.Dir)
	known := &r.Findings[0]
	must(0, errors.Join(err, later.Adopt(earlier.Dir, known)))
	later.Withdraw(must(later.SavePlan(planfile.File{Spec: hostile})))
	if _, err := os.Stat(filepath.Join(later.Dir, known.Plan)); err != nil {
		t.Error(err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(must(os.ReadFile("testdata/report-v1.json")))
	f.Add(must(os.ReadFile("testdata/suppressions-v1.yaml")))
	f.Fuzz(func(t *testing.T, text []byte) {
		if r, err := parse(text); err == nil && r.Version != Version {
			t.Errorf("accepted version %d", r.Version)
		}
		if all, err := parseSuppressions(text); err != nil && all != nil {
			t.Errorf("got both suppressions and %v", err)
		}
	})
}

func BenchmarkWrite(b *testing.B) {
	for _, specs := range []int{500, 5000} {
		b.Run(fmt.Sprint(specs), func(b *testing.B) {
			for b.Loop() {
				sample(b, specs, 3)
			}
		})
	}
}

func TestOnePanicIsOneGroupWhateverItsText(t *testing.T) {
	groupOfPanic := func(text, function string) string {
		message := "panic: " + text + "\n\ngoroutine 7 [running]:\n" + function + "(0xc0)\n\t/go/src/a.go:10 +0x1\n"
		return groupOf(judge.Finding{Failure: model.Failure{ID: text, Message: message, Outside: true}})
	}
	late := groupOfPanic("Log in goroutine after TestA has completed: stopping", "testing.(*common).log")
	if late == "" || late != groupOfPanic("Log in goroutine after TestA has completed: done", "testing.(*common).log") || late == groupOfPanic("nil map", "shop.pack") {
		t.Errorf("the groups of %q do not follow from where they were raised", late)
	}
}
