package patch

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	"golang.org/x/tools/go/packages"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/gosrc"
	"github.com/unflake/unflake/stress/internal/testsuite"
)

var update = flag.Bool("update", false, "write the golden files")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// example is an edit in one file of the sample project. Its steps are named by a part of their text.
type example struct {
	name, file         string
	kind               model.RemedyKind
	at, through, since string
	// variable holds the postcondition's object, and object is its kind.
	variable, object string
	change           model.Change
	comment          string
}

var (
	inUse = model.Change{Path: "metadata.finalizers[example.com/in-use]", Value: model.Set}
	gone  = model.Change{Value: model.Gone}
)

var examples = map[string][]example{
	"patches": {
		{name: "a finalizer", file: "ginkgo", kind: model.RemedyWait, at: "Delete", variable: "pod", object: "Pod", change: inUse},
		{name: "a constant", file: "ginkgo", kind: model.RemedyWait, at: "Delete", variable: "pod", object: "Pod", change: model.Change{Path: "status.phase", Value: "Running"}},
		{name: "the project's helper", file: "ginkgo", kind: model.RemedyWait, at: "Delete", variable: "pod", object: "Pod", change: model.Change{Path: "metadata.finalizers[example.com/guard]", Value: model.Set}},
		{name: "in the set-up", file: "ginkgo", kind: model.RemedyWait, at: "Delete", since: "mustCreate(ctx, k8s, pod)", variable: "pod", object: "Pod", change: inUse, comment: "a reason"},
		{name: "above a read that is updated", file: "ginkgo", kind: model.RemedyWait, at: "Update", variable: "pod", object: "Pod", change: inUse},
		{name: "no variable", file: "ginkgo", kind: model.RemedyWait, at: "Delete", object: "Pod", change: inUse},
		{name: "comments stay", file: "ginkgo", kind: model.RemedyPoll, at: "k8s.Get", through: "HaveLen"},
		{name: "a helper that collects its result", file: "ginkgo", kind: model.RemedyPoll, at: "nodeNames()", through: "ConsistOf"},
		{name: "a mock", file: "ginkgo", kind: model.RemedyMove, at: "k8s, &corev1.Secret", through: `answer = "yes"`},
		{name: "a mock that needs the write", file: "ginkgo", kind: model.RemedyMove, at: "k8s, secret", through: "secret.Name"},
		{name: "a poll past a helper that writes", file: "ginkgo", kind: model.RemedyPoll, at: "k8s, secret", through: "secret.Name"},
		{name: "a change in a closure", file: "closure", kind: model.RemedyRetry, at: "Update(ctx, pod)", through: "Update(ctx, pod)"},
		{name: "a getter that creates", file: "closure", kind: model.RemedyRetry, at: "Update(ctx, node)", through: "Update(ctx, node)"},
		{name: "another write between two changes", file: "closure", kind: model.RemedyRetry, at: "Update(ctx, service)", through: "Update(ctx, service)"},
		{name: "By blocks", file: "ordinary", kind: model.RemedyPoll, at: "err := k8s.Get", through: `HaveKey("by")`},
		{name: "a helper that takes a Gomega", file: "ordinary", kind: model.RemedyPoll, at: "Default", through: "Default"},
		{name: "komega", file: "ordinary", kind: model.RemedyPoll, at: "komega", through: "komega"},
		{name: "a table", file: "ordinary", kind: model.RemedyRetry, at: `"table"`, through: "ToNot"},
		{name: "after an Eventually", file: "ordinary", kind: model.RemedyPoll, at: "GetOptions", through: `"after"`},
		{name: "after an Eventually with early returns", file: "ordinary", kind: model.RemedyPoll, at: `"early"`, through: `"late"`},
		{name: "a fatal assertion inside an Eventually", file: "ordinary", kind: model.RemedyPoll, at: `"fatal"`, through: `"fatal"`},
		{name: "a read outside the loop", file: "ordinary", kind: model.RemedyRetry, at: `"outside"`, through: `"outside"`},
		{name: "a change that adds up", file: "ordinary", kind: model.RemedyRetry, at: "again", through: "again"},
		{name: "a write that must be refused", file: "ordinary", kind: model.RemedyRetry, at: "MatchError", through: "MatchError"},
		{name: "unstructured, after its write", file: "ordinary", kind: model.RemedyWait, at: "Delete(ctx, lamp)", since: "Create(ctx, lamp)", variable: "lamp", object: "Lamp", change: model.Change{Path: "status.conditions[Lit].status", Value: "True"}},
		{name: "an unstructured field", file: "ordinary", kind: model.RemedyWait, at: "Delete(ctx, lamp)", variable: "lamp", object: "Lamp", change: model.Change{Path: "status.watts", Value: "40"}},
		{name: "the project's matcher and constant", file: "ordinary", kind: model.RemedyWait, at: "Delete(ctx, service)", variable: "service", object: "Service", change: model.Change{Path: "status.conditions[Sealed].status", Value: "True"}},
		{name: "after testify's Eventually", file: "testify", kind: model.RemedyPoll, at: "require.Eventually", through: "secret.Data"},
		{name: "a non-fatal assertion", file: "testify", kind: model.RemedyPoll, at: `"yes", answer`, through: `"yes", answer`},
		{name: "a condition", file: "testify", kind: model.RemedyWait, at: "Delete", variable: "node", object: "Node", change: model.Change{Path: "status.conditions[Ready].status", Value: "True"}},
		{name: "an assertion", file: "testify", kind: model.RemedyPoll, at: "k8s.Get", through: "assert.True"},
		{name: "an update", file: "testify", kind: model.RemedyRetry, at: "Update", through: "Update"},
		{name: "a label", file: "plain", kind: model.RemedyWait, at: "Delete", variable: "service", object: "Service", change: model.Change{Path: "metadata.labels[a.b/c]", Value: `"d"`}},
		{name: "an if", file: "plain", kind: model.RemedyPoll, at: "k8s.Get", through: "ClusterIP"},
		{name: "an update by hand", file: "plain", kind: model.RemedyRetry, at: "Update", through: "Update"},
	},
	"traps": {
		{name: "no shorter than the sleep", file: "drain", kind: model.RemedyWait, at: "k8s.Create", variable: "cm", object: "ConfigMap", change: gone},
		{name: "both changes", file: "wipe", kind: model.RemedyRetry, at: "Update", through: "Update"},
		{name: "no second charge", file: "writer", kind: model.RemedyRetry, at: "Update", through: "Update"},
		{name: "the same variable", file: "shadow", kind: model.RemedyPoll, at: "k8s.Get", through: `"packed"`},
		{name: "before a Consistently", file: "stays", kind: model.RemedyWait, at: "Consistently", variable: "cm", object: "ConfigMap", change: inUse, comment: "a reason"},
		{name: "a Consistently unasked", file: "stays", kind: model.RemedyPoll, at: "Consistently", through: "Consistently"},
		{name: "a Consistently as a workaround", file: "stays", kind: model.RemedyPoll, at: "Consistently", through: "Consistently", comment: "a reason"},
	},
}

func (e example) problem(file *gosrc.File) Problem {
	step := func(text string) model.Step {
		for _, s := range file.Steps() {
			if text != "" && strings.Contains(file.Source(s.Statement), text) {
				return model.Step{Name: s.Name}
			}
		}
		return model.Step{}
	}
	return Problem{
		Edit:     model.Edit{Kind: e.kind, At: step(e.at), Through: step(e.through), Since: step(e.since), OnConflict: true, Postconditions: []model.Postcondition{{Kind: e.object, Name: "one", Change: e.change}}},
		Holdings: []model.Holding{{Variable: e.variable, Kind: e.object, Name: "one", Namespace: "generated"}}, Objects: []model.Object{{Name: "one", Namespace: "generated"}},
		Comment: e.comment, Hoist: strings.Contains(e.name, "set-up"),
	}
}

func TestPatches(t *testing.T) {
	dir := testsuite.Copy(t)
	for pkg, all := range examples {
		sources := gosrc.NewSources(nil)
		program := must(gosrc.Load(packages.Config{Dir: dir}, testsuite.Module, testsuite.Module+"/"+pkg, sources))
		var got []byte
		for i, e := range all {
			file := sources.File(filepath.Join(dir, pkg, e.file+"_test.go"))
			got = fmt.Appendf(got, "\n## %s: %s\n", e.kind, e.name)
			candidates, err := Propose(program, e.problem(file))
			if err != nil {
				got = fmt.Appendf(got, "declined: %v\n", err)
				continue
			}
			// The golden file has the first candidate, and all must compile.
			got = append(got, must(Diff(dir, []Change{{file.Path, file.Text, Apply(sources, candidates[0])[file.Path]}}))...)
			for n, patches := range candidates {
				twin := filepath.Join(dir, "patched", fmt.Sprint(pkg, i, "-", n))
				must(0, os.CopyFS(twin, os.DirFS(filepath.Dir(file.Path))))
				must(0, os.WriteFile(filepath.Join(twin, filepath.Base(file.Path)), Apply(sources, patches)[file.Path], 0o644))
			}
		}
		golden := filepath.Join("testdata", pkg+".txt")
		if *update {
			must(0, os.WriteFile(golden, got, 0o644))
		}
		if d := diff.Diff(golden, must(os.ReadFile(golden)), "got", got); d != nil {
			t.Errorf("%s(if that is right, run the test with -update)", d)
		}
	}
	vet := exec.Command("sh", "-c", "gofmt -l patched && go vet $(ls -d ./patched/*)")
	vet.Dir = dir
	if out, err := vet.CombinedOutput(); err != nil || len(out) > 0 {
		t.Errorf("%v: %s", err, out)
	}
}

func TestAReasonStaysAboveAWaitThatSpecsShare(t *testing.T) {
	dir, sources := testsuite.Copy(t), gosrc.NewSources(nil)
	program := must(gosrc.Load(packages.Config{Dir: dir}, testsuite.Module, testsuite.Module+"/patches", sources))
	file := sources.File(filepath.Join(dir, "patches", "ginkgo_test.go"))
	e := example{kind: model.RemedyWait, at: "Delete", variable: "pod", object: "Pod", change: inUse}
	plain := must(Propose(program, e.problem(file)))[0]
	e.comment = "a reason"
	reasoned := must(Propose(program, e.problem(file)))[0]
	want := Apply(sources, reasoned)[file.Path]
	for _, both := range [][]Patch{slices.Concat(plain, reasoned), slices.Concat(reasoned, plain)} {
		if d := diff.Diff("want", want, "got", Apply(sources, both)[file.Path]); d != nil {
			t.Errorf("%s", d)
		}
	}
}

func TestWriteChangesAllFilesOrNone(t *testing.T) {
	dir := t.TempDir()
	a, b := filepath.Join(dir, "a.go"), filepath.Join(dir, "b.go")
	must(0, os.WriteFile(a, []byte("old"), 0o600))
	must(0, os.WriteFile(b, []byte("edited"), 0o600))
	both := func() string { return string(must(os.ReadFile(a))) + " " + string(must(os.ReadFile(b))) }
	if err := Write([]Change{{a, []byte("old"), []byte("new")}, {b, []byte("old"), []byte("new")}}); err == nil || both() != "old edited" {
		t.Errorf("got %q, %v", both(), err)
	}
	if err := Write([]Change{{a, []byte("old"), []byte("new")}, {b, []byte("edited"), []byte("new")}}); err != nil || both() != "new new" {
		t.Errorf("got %q, %v", both(), err)
	}
	if mode := must(os.Stat(a)).Mode(); mode != 0o600 {
		t.Errorf("its mode is now %s", mode)
	}
}
