package report

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/unflake/unflake/stress/internal/search"
	"github.com/unflake/unflake/stress/internal/stats"
)

// Row is a labelled line of a finding, the same in every format.
type Row struct{ Label, Text string }

// Title says whose finding it is.
func (f Finding) Title() string {
	return cmp.Or(f.Spec, fmt.Sprintf("the suite of %s, in %s", f.Package, f.Node))
}

// Rows describes a finding of the report in dir.
func (f Finding) Rows(dir string) []Row {
	evidence := fmt.Sprintf("%d of %d runs fail with that plan, %d of %d without", f.Failed, f.Runs, f.ControlFailed, f.ControlRuns)
	switch f.Verdict {
	case search.Unconfirmed:
		evidence = "it failed, and that was not confirmed before the hunt ended"
	case search.Flaky, search.Broken:
		low, high := stats.Wilson(f.Failed, f.Runs)
		evidence = fmt.Sprintf("%d of %d runs fail with no hold (a rate of %.0f to %.0f %%)", f.Failed, f.Runs, 100*low, 100*high)
	}
	var rows []Row
	add := func(label, text string, wanted bool) {
		if wanted && text != "" {
			rows = append(rows, Row{label, text})
		}
	}
	add("Fails when", f.FailsWhen, true)
	if n := len(f.After); n == 1 {
		add("Only after", OneLine(f.After[0]), true)
	} else if n > 1 {
		add("Only after", fmt.Sprintf("the %d specs that its plan lists, of which the last is: %s", n, OneLine(f.After[n-1])), true)
	}
	add("Evidence", evidence, true)
	add("What changed", f.Changed, true)
	add("Try", f.Try, true)
	if f.SameAsCI != nil {
		add("In CI", "the same failure", *f.SameAsCI)
		add("In CI", "the spec failed in another way", !*f.SameAsCI)
	}
	add("Suppressed", f.Suppressed, true)
	add("Id", strings.TrimSuffix(f.ID+", "+string(f.Status), ", "), true)
	add("Replay", "unflake replay "+ShellWord(filepath.Join(dir, f.Plan)), f.Plan != "")
	return rows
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
func (f Finding) Text(dir string) string {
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
	if s.Verdict == search.Untested {
		return s.Reason
	}
	return strings.TrimSuffix(fmt.Sprintf("%s, %d of %d sites held; %s", Count(s.Trials, "trial"), s.SitesHeld, s.Sites, s.Reason), "; ")
}

// Totals counts the specs by verdict.
func (r *Report) Totals() string {
	counts, trials := map[search.Verdict]int{}, 0
	for _, s := range r.Specs {
		counts[s.Verdict]++
		trials += s.Trials
	}
	var parts []string
	for _, v := range search.Verdicts {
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
	for _, f := range slices.Concat(r.Findings, r.Remarks) {
		fmt.Fprintf(&b, "\n%s", f.Text(dir))
	}
	b.WriteString("\n")
	for _, f := range r.Earlier {
		fmt.Fprintf(&b, "%-11s %s (%s)\n", f.Status, OneLine(f.Title()), f.ID)
	}
	for _, s := range r.Specs {
		if len(r.Specs) <= maxListed || s.Verdict != search.Clean && s.Verdict != search.Untested {
			fmt.Fprintf(&b, "%-11s %s (%s)\n", s.Verdict, OneLine(s.Name), OneLine(s.Detail()))
		}
	}
	fmt.Fprintf(&b, "\n%s\nreport: %s\n", r.Totals(), filepath.Join(dir, "report.html"))
	_, _ = io.WriteString(w, b.String()) // the report is on disk
}

// Count puts a number before a noun, in the plural if need be.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
