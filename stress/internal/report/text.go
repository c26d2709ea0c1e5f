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
	"github.com/unflake/unflake/stress/internal/judge/causal"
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
	add("Cause", f.Changed, f.Proved)
	add("Proof", fmt.Sprintf("%d of %d runs fail in that order, %d of %d in the other", f.Failed, f.Runs, f.ReversedFailed, f.ReversedRuns), f.Proved)
	add("Fails when", f.FailsWhen, !f.Proved)
	if n := len(f.After); n == 1 {
		add("Runs after", OneLine(f.After[0]), true)
	} else if n > 1 {
		add("Runs after", fmt.Sprintf("the %d specs that its plan lists, of which the last is: %s", n, OneLine(f.After[n-1])), true)
	}
	add("Evidence", f.evidence(), !f.Proved)
	add("Margin", explain.Length(time.Duration(f.MarginMs)*time.Millisecond), f.MarginMs > 0)
	add("Blame", fmt.Sprintf("the %s: %s", f.Blame, f.BlameWhy), f.Blame != "")
	add("Try", f.Try, f.Proved)
	add("A guess", f.Changed, !f.Proved && f.Verdict == judge.Race)
	add("Seen", f.Changed, f.Verdict != judge.Race)
	add("If so, try", f.Try, !f.Proved)
	if f.SameAsCI != nil {
		add("In CI", "the same failure", *f.SameAsCI)
		add("In CI", "the spec failed in another way", !*f.SameAsCI)
	}
	add("Suppressed", f.Suppressed, true)
	add("Id", strings.TrimSuffix(f.ID+", "+string(f.Status), ", "), true)
	plan := ShellWord(filepath.Join(dir, f.Plan))
	add("Fix", "unflake fix "+plan, f.Plan != "" && f.Blame == causal.BlameSpec)
	add("Replay", "unflake replay "+plan, f.Plan != "")
	return rows
}

func (f Finding) evidence() string {
	switch f.Verdict {
	case judge.Unconfirmed:
		if f.Runs == 0 {
			return "it failed, and that was not confirmed"
		}
		return fmt.Sprintf("%d of %d runs fail with its plan, %d of %d without, which confirms nothing", f.Failed, f.Runs, f.ControlFailed, f.ControlRuns)
	case judge.Flaky, judge.Broken:
		low, high := stats.Wilson(f.Failed, f.Runs)
		return fmt.Sprintf("%d of %d runs fail with no hold (a rate of %.0f to %.0f %%)", f.Failed, f.Runs, 100*low, 100*high)
	}
	return fmt.Sprintf("%d of %d runs fail with that plan, %d of %d without", f.Failed, f.Runs, f.ControlFailed, f.ControlRuns)
}

// Group is a finding with the others that have its cause.
type Group struct {
	Finding
	Others []Finding
}

// grouped shows each proved cause once.
func grouped(findings []Finding) (groups []Group) {
	for _, f := range findings {
		i := slices.IndexFunc(groups, func(g Group) bool {
			return f.CauseID != "" && g.CauseID == f.CauseID && g.Package == f.Package && g.Status == f.Status && g.Suppressed == f.Suppressed
		})
		if i < 0 {
			groups = append(groups, Group{Finding: f})
		} else {
			groups[i].Others = append(groups[i].Others, f)
		}
	}
	return groups
}

// Rows is the finding's, after a row for each of the others.
func (g Group) Rows(dir string) (rows []Row) {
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
func (f Finding) Text(dir string) string { return Group{Finding: f}.text(dir) }

func (f Group) text(dir string) string {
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
	detail := fmt.Sprintf("%s, %d of %d sites held", Count(s.Trials, "trial"), s.SitesHeld, s.Sites)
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
	fmt.Fprintf(&b, "\nreport: %s\n%s\n", filepath.Join(dir, htmlName), r.Totals())
	_, _ = io.WriteString(w, b.String()) // the report is on disk
}

// Count puts a number before a noun, in the plural if need be.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
