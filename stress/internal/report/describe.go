package report

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/gosrc"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/causal"
	"github.com/unflake/unflake/stress/internal/report/explain"
)

// linesAround is how much source is shown on each side of a passage's line.
const linesAround = 4

// Origin is the code that a finding is about.
type Origin struct {
	// Module is the folder that paths start at. Under -trimpath they start at ImportPath.
	Module, ImportPath string
	Sources            *gosrc.Sources
}

// OnDisk returns a place in the module as the file system has it.
func (o Origin) OnDisk(place string) string {
	if inner, trimmed := strings.CutPrefix(place, o.ImportPath+"/"); trimmed && o.ImportPath != "" {
		return o.Module + "/" + inner
	}
	return place
}

func (o Origin) short(line string) string { return strings.TrimPrefix(o.OnDisk(line), o.Module+"/") }

// Describe returns the part of a report's finding that follows from its evidence.
func Describe(found judge.Finding, origin Origin) Finding {
	f := Finding{
		Node: found.Failure.Node, Verdict: found.Verdict, Says: found.Failure.Says, Counts: found.Counts,
		MarginMs: found.Margin.Milliseconds(), TrialsToFirstFailure: found.TrialsToFirstFailure, Round: found.Round,
		After: slices.Concat(found.After, found.HeldAfter), Fault: found.Plan.HasFault(),
		JitterFailed: found.JitterFailed, JitterRuns: found.JitterRuns, TimeoutMs: found.Timeout.Milliseconds(),
	}
	if line := found.Failure.Line(); line != "" && !strings.Contains(line, "/src/runtime/") && !strings.Contains(line, "/src/testing/") {
		f.At, f.FailedAt = filepath.Base(line), origin.short(line)
		f.Assertion = origin.assertion(found.Failure, found.Failing.Mask)
	}
	f.Summary = strings.TrimSpace(f.At + " " + f.Says)
	if found.Verdict == judge.Slow {
		f.Changed = found.WhySlow()
	}
	if !found.Verdict.IsFinding() {
		return f
	}
	x := explain.Finding(found)
	f.Story = x.Story
	f.Changed, f.Try, f.Also, f.Blame, f.BlameWhy = x.Cause, x.Remedy, x.Also, found.Blame, x.Why
	if found.Verdict == judge.Race {
		f.FailsWhen = cmp.Or(explain.FailsWhen(found.Plan), "nothing is delayed")
		f.Summary = "fails when " + f.FailsWhen + ": " + f.Summary
	}
	f.Group = groupOf(found)
	f.Polluter, f.Leaves = found.Polluter, found.Leftover.Kind
	if cleanUp := found.Leftover.CleanUp(); cleanUp != nil {
		f.Remedy = remedyOf(cleanUp, "", origin)
	}
	if found.Remedy != nil {
		f.Proved = true
		f.ReversedFailed, f.ReversedRuns = found.RemedyFailed, found.RemedyRuns
		f.Remedy = remedyOf(found.Remedy, x.Workaround, origin)
	}
	return f
}

func remedyOf(edits model.Remedy, workaround string, origin Origin) *Remedy {
	edits = slices.Clone(edits)
	for i := range edits {
		for _, step := range []*model.Step{&edits[i].At, &edits[i].Through, &edits[i].Since} {
			step.Line = origin.short(step.Line)
		}
	}
	return &Remedy{Edit: edits[0], Line: edits[0].At.Line, Then: edits[1:], Workaround: workaround != "", Reason: workaround}
}

// groupOf is the same for findings with one remedy, or one controller's bug.
func groupOf(found judge.Finding) string {
	var key []string
	switch l := found.MissedChange; {
	case found.Verdict == judge.Polluted:
		key = []string{string(judge.Polluted), found.Polluter}
	case found.Remedy != nil:
		edit := found.Remedy[0]
		key = []string{string(edit.Kind), edit.At.Name}
		// Specs that go on too soon after one set-up share their wait.
		if edit.Since.Name != "" {
			key = []string{edit.Since.Name, edit.Postconditions[0].Resource, edit.Postconditions[0].Path, edit.Postconditions[0].Value}
		}
	case found.Failure.Outside && explain.RaisedAt(found.Failure) != "":
		key = []string{explain.RaisedAt(found.Failure)} // one panic may have many texts
	case found.Blame != judge.BlameController:
		return ""
	case found.Failure.Outside:
		key = []string{found.Failure.ID}
	case l.Read.Type != "" && !found.LiveReadRepairs && !found.MissedWakeUp && l.Late.Type == "":
		key = []string{l.Read.Resource, found.Failure.ID}
	case l.Read.Type != "":
		key = []string{l.Read.Actor, l.Read.Resource, filepath.Base(l.Read.Line)}
	default:
		key = []string{found.Failing.HeldActor(), l.Reconcile.Actor, cmp.Or(found.DrainAt.Name, found.Failure.ID)}
	}
	return fmt.Sprintf("g%x", sha256.Sum256([]byte(strings.Join(key, "\x00"))))[:11]
}

// EvidenceOf returns what a page shows of a finding.
func EvidenceOf(found judge.Finding, origin Origin) Evidence {
	var named []model.Postcondition
	for _, edit := range found.Remedy {
		named = append(named, edit.Postconditions...)
	}
	e := Evidence{Message: found.Failure.Message, Failing: runOf(found.Failing, named), Passing: runOf(found.Passing, named)}
	e.Failing.FailedAt = found.Failure.At
	show := func(text, line string) { e.Cause = append(e.Cause, origin.excerpt(text, line, found.Failing.Mask)) }
	step := found.DrainAt
	if found.Remedy != nil {
		step = found.Remedy[0].At
	}
	for _, edit := range found.Remedy {
		show("the statement that the remedy is about", edit.At.Line)
	}
	if found.Leftover.Kind == causal.LeftObject {
		show("the statement of the other spec that the object is from", found.Leftover.Step.Line)
	}
	if found.DrainAt != (model.Step{}) {
		show("the spec passes if the controllers finish before this statement", step.Line)
	}
	if read := found.MissedChange.Read; read.Type != "" && (found.Blame == judge.BlameController || found.MissedWakeUp) {
		show("the read on which the controller acts", read.Line)
	}
	if step != (model.Step{}) {
		e.Failing.mark(step, named)
		e.Passing.mark(step, named)
	}
	return e
}

func runOf(r judge.Record, named []model.Postcondition) Run {
	run := Run{Trace: slices.Clone(r.Trace), Log: r.Log, Swapped: unmarked}
	for i, e := range run.Trace {
		postconditions := slices.DeleteFunc(slices.Clone(named), func(f model.Postcondition) bool { return !isAbout(e, f, r.Trace) })
		run.Trace[i].Changes = explain.Public(e.Changes, postconditions)
	}
	return run
}

func isAbout(e model.Event, f model.Postcondition, trace model.Trace) bool {
	return e.Type == model.Changed && e.GroupResource() == f.GroupResource() && e.Name == causal.ObjectIn(trace, f).Name
}

// mark finds the step, and the change that makes the first of the facts true.
func (r *Run) mark(step model.Step, postconditions []model.Postcondition) {
	r.Swapped.Early = slices.IndexFunc(r.Trace, func(e model.Event) bool { return e.IsStep() && step.Point().Matches(e.Point) })
	r.Swapped.Late = slices.IndexFunc(r.Trace, func(e model.Event) bool {
		return len(postconditions) > 0 && isAbout(e, postconditions[0], r.Trace) && slices.Contains(e.Changes, postconditions[0].Change)
	})
}

func (o Origin) excerpt(text, line string, mask func(string) string) Excerpt {
	file, number := model.SplitLine(o.OnDisk(line))
	source := string(o.Sources.File(file).Text)
	if mask != nil {
		source = mask(source)
	}
	lines := strings.Split(source, "\n")
	if source == "" || number < 1 || number > len(lines) {
		return Excerpt{Text: text}
	}
	first := max(1, number-linesAround)
	return Excerpt{Text: text, File: o.short(file), Line: number, FirstLine: first, Source: lines[first-1 : min(number+linesAround, len(lines))]}
}
