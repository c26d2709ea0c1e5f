package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/model"
)

// GitHub Actions reads these signs as parts of its command.
var (
	inMessage  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	inProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// maxAnnotations is how many errors, and how many warnings, GitHub Actions keeps for a step.
const maxAnnotations = 10

// Annotate writes the commands with which GitHub Actions shows each group of findings on its spec's line.
func (r *Report) Annotate(w io.Writer, p Policy, dir string) {
	annotate(w, "error", slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return !p.Fails(f) }), dir)
	annotate(w, "warning", slices.DeleteFunc(slices.Clone(r.Findings), p.Fails), dir)
}

func annotate(w io.Writer, level string, findings []Finding, dir string) {
	command := func(place, title, text string) {
		// The report is on disk.
		_, _ = fmt.Fprintf(w, "::%s %stitle=%s::%s\n", level, place, inProperty.Replace("unflake: "+title), inMessage.Replace(text))
	}
	groups := grouped(findings)
	shown := len(groups)
	if shown > maxAnnotations {
		shown = maxAnnotations - 1
	}
	for _, g := range groups[:shown] {
		place := ""
		if file, line := model.SplitLine(g.SpecAt); line > 0 {
			place = fmt.Sprintf("file=%s,line=%d,", inProperty.Replace(file), line)
		}
		command(place, string(g.Verdict), g.text(dir))
	}
	var rest []string
	for _, g := range groups[shown:] {
		rest = append(rest, fmt.Sprintf("%s %s: %s", g.SpecAt, g.Verdict, OneLine(g.Title())))
	}
	if len(rest) > 0 {
		command("", Count(len(rest), "more finding"), strings.Join(rest, "\n"))
	}
}
