package failure

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/gosrc"
)

func TestIdentityFollowsTheStatement(t *testing.T) {
	id := func(blankLines, line int, message string) string {
		file := filepath.Join(t.TempDir(), "a_test.go")
		source := "package a\n" + strings.Repeat("\n", blankLines) + "func f() {\nExpect(a)\nExpect(b)\nExpect(a)\n}\n"
		if err := os.WriteFile(file, []byte(source), 0o600); err != nil {
			t.Fatal(err)
		}
		return identify(Raw{Line: fmt.Sprintf("%s:%d", file, line), Message: message}, gosrc.NewSources(nil)).ID
	}
	if id(0, 3, "at 10:00") != id(4, 7, "another dump") {
		t.Error("the identity changed when the line moved")
	}
	// Users have stored this, in plans and inside the ids of findings.
	if got := id(0, 3, ""); got != "xb1bdf50885" {
		t.Errorf("the identity is now %s", got)
	}
	if id(0, 3, "") == id(0, 4, "") || id(0, 3, "") == id(0, 5, "") || id(0, 3, "") == id(0, 3, "panic: x") {
		t.Error("two failures have one identity")
	}
}

func TestAFailureMayBePlacedAnywhere(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"asm_amd64.s": "TEXT goexit(SB)\n", "empty.go": "", "half.go": "package a\nfunc f() {\ng(", "a.go": "package a"} {
		file := filepath.Join(dir, name)
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		for line := range 6 {
			f := identify(Raw{Line: fmt.Sprint(file, ":", line), Message: "failed"}, gosrc.NewSources(nil))
			if placed := len(f.Lines) > 0; placed == (name == "asm_amd64.s") {
				t.Errorf("%s:%d is placed at %q", name, line, f.Lines)
			}
		}
	}
}

func TestASubtestThatStopsItsParentFailsAtItsOwnLine(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, fstest.MapFS{
		"a_test.go":          {Data: []byte("package a\nfunc f() {\nchecker.Check(g)\n}\n")},
		"testing/testing.go": {Data: []byte("package testing\nfunc f() {\nt.Errorf(why)\n}\n")},
	}); err != nil {
		t.Fatal(err)
	}
	raw := OfGoTest([]Printed{
		{Text: "    " + dir + "/a_test.go:3: it is not ready\n"},
		{Text: "    " + dir + "/testing/testing.go:3: subtest may have called FailNow on a parent test\n"},
	}, dir, gosrc.NewSources(nil))
	if raw.Line != dir+"/a_test.go:3" || raw.Message != "it is not ready" {
		t.Errorf("got %q at %s", raw.Message, raw.Line)
	}
}

func TestWhereAPanicWasRaised(t *testing.T) {
	const raised = "a.(*B).C(0x1, {0x2, 0x3})\n\t/a/b.go:7 +0x1\na.D()\n\t/a/d.go:9 +0x1\n"
	const again = "r.Reconcile.func1()\n\t/r/r.go:1 +0x1\npanic({0x1?, 0x2?})\n\t/go/runtime/panic.go:860 +0x1\nruntime.panicmem(...)\n\t/go/runtime/panic.go:2\n"
	for _, stack := range []string{raised, again + raised} {
		if got := identify(Raw{Message: "panic: x", Stack: "1 [running]:\n" + stack}, gosrc.NewSources(nil)).Raised; got != "/a/b.go:7" {
			t.Errorf("got %q for\n%s", got, stack)
		}
	}
}

func TestAFailureOnAnotherGoroutineIsAside(t *testing.T) {
	const own = "shop.init.func1()\n\t/shop/a_test.go:7 +0x1\n"
	for starter, want := range map[string]bool{
		"": false,
		"created by testing.(*T).Run in goroutine 1\n":                                    false,
		"created by github.com/onsi/ginkgo/v2/internal.(*Suite).runNode in goroutine 9\n": false,
		"created by shop.startManager in goroutine 9\n\t/shop/a_test.go:5 +0x1\n":         true,
	} {
		if got := identify(Raw{Line: "/shop/a_test.go:7", Stack: own + starter}, gosrc.NewSources(nil)); got.OnOtherGoroutine != want {
			t.Errorf("with %q, got %+v", starter, got)
		}
	}
}

func TestALongMessageKeepsThePartThatDiffers(t *testing.T) {
	same := strings.Repeat("Field: 1, ", 30)
	for message, want := range map[string]string{
		"Expected\n    <T>: {" + same + "Phase: Rejected}\nto equal\n    <T>: {" + same + "Phase: Reserved}": "Expected … Phase: Rejected} to equal … Phase: Reserved}",
		"Expected object to be comparable, diff:\n  " + same + "\n- \tReplicas: 1,\n+ \tReplicas: 2,\n":      "the values differ: - Replicas: 1, + Replicas: 2,",
		"Expected\n    <string>: \nto equal\n    <string>: yes":                                              `Expected "" to equal yes`,
		"Unexpected error:\n    <*E>: \n    not found\n    {\n        Code: 404,\n    }\noccurred":           "Unexpected error: not found",
		"Unexpected error: not found\n    <*E>: \n    not found\n    {\n        Code: 404,\n    }":           "Unexpected error: not found",
		"Expected\n    <int>: 1\nto equal\n    <int>: 2":                                                     "Expected 1 to equal 2",
	} {
		if got := Difference(message); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestADumpInAnAnnotationDoesNotHideTheFailure(t *testing.T) {
	const failure = "Expected\n    <int>: 1\nto equal\n    <int>: 2"
	dump := strings.Repeat("  - type: Ready\n    status: \"False\"\n", 9)
	for message, want := range map[string]string{
		"Timed out after 7.5s.\nToo few\n" + dump + "\n\nThe function passed to Eventually failed at a.go:1 with:\n" + failure: "timed out: Too few Expected 1 to equal 2",
		"Too few\n" + dump + failure: "Too few Expected 1 to equal 2",
		"Too few\n" + strings.Repeat("  Field: 1,\n", 20) + "- \tReplicas: 1,\n+ \tReplicas: 2,\n" + failure: "the values differ: - Replicas: 1, + Replicas: 2,",
	} {
		if got := Difference(message); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestANonFatalFailureEndsWithItsStep(t *testing.T) {
	step := func(line string, at time.Duration) model.Event {
		return model.Event{Type: model.Passed, Point: model.Point{Kind: model.KindStep}, Line: line, At: at}
	}
	trace := model.Trace{step("a_test.go:1", 10), step("a_test.go:2", 20), step("a_test.go:9", 30)}
	if got := Of(trace, &Raw{Line: "a_test.go:2", At: 40}, gosrc.NewSources(nil)).At; got < 20 || got >= 30 {
		t.Errorf("it failed at %d", got)
	}
}

func TestAFailedWaitEndsBeforeTheDeferredCalls(t *testing.T) {
	trace := model.Trace{
		{Type: model.Passed, Point: model.Point{Kind: model.KindStep}, Line: "a_test.go:2", At: 10},
		{Type: model.Waited, Ended: model.TimedOut, Line: "a_test.go:2", At: 20},
		{Type: model.Passed, Point: model.Point{Kind: model.KindTest, Verb: "delete"}, Line: "a_test.go:1", At: 30},
	}
	if got := Of(trace, &Raw{Line: "a_test.go:2", At: 40}, gosrc.NewSources(nil)).At; got != 20 {
		t.Errorf("it failed at %d", got)
	}
}
