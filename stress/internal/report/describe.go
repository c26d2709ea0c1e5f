package report

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/gosrc/selection"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/causal"
	"github.com/unflake/unflake/stress/internal/report/explain"
)

// linesAround is how much source is shown on each side of a passage's line.
const linesAround = 3

// Describe returns the part of a report's finding that follows from its evidence.
func Describe(found judge.Finding, x explain.Explanation) Finding {
	f := Finding{
		Node: found.Failure.Node, Verdict: found.Verdict, Says: found.Failure.Says, Counts: found.Counts,
		MarginMs: found.Margin.Milliseconds(), TrialsToFirstFailure: found.TrialsToFirstFailure, Round: found.Round,
		After: slices.Concat(found.After, found.Steps), Fault: found.Plan.HasFault(),
	}
	if line := found.Failure.Line(); line != "" {
		f.At = filepath.Base(line)
	}
	f.Summary = strings.TrimSpace(f.At + " " + f.Says)
	if found.Verdict.IsFinding() {
		f.Changed, f.Try = x.Changed, x.Try
	}
	if found.Verdict == judge.Race {
		f.FailsWhen = explain.FailsWhen(found.Plan)
		f.Summary = "fails when " + f.FailsWhen + ": " + f.Summary
	}
	if found.Proved {
		f.Proved, f.Blame, f.BlameWhy = true, x.Blame, x.Why
		f.ReversedFailed, f.ReversedRuns = found.ReversedFailed, found.ReversedRuns
		f.CauseID = causeID(x.Orders)
	}
	return f
}

// causeID is the same for findings whose passages are at the same sites and lines.
func causeID(orders []causal.Order) string {
	sum := sha256.New()
	for _, o := range orders {
		for _, e := range []model.Event{o.First, o.Then} {
			_, _ = fmt.Fprintln(sum, e.Uncounted(), filepath.Base(e.Line)) // a hash cannot fail
		}
	}
	return fmt.Sprintf("c%x", sum.Sum(nil)[:5])
}

// EvidenceOf returns what a page shows of a finding.
func EvidenceOf(found judge.Finding, x explain.Explanation) Evidence {
	e := Evidence{
		Message: found.Failure.Message,
		Failing: Run{Trace: found.Failing.Trace, Log: found.Failing.Log, Swapped: unmarked, FailedAt: found.Failure.At},
		Passing: Run{Trace: found.Passing.Trace, Log: found.Passing.Log, Swapped: unmarked},
	}
	if len(x.Orders) == 0 {
		return e
	}
	o := x.Orders[0]
	for _, run := range []*Run{&e.Failing, &e.Passing} {
		run.Swapped = Pair{Late: causal.Find(run.Trace, o.Then), Early: causal.Find(run.Trace, o.First)}
	}
	e.Cause = []Passage{passageOf(o.First, found.Failing.Mask)}
	for _, o := range x.Orders {
		e.Cause = append(e.Cause, passageOf(o.Then, found.Failing.Mask))
	}
	return e
}

func passageOf(e model.Event, mask func(string) string) Passage {
	p := Passage{Text: explain.Event(e)}
	file, line := selection.SplitLine(e.Line)
	p.Line = line
	text, err := os.ReadFile(file)
	if mask != nil {
		text = []byte(mask(string(text)))
	}
	lines := strings.Split(string(text), "\n")
	if err != nil || p.Line < 1 || p.Line > len(lines) {
		return Passage{Text: p.Text}
	}
	p.FirstLine = max(1, p.Line-linesAround)
	p.Source = lines[p.FirstLine-1 : min(p.Line+linesAround, len(lines))]
	return p
}
