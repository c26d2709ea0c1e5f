package report

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/stats"
	"github.com/unflake/unflake/stress/internal/report/explain"
)

// Row is a labelled line of a finding, the same in every format.
type Row struct{ Label, Text string }

// Title says whose finding it is.
func (f Finding) Title() string {
	return cmp.Or(f.Spec, fmt.Sprintf("the suite of %s, in %s", f.Package, f.Node))
}

// Rows describes a finding of the report in dir. The last is the command to run next.
func (f Finding) Rows(dir string) (rows []Row) {
	add := func(label, text string, wanted bool) {
		if wanted && text != "" {
			rows = append(rows, Row{label, text})
		}
	}
	add("Cause", f.Changed, true)
	add("Remedy", f.Try, true)
	add("Proof", f.proof(), f.Proved)
	add("Fails when", f.FailsWhen, !f.Proved)
	if n := len(f.After); n == 1 {
		add("Runs after", OneLine(f.After[0]), true)
	} else if n > 1 {
		add("Runs after", fmt.Sprintf("the %d specs that its plan lists, of which the last is: %s", n, OneLine(f.After[n-1])), true)
	}
	add("Evidence", f.evidence(), !f.Proved)
	margin := explain.Length(time.Duration(f.MarginMs) * time.Millisecond)
	add("How likely", fmt.Sprintf("%d of %d runs with random delays fail", f.JitterFailed, f.JitterRuns), f.JitterRuns > 0 && f.Verdict != judge.Slow)
	add("Margin", margin, f.Verdict == judge.Race && f.MarginMs > 0 && !f.NeedsLongStall())
	add("Margin", margin+", so it needs a long stall", f.NeedsLongStall())
	add("Blame", fmt.Sprintf("the %s: %s", f.Blame, f.BlameWhy), f.Blame != "")
	add("Also", f.Also, true)
	if f.Remedy != nil {
		add("Workaround", f.Remedy.Reason, true)
	}
	if f.SameAsCI != nil {
		add("In CI", "the same failure", *f.SameAsCI)
		add("In CI", "the spec failed at another statement, so this is not the failure that CI met", !*f.SameAsCI)
	}
	add("Worse", f.Worse, true)
	add("Suppressed", f.Suppressed, true)
	add("Id", strings.TrimSuffix(f.ID+", "+string(f.Status), ", "), true)
	plan := ShellWord(filepath.Join(dir, f.Plan))
	add("Fix", fixCommand(dir, f), f.IsPatchable())
	add("Replay", "unflake replay "+plan, f.Plan != "")
	return rows
}

func fixCommand(dir string, findings ...Finding) string {
	if slices.ContainsFunc(findings, func(f Finding) bool { return f.Remedy != nil && f.Remedy.Workaround }) {
		return "unflake fix " + ShellWord(dir) + " --workarounds"
	}
	return "unflake fix " + ShellWord(dir)
}

func (f Finding) proof() string {
	switch {
	case f.Remedy == nil:
		return fmt.Sprintf("%d of %d runs fail in that order, %d of %d in the other", f.Failed, f.Runs, f.ReversedFailed, f.ReversedRuns)
	case f.Remedy.Kind == model.RemedyTransient:
		return fmt.Sprintf("%d of %d runs fail if the controllers finish first, %d of %d with no hold", f.Failed, f.Runs, f.ControlFailed, f.ControlRuns)
	}
	return fmt.Sprintf("%d of %d runs fail without it, %d of %d with it", f.Failed, f.Runs, f.ReversedFailed, f.ReversedRuns)
}

func (f Finding) evidence() string {
	switch f.Verdict {
	case judge.Unconfirmed:
		if f.Runs == 0 {
			return "it failed, and that was not confirmed"
		}
		if f.ControlFailed > 0 {
			return fmt.Sprintf("%d of %d runs fail with no hold, and that was not confirmed", f.ControlFailed, f.ControlRuns)
		}
		return fmt.Sprintf("%d of %d runs fail with its plan, %d of %d without, which confirms nothing", f.Failed, f.Runs, f.ControlFailed, f.ControlRuns)
	case judge.Flaky, judge.Broken:
		low, high := stats.Wilson(f.Failed, f.Runs)
		return fmt.Sprintf("%d of %d runs fail with no hold (a rate of %.0f to %.0f %%)", f.Failed, f.Runs, 100*low, 100*high)
	}
	return fmt.Sprintf("%d of %d runs fail with that plan, %d of %d without", f.Failed, f.Runs, f.ControlFailed, f.ControlRuns)
}

// group is a finding with the others that have its remedy or its bug.
type group struct {
	Finding
	Others []Finding
}

// grouped shows each remedy and each bug once.
func grouped(findings []Finding) (groups []group) {
	for _, f := range findings {
		i := slices.IndexFunc(groups, func(g group) bool {
			id := cmp.Or(f.Group, f.CauseID)
			return id != "" && cmp.Or(g.Group, g.CauseID) == id && g.Package == f.Package && g.Status == f.Status && g.Suppressed == f.Suppressed
		})
		if i < 0 {
			groups = append(groups, group{Finding: f})
		} else {
			groups[i].Others = append(groups[i].Others, f)
		}
	}
	return groups
}

// Rows is the finding's, after a row for each of the others.
func (g group) Rows(dir string) (rows []Row) {
	for _, other := range g.Others {
		rows = append(rows, Row{"Also fails", fmt.Sprintf("%s (%s)", other.Title(), other.ID)})
	}
	return append(rows, g.Finding.Rows(dir)...)
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// ShellWord quotes text for a POSIX shell, if it needs that.
func ShellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// OneLine keeps users' text from moving a terminal's cursor or ending a line.
func OneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// Text is a finding of the report in dir, for a terminal.
func (f Finding) Text(dir string) string { return group{Finding: f}.text(dir) }

func (f group) text(dir string) string {
	var b strings.Builder
	verdict := strings.ToUpper(string(f.Verdict))
	fmt.Fprintf(&b, "%s  %s\n%*s  %s\n\n", verdict, OneLine(f.Title()), len(verdict), "", OneLine(strings.TrimSpace(f.At+"  "+f.Says)))
	for _, row := range f.Rows(dir) {
		fmt.Fprintf(&b, "  %-12s %s\n", row.Label, OneLine(row.Text))
	}
	return b.String()
}

// Detail is what stands behind a spec's verdict.
func (s Spec) Detail() string {
	if s.Verdict == judge.Untested {
		return s.Reason
	}
	detail := fmt.Sprintf("%s, %d of %d sites held", Count(s.Trials, "trial"), s.PointsHeld, s.Points)
	if s.StartOrders > 0 {
		detail += ", " + Count(s.StartOrders, "start order")
	}
	if len(s.Rounds) > 0 {
		detail += fmt.Sprintf(", through round %d", slices.Max(s.Rounds))
	}
	return strings.TrimSuffix(detail+"; "+s.Reason, "; ")
}

// NothingChanged is what --changed says when it selects no spec.
const NothingChanged = "nothing to hunt: no spec has changed"

// Unconfirmed returns the failures that have no verdict.
func (r *Report) Unconfirmed() []Finding {
	return slices.DeleteFunc(slices.Clone(r.Remarks), func(f Finding) bool { return f.Verdict != judge.Unconfirmed })
}

// Totals counts the specs by verdict.
func (r *Report) Totals() string {
	if r.NothingChanged && len(r.Problems) == 0 {
		return NothingChanged
	}
	counts, trials := map[judge.Verdict]int{}, 0
	for _, s := range r.Specs {
		counts[s.Verdict]++
		trials += s.Trials
	}
	var parts []string
	for _, v := range judge.Verdicts {
		if counts[v] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[v], v))
		}
	}
	text := fmt.Sprintf("specs: %s; findings: %d; %d trials in %.0f s; seed %d", cmp.Or(strings.Join(parts, ", "), "none"), len(r.Findings), trials, r.Seconds, r.Seed)
	if r.Unfinished {
		text += "; unfinished"
	}
	if unconfirmed := len(r.Unconfirmed()); unconfirmed > 0 {
		text += fmt.Sprintf("; %s could not be confirmed", Count(unconfirmed, "failure"))
	}
	if len(r.Unconfirmed()) > 0 && r.MoreSeconds > 0 {
		text += fmt.Sprintf(", which needs a --budget that is at least %s longer", time.Duration(r.MoreSeconds)*time.Second)
	}
	return text
}

// maxListed is how many specs with nothing to report are listed one by one.
const maxListed = 40

// Print writes the report in dir for a terminal.
func (r *Report) Print(w io.Writer, dir string) {
	var b strings.Builder
	for _, g := range grouped(slices.Concat(r.Findings, r.Remarks)) {
		fmt.Fprintf(&b, "\n%s", g.text(dir))
	}
	b.WriteString("\n")
	for _, f := range r.Earlier {
		fmt.Fprintf(&b, "%-11s %s (%s)\n", f.Status, OneLine(f.Title()), f.ID)
	}
	for _, s := range r.Specs {
		if len(r.Specs) <= maxListed || s.Verdict != judge.Clean && s.Verdict != judge.Untested {
			fmt.Fprintf(&b, "%-11s %s (%s)\n", s.Verdict, OneLine(s.Name), OneLine(s.Detail()))
		}
	}
	for _, note := range r.Notes {
		fmt.Fprintf(&b, "%-11s %s\n", "note", OneLine(note.String()))
	}
	r.printOverview(&b, dir)
	fmt.Fprintf(&b, "\nreport: %s\n%s\n", filepath.Join(dir, htmlName), r.Totals())
	_, _ = io.WriteString(w, b.String()) // the report is on disk
}

// maxOverview keeps the overview within one screen.
const maxOverview = 30

// printOverview writes a line for each group, and the command to run next.
func (r *Report) printOverview(b *strings.Builder, dir string) {
	groups := grouped(r.Findings)
	if len(groups) < 2 {
		return
	}
	b.WriteString("\n")
	for _, g := range groups[:min(len(groups), maxOverview)] {
		fmt.Fprintf(b, "%-11s %-8s %.120s\n", g.Label(), Count(1+len(g.Others), "spec"), OneLine(g.Headline()))
	}
	if len(groups) > maxOverview {
		fmt.Fprintf(b, "and %d more\n", len(groups)-maxOverview)
	}
	if slices.ContainsFunc(r.Findings, Finding.IsPatchable) {
		fmt.Fprintf(b, "\nnext: %s\n", fixCommand(dir, r.Findings...))
	} else {
		fmt.Fprintf(b, "\nnext: unflake replay %s\n", ShellWord(filepath.Join(dir, groups[0].Plan)))
	}
}

// Label says in a word what is to be done about a finding.
func (f Finding) Label() string {
	switch {
	case f.NeedsLongStall():
		return "long stall"
	case f.Blame == judge.BlameController:
		return "controller"
	case f.Remedy != nil && f.Remedy.Workaround:
		return "workaround"
	case f.Remedy != nil:
		return string(f.Remedy.Kind)
	}
	return string(f.Verdict)
}

// Headline says in a line what is to be done about a finding, or else what failed.
func (f Finding) Headline() string {
	if f.Blame == judge.BlameController {
		return strings.TrimSpace(f.At + " " + f.BlameWhy)
	}
	return cmp.Or(f.Try, strings.TrimSpace(f.At+" "+f.Says))
}

// Count puts a number before a noun, in the plural if need be.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
