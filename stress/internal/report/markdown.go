package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/unflake/unflake/stress/internal/judge"
)

// maxSummary keeps the summary within what a GitHub issue takes.
const maxSummary = 55_000

// code puts users' text in a code span, where it is neither markup nor a mention.
func code(text string) string {
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + " " + OneLine(text) + " " + fence
}

func writeMarkdown(w io.Writer, r *Report, _ Policy, dir string) error {
	var b strings.Builder
	cut := 0
	item := func(format string, texts ...string) {
		if b.Len() > maxSummary {
			cut++
			return
		}
		for _, text := range texts {
			format = strings.Replace(format, "\x00", code(text[:min(len(text), 1000)]), 1)
		}
		b.WriteString(strings.ToValidUTF8(format, ""))
	}
	b.WriteString("## unflake\n\n")
	for _, row := range r.Answers() {
		item("- **"+word(row.Label)+"** \x00\n", row.Text)
	}
	if len(r.Failures) > 0 {
		b.WriteString("\n")
	}
	fmt.Fprintf(&b, "%s\n\n", r.Totals())
	for _, p := range r.Problems {
		item("- **Problem** \x00\n", p.Package+" "+p.Cause)
	}
	for _, note := range r.Notes {
		item("- **Note** \x00\n", note.String())
	}
	news := slices.Clone(r.Findings)
	slices.SortStableFunc(news, func(a, b Finding) int { return strings.Compare(string(a.Status), string(b.Status)) })
	for _, f := range grouped(news) {
		item("\n### "+strings.TrimSpace(word(f.Status)+" "+word(f.Verdict))+": \x00\n\n\x00\n\n", f.Title(), f.At+" "+f.Says)
		n := f.narrative(dir)
		for i, line := range n.Story {
			item(fmt.Sprint(i+1, ". \x00\n"), strings.TrimSpace(line.Text+" "+line.At))
		}
		item("\n")
		for _, row := range n.Rows {
			item("- **"+row.Label+"** \x00\n", row.Text)
		}
	}
	b.WriteString("\n")
	for _, f := range r.Earlier {
		item("- **"+word(f.Status)+"** \x00\n", f.Title())
	}
	for _, s := range r.Specs {
		if s.Verdict == judge.Slow || s.Verdict == judge.Unconfirmed {
			item("- **"+word(s.Verdict)+"** \x00: \x00\n", s.Name, s.Detail())
		}
	}
	if cut > 0 {
		b.WriteString("\nThere is more in report.html.\n")
	}
	_, err := io.WriteString(w, b.String())
	return err
}

// word keeps a value that was read from a file to letters.
func word[T ~string](value T) string { return notWord.ReplaceAllString(string(value), " ") }
