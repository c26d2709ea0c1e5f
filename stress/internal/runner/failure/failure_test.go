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
)

func TestIdentityFollowsTheStatement(t *testing.T) {
	id := func(blankLines, line int, message string) string {
		file := filepath.Join(t.TempDir(), "a_test.go")
		source := "package a\n" + strings.Repeat("\n", blankLines) + "func f() {\nExpect(a)\nExpect(b)\nExpect(a)\n}\n"
		if err := os.WriteFile(file, []byte(source), 0o600); err != nil {
			t.Fatal(err)
		}
		return identify(Raw{Line: fmt.Sprintf("%s:%d", file, line), Message: message}).ID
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

func TestTheTraceAndNoMessageSaysWhetherTimeRanOut(t *testing.T) {
	const s = time.Second
	held := func(until time.Duration) model.Event { return model.Event{Type: model.Held, Took: until} }
	call := func(verb string, at, deadline time.Duration) model.Event {
		return model.Event{Type: model.Passed, Site: model.Site{Kind: model.KindTest, Verb: verb}, At: at, Deadline: deadline}
	}
	waiting := func(at time.Duration) model.Event { return model.Event{Type: model.Waiting, At: at} }
	waited := func(at time.Duration, ended model.Ending) model.Event {
		return model.Event{Type: model.Waited, At: at, Ended: ended}
	}
	for name, c := range map[string]struct {
		trace model.Trace
		want  string
	}{
		"a sleep":                       {model.Trace{held(20 * s), call("get", 9*s, 0)}, "failed"},
		"a wait that got its time back": {model.Trace{waiting(0), held(8 * s), waited(10*s, model.Expired)}, "failed"},
		"half of a timeout was left":    {model.Trace{waiting(0), held(4 * s), waited(10*s, model.TimedOut)}, "pressed"},
		"less was left":                 {model.Trace{waiting(0), held(6 * s), waited(10*s, model.TimedOut)}, "slow"},
		"it passed too late":            {model.Trace{waiting(0), held(s), waited(2*s, model.Overtime)}, "slow"},
		"a wait's deadline":             {model.Trace{held(9 * s), waiting(s), call("get", 2*s, 10*s)}, "slow"},
		"an earlier wait's deadline":    {model.Trace{held(2 * s), call("get", s, 10*s-1), waiting(2 * s), call("get", 2*s, 10*s)}, "failed"},
		"the spec's deadline":           {model.Trace{call("get", s, 10*s), held(3 * s), waiting(4 * s), call("get", 4*s, 10*s)}, "slow"},
		"a loop that the engine lost":   {model.Trace{held(20 * s), waiting(s)}, "pressed"},
		"a loop, and then a write":      {model.Trace{held(20 * s), waiting(s), waited(2*s, model.Left), call("update", 3*s, 0)}, "failed"},
		"a wait that we gave up":        {model.Trace{waiting(0), held(s), waited(10*s, model.Hopeless)}, "cut short"},
	} {
		o := model.Outcome{Trace: c.trace}
		Classify(&o, &Raw{Message: "Timed out: expected DeadlineExceeded to equal PodsReadyTimeout", At: 10 * s})
		got := "failed"
		switch {
		case o.Failure == nil && o.Slow != "":
			got = "slow"
		case o.Pressed != nil:
			got = "pressed"
		case o.CutShort:
			got = "cut short"
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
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
	}, dir)
	if raw.Line != dir+"/a_test.go:3" || raw.Message != "it is not ready" {
		t.Errorf("got %q at %s", raw.Message, raw.Line)
	}
}
