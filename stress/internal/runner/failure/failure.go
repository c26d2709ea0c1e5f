// Package failure decides which failure a trial had, and what its trace says of the time that
// holds took from the spec.
package failure

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// Raw is a failure as a test framework or the runtime reported it.
type Raw struct {
	Message string
	// Line and Stack say where. Either may be empty.
	Line, Stack string
	Node        string
	At          time.Duration
	// Hung is set if the trial was ended from outside.
	Hung bool
	// OutOfTime is set if the framework ended the spec at a limit on its length.
	OutOfTime bool
	// Late and Outside are as in model.Failure.
	Late, Outside bool
}

// Classify completes an outcome, whose Trace is set, with its failure if raw is not nil.
func Classify(o *model.Outcome, raw *Raw) {
	raw = fromTrace(o.Trace, raw)
	for _, e := range o.Trace {
		switch _, held := o.Trace.Last(model.Held); {
		case e.Ended != model.Overtime || raw != nil && e.At > raw.At:
		case held:
			// Without our extra time the spec would have stopped here, so nothing later counts.
			o.Slow = cmp.Or(e.Line, "a wait")
			return
		case raw == nil:
			raw = late(o.Trace, e)
		}
	}
	if raw == nil {
		return
	}
	f := identify(*raw)
	if assertionOf(*raw) == "" {
		o.Pressed, o.CutShort = lastWait(o.Trace, *raw)
	}
	if w := o.Pressed; w != nil && w.RanOut && w.Unheld < w.Length/2 {
		o.Slow = cmp.Or(w.Line, f.Line(), "the spec's deadline")
		return
	}
	o.Failure = &f
}

// late is the failure that go test would have had in a wait that got extra time from us.
func late(trace model.Trace, waited model.Event) *Raw {
	raw := &Raw{Line: waited.Line, At: waited.At, Late: true}
	for _, e := range trace {
		if e.Type == model.Waiting && e.Text == waited.Text {
			raw.Message = fmt.Sprintf("the wait needs more than its timeout of %s\n\nIt was satisfied after %s.", e.Took, waited.Took.Round(time.Millisecond))
		}
	}
	return raw
}

// fromTrace prefers a broken invariant to the failure that it led to, and finds leaks.
func fromTrace(trace model.Trace, raw *Raw) *Raw {
	if v, ok := first(trace, model.Violated); ok {
		broken := &Raw{Message: "invariant broken: " + v.Text, Line: v.Line, At: v.At, Outside: true}
		if raw != nil {
			broken.Message += "\n\n" + raw.Message
		}
		return broken
	}
	if leak, ok := first(trace, model.Leaked); ok && raw == nil {
		return &Raw{Message: leak.Text, Node: "leak check", At: leak.At}
	}
	return raw
}

func first(trace model.Trace, typ model.EventType) (model.Event, bool) {
	if i := slices.IndexFunc(trace, func(e model.Event) bool { return e.Type == typ }); i >= 0 {
		return trace[i], true
	}
	return model.Event{}, false
}

var (
	testFrame = regexp.MustCompile(`(?m)^\s+(\S.*_test\.go:\d+)`)
	volatile  = regexp.MustCompile(`0x[0-9a-f]+|\d+|"[^"]*"`)
)

// identify names a failure by the text of its statements, not by their lines.
func identify(raw Raw) model.Failure {
	f := model.Failure{Message: raw.Message, Says: Summary(raw.Message), Node: raw.Node, At: raw.At, Late: raw.Late, Outside: raw.Outside}
	var lines []string
	if strings.Contains(raw.Line, "_test.go:") {
		lines = append(lines, raw.Line)
	}
	for _, m := range testFrame.FindAllStringSubmatch(raw.Stack, -1) {
		lines = append(lines, m[1])
	}
	inTest := len(lines) > 0
	// Ginkgo places a failure in a library's clean-up at its own call through reflect.
	if !inTest && raw.Line != "" && raw.Line != ":0" && !strings.Contains(raw.Line, "/reflect/value.go:") {
		lines = append(lines, raw.Line)
	}

	var site statement
	var kept []statement
	key := []string{raw.Node, assertionOf(raw)}
	for _, line := range lines {
		s := statementAt(line)
		// By("…", func() {…}) around a failure is not a call site of its own.
		if slices.ContainsFunc(kept, s.encloses) {
			continue
		}
		if kept = append(kept, s); len(kept) == 1 {
			site = s
		}
		f.Lines, key = append(f.Lines, line), append(key, filepath.Base(s.file), s.text, fmt.Sprint(s.twin))
	}
	if f.Statement = site.text; site.text == "" || !inTest && assertionOf(raw) != "data race" {
		key = append(key, volatile.ReplaceAllString(f.Says, ""))
	}
	if raw.Hung {
		key = []string{"hang"} // where it is caught differs from run to run
	}
	sum := sha256.Sum256([]byte(strings.Join(key, "\x00")))
	f.ID = fmt.Sprintf("x%x", sum[:5]) // the letter keeps YAML from reading a number
	return f
}

// assertionOf tells apart the ways in which one statement can fail.
func assertionOf(raw Raw) string {
	if raw.Late {
		return "late"
	}
	line, _, _ := strings.Cut(raw.Message, "\n")
	for _, way := range []string{"panic:", "fatal error:", "data race", "invariant broken:"} {
		if strings.HasPrefix(line, way) {
			return way
		}
	}
	return ""
}

var (
	gomegaNoise = regexp.MustCompile(`(?m)^The (function|matcher) passed to \w+ .*$|<[^<>\n]*>: ?|^\s*Error Trace:.*$|^\s*Error:\s*`)
	gomegaHead  = regexp.MustCompile(`^(Timed out|Failed|Context was cancelled) after [\d.]+s\.`)
)

// Summary puts a failure's message into one line.
func Summary(message string) string {
	const maxRunes = 140
	message, _, _ = strings.Cut(strings.TrimSpace(message), "\n\n")
	message = gomegaHead.ReplaceAllStringFunc(message, func(head string) string {
		if strings.HasPrefix(head, "Failed") {
			return "did not stay true:"
		}
		return "timed out:"
	})
	line := []rune(strings.Join(strings.Fields(gomegaNoise.ReplaceAllString(message, "")), " "))
	if len(line) > maxRunes {
		line = append(line[:maxRunes-1], '…')
	}
	return string(line)
}
