// Package failure finds the failure in what a test process left, and names it.
package failure

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/gosrc"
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

// Of returns the failure of a trial, or nil. raw is the one that was reported, if any was.
func Of(trace model.Trace, raw *Raw, sources *gosrc.Sources) *model.Failure {
	if raw = fromTrace(trace, raw); raw == nil {
		return nil
	}
	f := identify(*raw, sources)
	f.At = endOfStep(trace, f, sources)
	return &f
}

// outputLag is how much later than a failure its output may be read, on a loaded machine.
const outputLag = 100 * time.Millisecond

// endOfStep returns the latest time at which a failure can have happened. A Go test goes on after a non-fatal
// assertion, and its output arrives later than the steps that follow.
func endOfStep(trace model.Trace, f model.Failure, sources *gosrc.Sources) time.Duration {
	if len(f.Lines) == 0 || f.OnOtherGoroutine {
		return f.At
	}
	failed, end := sources.StatementAt(f.Lines[len(f.Lines)-1]), f.At
	// A failure in a helper matches no step, but is before the clean-ups that follow it.
	beforeCleanups, inCleanups := f.At, true
	for _, e := range slices.Backward(trace) {
		if !e.IsStep() || e.At > f.At {
			continue
		}
		if file, line := model.SplitLine(e.Line); file == failed.File && line == failed.First {
			return endOfFailedWait(trace, f, e.At, end)
		}
		end = e.At - 1
		if inCleanups = inCleanups && strings.HasPrefix(e.Step, "Cleanup: ") && f.At-e.At < outputLag; inCleanups {
			beforeCleanups = end
		}
	}
	return beforeCleanups
}

// endOfFailedWait returns when the wait that is the failure ended, or end if the step has none.
// A Go test's deferred calls are no steps, so they would seem to be a part of the failure.
func endOfFailedWait(trace model.Trace, f model.Failure, start, end time.Duration) time.Duration {
	for _, e := range slices.Backward(trace) {
		failed := e.Type == model.Waited && (e.Ended == model.TimedOut || e.Ended == model.IdleTimedOut)
		if failed && start <= e.At && e.At <= end && slices.Contains(f.Lines, e.Line) {
			return e.At
		}
	}
	return end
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

// fromTrace prefers a broken invariant to the failure that it led to, and finds leaks and late waits.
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
	if i := slices.IndexFunc(trace, func(e model.Event) bool { return e.Ended == model.Overtime }); i >= 0 && raw == nil {
		return late(trace, trace[i])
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
	frame     = regexp.MustCompile(`(?m)^(\S+)\(.*\)\n\s+(\S.*\.go:\d+)`)
	volatile  = regexp.MustCompile(`0x[0-9a-f]+|\d+|"[^"]*"`)
	// startedBy ends a goroutine's stack, and byFramework is how a test's own ends.
	startedBy   = regexp.MustCompile(`(?m)^created by \S+`)
	byFramework = regexp.MustCompile(`by (testing\.|github\.com/onsi/ginkgo/)`)
	// nowhere is where Ginkgo places a failure in a library's clean-up, or one with an offset past the top of its goroutine.
	nowhere = regexp.MustCompile(`^(:0)?$|/reflect/value\.go:|\.s:\d+$`)
)

// identify names a failure by the text of its statements, not by their lines.
func identify(raw Raw, sources *gosrc.Sources) model.Failure {
	f := model.Failure{Message: raw.Message, Says: Difference(raw.Message), Node: raw.Node, At: raw.At, Late: raw.Late, Outside: raw.Outside, OutOfTime: raw.OutOfTime, Abrupt: assertionOf(raw) != ""}
	var lines []string
	if strings.Contains(raw.Line, "_test.go:") {
		lines = append(lines, raw.Line)
	}
	for _, m := range testFrame.FindAllStringSubmatch(raw.Stack, -1) {
		lines = append(lines, m[1])
	}
	inTest := len(lines) > 0
	if !inTest && !nowhere.MatchString(raw.Line) {
		lines = append(lines, raw.Line)
	}

	starter := startedBy.FindString(raw.Stack)
	f.OnOtherGoroutine = len(lines) == 0 || starter != "" && !byFramework.MatchString(starter)
	if !inTest && assertionOf(raw) == "panic:" {
		f.Raised = raisedAt(raw.Stack)
	}

	var site gosrc.Statement
	var kept []gosrc.Statement
	key := []string{raw.Node, assertionOf(raw)}
	for _, line := range lines {
		s := sources.StatementAt(line)
		// By("…", func() {…}) around a failure is not a call site of its own.
		if slices.ContainsFunc(kept, s.Encloses) {
			continue
		}
		if kept = append(kept, s); len(kept) == 1 {
			site = s
		}
		f.Lines, key = append(f.Lines, line), append(key, filepath.Base(s.File), s.Text, fmt.Sprint(s.Twin))
	}
	if f.Statement = site.Text; site.Text == "" || !inTest && assertionOf(raw) != model.DataRace {
		key = append(key, volatile.ReplaceAllString(Summary(raw.Message), ""))
	}
	if raw.Hung {
		key = []string{"hang"} // where it is caught differs from run to run
	}
	sum := sha256.Sum256([]byte(strings.Join(key, "\x00")))
	f.ID = fmt.Sprintf("x%x", sum[:5]) // the letter keeps YAML from reading a number
	return f
}

// raisedAt returns the line of the first panic in a stack, since a deferred function may have raised it again.
func raisedAt(stack string) string {
	if i := strings.LastIndex(stack, "\npanic("); i >= 0 {
		stack = stack[i:]
	}
	for _, m := range frame.FindAllStringSubmatch(stack, -1) {
		if m[1] != "panic" && !strings.HasPrefix(m[1], "runtime.") {
			return m[2]
		}
	}
	return ""
}

// assertionOf tells apart the ways in which one statement can fail.
func assertionOf(raw Raw) string {
	if raw.Late {
		return "late"
	}
	line, _, _ := strings.Cut(raw.Message, "\n")
	for _, way := range []string{"panic:", "fatal error:", model.DataRace, "invariant broken:"} {
		if strings.HasPrefix(line, way) {
			return way
		}
	}
	return ""
}
