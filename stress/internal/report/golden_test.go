package report

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/causal"
	"github.com/unflake/unflake/stress/internal/judge/stats"
	"github.com/unflake/unflake/stress/internal/report/explain"
)

var update = flag.Bool("update", false, "write the golden files")

// tooEarly is a race in which the test reads before a controller writes.
func tooEarly() judge.Finding {
	const ms = time.Millisecond
	call := func(kind model.Kind, actor, verb, resource, line string, at time.Duration) model.Event {
		return model.Event{
			Type: model.Passed, At: at, Code: 200, Line: "testdata/golden/" + line,
			Site:   model.Site{Kind: kind, Actor: actor, Verb: verb, Resource: resource, Nth: 1},
			Object: model.Object{ObjectKind: "Order", Name: "one"},
		}
	}
	create := call(model.KindTest, "test", "create", "orders", "source.txt:2", 10*ms)
	read := call(model.KindTest, "test", "get", "orders", "source.txt:4", 5010*ms)
	write := call(model.KindRequest, "packer", "update", "orders/status", "source.txt:10", 30*ms)
	held := model.Event{Type: model.Held, At: 20 * ms, Took: 4990 * ms, Site: causal.Holdable(write), Ended: model.Reached}

	f := judge.Finding{
		Verdict: judge.Race, Proved: true, ReversedRuns: 5, Margin: 5 * time.Second, Counts: stats.Counts{Failed: 5, Runs: 5, ControlRuns: 5},
		Failure: model.Failure{Lines: []string{"order_test.go:5"}, Says: "Expected false to be true", Message: "Expected\n  false\nto be true", At: 5011 * ms},
	}
	f.Failing.Trace, f.Passing.Trace = model.Trace{create, held, read}, model.Trace{create, write, read}
	f.Cause = causal.Timing{}.CauseOf(causal.Order{First: read, Then: write}, f.Failing.Trace)
	f.Plan = f.Cause.Force
	return f
}

func TestGolden(t *testing.T) {
	folder := must(OpenFolder(t.TempDir()))
	r := Report{Seed: 7, Seconds: 42}
	add := func(id, spec string, change func(*judge.Finding)) {
		found := tooEarly()
		change(&found)
		x := explain.Finding(found)
		f := Describe(found, x)
		f.ID, f.Package, f.Spec, f.Plan = id, "example.com/shop", spec, "plans/"+id+".yaml"
		f.Evidence = must(folder.SaveEvidence(id, EvidenceOf(found, x)))
		r.Specs = append(r.Specs, Spec{Package: f.Package, Name: spec, Verdict: f.Verdict, Trials: 30, Sites: 9, SitesHeld: 9, StartOrders: 2, Rounds: []int{1, 2}})
		if f.Verdict.IsFinding() {
			r.Findings = append(r.Findings, f)
		} else {
			r.Remarks = append(r.Remarks, f)
		}
	}
	add("f00000000001", "An order is packed", func(*judge.Finding) {})
	add("f00000000002", "An order is packed twice", func(*judge.Finding) {})
	add("f00000000003", "An order is billed", func(f *judge.Finding) { f.Proved, f.Cause, f.Margin = false, nil, 0 })
	add("f00000000004", "An order tosses a coin", func(f *judge.Finding) {
		f.Verdict, f.Proved, f.Cause, f.Plan, f.Margin, f.Counts = judge.Flaky, false, nil, nil, 0, stats.Counts{Failed: 3, Runs: 60}
	})
	add("f00000000005", "An order is lost", func(f *judge.Finding) {
		f.Verdict, f.Proved, f.Cause, f.Margin, f.Failed = judge.Unconfirmed, false, nil, 0, 1
	})
	must(0, folder.Write(&r, Policy{}))
	addPatch := func(plan string) string {
		return must(AddPatch(filepath.Join(folder.Dir, "plans", plan), []byte("-\tExpect(a < b)\n+\tEventually(<-ready)\n")))
	}
	if addPatch("f00000000002.yaml") != "" {
		t.Error("a patch was added while a hunt had the folder")
	}
	folder.Close()
	if addPatch("another.yaml") != "" || addPatch("f00000000002.yaml") == "" {
		t.Error("only a plan of the report should get its patch shown")
	}
	var text bytes.Buffer
	r.Print(&text, folder.Dir)

	for name, got := range map[string][]byte{
		"report.txt": text.Bytes(), "summary.md": must(os.ReadFile(filepath.Join(folder.Dir, "summary.md"))), "report.html": must(os.ReadFile(filepath.Join(folder.Dir, "report.html"))),
	} {
		got, golden := bytes.ReplaceAll(got, []byte(folder.Dir), []byte(".unflake")), filepath.Join("testdata", "golden", name)
		if *update {
			must(0, os.WriteFile(golden, got, 0o644))
		}
		if d := diff.Diff(golden, must(os.ReadFile(golden)), "got", got); d != nil {
			t.Errorf("%s(if that is right, run the test with -update)", d)
		}
	}
}
