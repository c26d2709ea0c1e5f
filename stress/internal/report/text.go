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

	"github.com/unflake/unflake/stress/internal/judge"
)

// group is a finding with the others that have its remedy or its bug.
type group struct {
	Finding
	Others []Finding
}

// grouped shows each remedy and each bug once.
func grouped(findings []Finding) (groups []group) {
	for _, f := range findings {
		i := slices.IndexFunc(groups, func(g group) bool {
			return f.Group != "" && g.Group == f.Group && g.Package == f.Package && g.Status == f.Status && g.Suppressed == f.Suppressed
		})
		if i < 0 {
			groups = append(groups, group{Finding: f})
		} else {
			groups[i].Others = append(groups[i].Others, f)
		}
	}
	return groups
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

// maxStoryWidth is the longest sentence that the source lines are aligned behind.
const maxStoryWidth = 90

func (g group) text(dir string) string {
	var b strings.Builder
	verdict, n := strings.ToUpper(string(g.Verdict)), g.narrative(dir)
	fmt.Fprintf(&b, "%s  %s\n%*s  %s\n\n", verdict, OneLine(g.Title()), len(verdict), "", OneLine(strings.TrimSpace(g.At+"  "+g.Says)))
	width := 0
	for _, line := range n.Story {
		width = min(max(width, len(line.Text)), maxStoryWidth)
	}
	for i, line := range n.Story {
		if i == 0 {
			b.WriteString("  What happens\n")
		}
		b.WriteString(strings.TrimRight(fmt.Sprintf("    %d. %-*s  %s", i+1, width, OneLine(line.Text), OneLine(line.At)), " ") + "\n")
		if i == len(n.Story)-1 {
			b.WriteString("\n")
		}
	}
	for _, row := range n.Rows {
		fmt.Fprintf(&b, "  %-11s %s\n", row.Label, OneLine(row.Text))
	}
	return b.String()
}

// Detail says in a sentence what was tried on a spec, and what was not.
func (s Spec) Detail() string {
	if s.Verdict == judge.Untested {
		return s.Reason
	}
	detail := Count(s.Trials, "trial")
	if s.Polluter != "" {
		detail += "; it fails after or beside: " + s.Polluter
	}
	if s.Verdict == judge.Clean {
		detail = "no failure in " + detail
	}
	if s.Verdict == judge.Clean && len(s.Rounds) > 0 {
		detail += fmt.Sprintf(", which delayed each controller and cache, and had %s and %d with random delays", Count(s.StartOrders, "start order"), s.JitterRuns)
		if slices.Max(s.Rounds) < 2 {
			detail += "; conflicts and single reorderings (round 2) were not all tried"
		}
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
	for _, row := range r.Answers() {
		fmt.Fprintf(&b, "\n%-11s %s\n", OneLine(row.Label), OneLine(row.Text))
	}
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
		return cmp.Or(f.Try, f.BlameWhy)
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
