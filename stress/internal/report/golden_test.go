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
	"github.com/unflake/unflake/stress/internal/gosrc"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/causal"
	"github.com/unflake/unflake/stress/internal/judge/stats"
)

var update = flag.Bool("update", false, "write the golden files")

// tooEarly is a race in which the test reads before a controller writes.
func tooEarly() judge.Finding {
	const ms, source = time.Millisecond, "testdata/golden/source.txt:"
	order := model.Object{ObjectKind: "Order", Name: "one"}
	call := func(kind model.Kind, actor, verb, resource, line string, at time.Duration) model.Event {
		return model.Event{Type: model.Passed, At: at, Code: 200, Line: source + line, Point: model.Point{Kind: kind, Actor: actor, Verb: verb, Resource: resource, Nth: 1}, Object: order}
	}
	step := model.Step{Name: "It: Expect(c.Get(ctx, key, order)).To(Succeed()) #abcdef", Line: source + "4"}
	postcondition := model.Postcondition{Resource: "orders", Kind: "Order", Name: "one", Change: model.Change{Path: "status.packed", Value: "true"}}
	create := call(model.KindTest, "test", "create", "orders", "2", 10*ms)
	reached := model.Event{Type: model.Passed, At: 5009 * ms, Point: model.Point{Kind: model.KindStep, Actor: "test", Step: step.Name, Nth: 1}, Line: step.Line}
	read := call(model.KindTest, "test", "get", "orders", "4", 5010*ms)
	write := call(model.KindRequest, "packer", "update", "orders/status", "10", 30*ms)
	packed := model.Event{Type: model.Changed, At: 30 * ms, Point: model.Point{Actor: "packer", Resource: "orders"}, Object: order, Changes: []model.Change{postcondition.Change, {Path: "data.note", Value: "canary"}}}
	held := model.Event{Type: model.Held, At: 20 * ms, Took: 4990 * ms, Point: causal.HoldPoint(write), Object: order, Ended: model.Reached}

	f := judge.Finding{
		Verdict: judge.Race, Margin: 500 * ms, Counts: stats.Counts{Failed: 5, Runs: 5, ControlRuns: 5},
		Plan:      model.Plan{causal.Timing{}.Starve(model.Point{Actor: "packer"})},
		Failure:   model.Failure{Lines: []string{source + "5"}, Says: "Expected false to be true", Message: "Expected\n  false\nto be true", At: 5011 * ms},
		Diagnosis: judge.Diagnosis{Remedy: model.Remedy{{Kind: model.RemedyWait, At: step, Postconditions: []model.Postcondition{postcondition}}}, RemedyRuns: 5, Blame: judge.BlameSpec},
	}
	f.Failing.Failure = &f.Failure
	f.Failing.Trace, f.Passing.Trace = model.Trace{create, held, reached, read}, model.Trace{create, write, packed, reached, read}
	return f
}

const goldenPatch = `--- a/order_test.go
+++ b/order_test.go
@@ -3,2 +3,3 @@
 	time.Sleep(5 * time.Second)
+	Eventually(<-packed).Should(BeTrue())
 	Expect(c.Get(ctx, key, order)).To(Succeed())
`

func wantGolden(t *testing.T, golden string, got []byte) {
	if *update {
		must(0, os.WriteFile(golden, got, 0o644))
	}
	if d := diff.Diff(golden, must(os.ReadFile(golden)), "got", got); d != nil {
		t.Errorf("%s(if that is right, run the test with -update)", d)
	}
}

func TestGolden(t *testing.T) {
	folder := must(OpenFolder(filepath.Join(t.TempDir(), ".unflake")))
	r, origin := Report{Seed: 7, Seconds: 42, Commit: "0123456789ab"}, Origin{Module: "testdata/golden", Sources: gosrc.NewSources(nil)}
	add := func(id, spec string, change func(*judge.Finding)) {
		found := tooEarly()
		change(&found)
		f := Describe(found, origin)
		f.ID, f.Package, f.Spec, f.Plan = id, "example.com/shop", spec, "plans/"+id+".yaml"
		f.Evidence = must(folder.SaveEvidence(id, EvidenceOf(found, origin)))
		r.Specs = append(r.Specs, Spec{Package: f.Package, Name: spec, Verdict: f.Verdict, Trials: 30, Points: 9, PointsHeld: 9, StartOrders: 2, Rounds: []int{1, 2}})
		if f.Verdict.IsFinding() {
			r.Findings = append(r.Findings, f)
		} else {
			r.Remarks = append(r.Remarks, f)
		}
	}
	add("f00000000001", "An order is packed", func(*judge.Finding) {})
	add("f00000000002", "An order is packed twice", func(*judge.Finding) {})
	add("f00000000003", "An order is billed", func(f *judge.Finding) { f.Diagnosis, f.Margin = judge.Diagnosis{}, 2*time.Second })
	add("f00000000004", "An order tosses a coin", func(f *judge.Finding) {
		f.Verdict, f.Diagnosis, f.Plan, f.Margin, f.Counts = judge.Flaky, judge.Diagnosis{}, nil, 0, stats.Counts{Failed: 3, Runs: 60}
	})
	add("f00000000005", "An order is lost", func(f *judge.Finding) {
		f.Verdict, f.Diagnosis, f.Margin, f.Failed = judge.Unconfirmed, judge.Diagnosis{}, 0, 1
	})
	add("f00000000006", "An order is shipped", func(f *judge.Finding) {
		read := model.Event{Type: model.Read, Point: model.Point{Kind: model.KindRead, Actor: "shipper", Verb: "get", Resource: "orders"}, Object: model.Object{Name: "one"}, Line: "testdata/golden/source.txt:9"}
		f.Diagnosis = judge.Diagnosis{Blame: judge.BlameController, MissedWakeUp: true, MissedChange: causal.MissedChange{Read: read, Change: f.Passing.Trace[2]}}
	})
	must(0, folder.Write(&r, Policy{}))
	patches := map[string][]byte{"f00000000002": []byte(goldenPatch)}
	if must(AddPatches(folder.Dir, patches)) != "" {
		t.Error("a patch was added while a hunt had the folder")
	}
	folder.Close()
	must(AddPatches(folder.Dir, patches))
	if _, dir := FindingOf(filepath.Join(folder.Dir, "plans", "another.yaml")); dir != "" {
		t.Error("only a plan of the report should get its patch shown")
	}
	if err := fitsSchema(folder.Dir); err != nil {
		t.Error(err)
	}
	if bytes.Contains(must(os.ReadFile(filepath.Join(folder.Dir, r.Findings[0].Evidence))), []byte("canary")) {
		t.Error("the evidence has a value that no remedy names")
	}

	var text bytes.Buffer
	r.Print(&text, folder.Dir)
	must(0, folder.write("report.txt", text.Bytes()))
	for _, name := range []string{"report.txt", "summary.md", htmlName, sarifName} {
		got := must(os.ReadFile(filepath.Join(folder.Dir, name)))
		wantGolden(t, filepath.Join("testdata", "golden", name), bytes.ReplaceAll(got, []byte(folder.Dir), []byte(".unflake")))
	}
}
