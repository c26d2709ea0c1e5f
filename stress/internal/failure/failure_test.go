package failure

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/unflake/unflake/internal/engine"
	"github.com/unflake/unflake/stress/internal/trial"
)

func TestIdentityFollowsTheStatement(t *testing.T) {
	id := func(blankLines, line int, message string) string {
		file := filepath.Join(t.TempDir(), "a_test.go")
		source := "package a\n" + strings.Repeat("\n", blankLines) + "func f() {\nExpect(a)\nExpect(b)\nExpect(a)\n}\n"
		if err := os.WriteFile(file, []byte(source), 0o600); err != nil {
			t.Fatal(err)
		}
		f, _ := identify(Raw{Line: fmt.Sprintf("%s:%d", file, line), Message: message})
		return f.ID
	}
	if id(0, 3, "at 10:00") != id(4, 7, "another dump") {
		t.Error("the identity changed when the line moved")
	}
	if id(0, 3, "") == id(0, 4, "") || id(0, 3, "") == id(0, 5, "") || id(0, 3, "") == id(0, 3, "panic: x") {
		t.Error("two failures have one identity")
	}
}

func TestSlowIsNoRace(t *testing.T) {
	const s = time.Second
	held := func(until time.Duration) engine.Event { return engine.Event{Type: engine.Held, Took: until} }
	call := func(at time.Duration, repeat, inWait bool) engine.Event {
		return engine.Event{Type: engine.Passed, Site: engine.Site{Kind: engine.KindTest, Actor: engine.ActorTest}, At: at, Repeat: repeat, InWait: inWait}
	}
	timedOut := engine.Event{Type: engine.TimedOut, At: 10 * s, Took: 10 * s}
	for name, c := range map[string]struct {
		trace   engine.Trace
		message string
		slow    bool
	}{
		"half was left":       {engine.Trace{held(4 * s), timedOut}, "Timed out after 10.001s.", false},
		"less was left":       {engine.Trace{held(6 * s), timedOut}, "Timed out after 10.001s.", true},
		"it passed too late":  {engine.Trace{held(s), {Type: engine.Overtime, At: 2 * s, Took: 2 * s}}, "Expected", true},
		"a deadline":          {engine.Trace{held(9 * s)}, "context deadline exceeded", true},
		"the spec's deadline": {engine.Trace{call(s, false, false), held(7 * s), call(9*s, false, false)}, "context deadline exceeded", true},
		"a poll by hand":      {engine.Trace{{Type: engine.Waiting}, call(s, false, false), held(20 * s), call(9*s, true, false)}, "Expected", true},
		"a poll by Gomega":    {engine.Trace{call(s, false, true), held(20 * s), call(9*s, true, true)}, "Expected", false},
		"a plain assertion":   {engine.Trace{held(20 * s)}, "Expected 1 to equal 2", false},
		"Consistently":        {engine.Trace{held(20 * s)}, "Failed after 0.2s.", false},
	} {
		o := trial.Outcome{Trace: c.trace}
		if Judge(&o, &Raw{Message: c.message, At: 10 * s}); o.Slow != c.slow || (o.Failure == nil) != c.slow {
			t.Errorf("%s: got slow %t and the failure %v", name, o.Slow, o.Failure)
		}
	}
}

func TestAHoldThatOutlastsAWaitByHandIsSlow(t *testing.T) {
	for source, slow := range map[string]bool{
		"for end := time.Now().Add(d); !read(); sleep() {\nif time.Now().After(end) {\nfail()\n}}":   true,
		"for {\nif read() { break }\nif time.Since(start) > d {\nfail()\n}}":                         true,
		"for !read() {\nif ctx.Err() != nil {\nfail()\n}}":                                           true,
		"for !read() {\nselect {\ncase <-timeout:\nfail()\ndefault:\n}}":                             true,
		"for time.Now().Before(end) {\nif read() { return }\n}\nfail()":                              true,
		"for time.Until(end) > 0 && !ok {\nok = read()\n}\nif !ok {\nfail()\n}":                      true,
		"read()\nif time.Since(start) > d {\nfail()\n}":                                              true,
		"for time.Now().Before(end) {\nif !read() {\nfail()\n}}":                                     false,
		"for i := 0; i < 3; i++ {\nok = read()\n}\nfail()":                                           false,
		"start := time.Now()\ntime.Sleep(d)\nif !read() {\nfail()\n}\nif time.Since(start) > d {\n}": false,
	} {
		file, text := filepath.Join(t.TempDir(), "a_test.go"), "package a\nfunc f() {\n"+source+"\n}\n"
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		lineOf := func(word string) string {
			before, _, _ := strings.Cut(text, word)
			return fmt.Sprintf("%s:%d", file, 1+strings.Count(before, "\n"))
		}
		read := engine.Site{Kind: engine.KindTest, Actor: engine.ActorTest}
		o := trial.Outcome{Trace: engine.Trace{{Type: engine.Passed, Site: read, Line: lineOf("read()")}, {Type: engine.Held, Site: read, Took: 3 * time.Second}}}
		if Judge(&o, &Raw{Message: "never packed", Line: lineOf("fail()"), At: 3 * time.Second}); o.Slow != slow {
			t.Errorf("got slow %t for\n%s", o.Slow, source)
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
