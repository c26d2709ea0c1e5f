package patch

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// problemOf reads a sample's first line, "MISTAKE STEP FAILURE [OBJECT]", in which the numbers are lines.
func problemOf(head, path string) Problem {
	var name string
	var step, failure, object int
	_, _ = fmt.Sscan(head, &name, &step, &failure, &object)
	at := func(number int) string { return fmt.Sprintf("%s:%d", path, number) }
	it := model.Object{Name: "it"}
	p := Problem{FailureLines: []string{at(failure)}}
	p.Mistake, p.Step.Line = causal.ActedTooEarly, at(step)
	p.Awaited = model.Event{Site: model.Site{Kind: model.KindRequest}, Object: it}
	call := model.Event{Type: model.Passed, Site: model.Site{Kind: model.KindTest}, Object: it, Line: at(object)}
	switch name {
	case "poll":
		p.Mistake = causal.ReadTooEarly
	case "retry":
		p.Mistake = causal.NoRetry
	case "condition":
		p.Awaited.Conditions = []string{"Ready"}
	case "finalizer":
		p.Awaited.Finalizers = 1
	case "gone":
		p.Awaited.Deleting, call.Verb = true, "delete"
	}
	p.Trace = model.Trace{call}
	return p
}

// Each sample has a file before and, unless there must be no patch, after.
func TestSamples(t *testing.T) {
	for _, name := range must(filepath.Glob("testdata/*.txtar")) {
		for _, newline := range []string{"\n", "\r\n"} {
			t.Run(filepath.Base(name), func(t *testing.T) {
				sample, top := must(txtar.ParseFile(name)), t.TempDir()
				text := func(i int) []byte { return bytes.ReplaceAll(sample.Files[i].Data, []byte("\n"), []byte(newline)) }
				path := filepath.Join(top, "my shop", "a_test.go")
				must(0, os.Mkdir(filepath.Dir(path), 0o700))
				must(0, os.WriteFile(path, text(0), 0o600))
				head, _, _ := strings.Cut(string(sample.Comment), "\n")
				patches := Propose(problemOf(head, path))
				if len(patches) != len(sample.Files)-1 {
					t.Fatalf("got %d patches", len(patches))
				}
				if len(patches) == 0 {
					return
				}
				apply := exec.Command("git", "apply", "--whitespace=nowarn")
				apply.Dir, apply.Stdin = top, bytes.NewReader(must(patches[0].Diff(top)))
				if out, err := apply.CombinedOutput(); err != nil {
					t.Fatalf("git apply: %s", out)
				}
				if d := diff.Diff("want", text(1), "got", must(os.ReadFile(path))); d != nil {
					t.Errorf("%s", d)
				}
				if patches[0].Write() == nil {
					t.Error("a file that had changed was written")
				}
			})
		}
	}
}
