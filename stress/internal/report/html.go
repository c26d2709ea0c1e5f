package report

import (
	"cmp"
	"strings"
	"time"

	"github.com/unflake/unflake/stress/internal/judge"

	_ "embed"
	"fmt"
	"html/template"
	"io"
	"net/url"
	"path/filepath"
	"slices"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/report/explain"
)

var (
	//go:embed report.html.tmpl
	pageSource string
	page       = template.Must(template.New("page").Parse(pageSource))
)

// maxEventsListed is how many events a page lists in all. Later findings have only their diagrams.
const maxEventsListed = 60_000

type pageFinding struct {
	Finding
	narrative narrative
	Specs     int
	Link      string
	Message   string
	Excerpts  []pageExcerpt
	Patch     string
	Diagrams  []diagram
}

// Rows is for the template.
func (f pageFinding) Rows() []Row { return f.narrative.Rows }

// ShortTitle keeps the end of a long title, which is what tells a spec from its neighbours.
func (f pageFinding) ShortTitle() string {
	const maxBytes = 80
	words := strings.Fields(f.Title())
	for len(words) > 2 && len(strings.Join(words, " ")) > maxBytes {
		words = append([]string{"…"}, words[2:]...)
	}
	return strings.Join(words, " ")
}

// Owner is the cell that says whose bug it is.
func (f pageFinding) Owner() string {
	if f.Polluter != "" {
		return "another spec"
	}
	return cmp.Or(string(f.Blame), "not known")
}

// Likelihood is the cell that says how likely it is.
func (f pageFinding) Likelihood() string {
	switch {
	case f.Verdict == judge.Polluted:
		return fmt.Sprintf("%d of %d runs with the other spec", f.Failed, f.Runs)
	case f.Verdict == judge.Flaky || f.Verdict == judge.Broken || f.ControlFailed > 0:
		return fmt.Sprintf("%d of %d plain runs", f.ControlFailed, f.ControlRuns)
	case f.JitterFailed == 0 && f.MarginMs > 0:
		return "with a delay of " + explain.Length(time.Duration(f.MarginMs)*time.Millisecond)
	case f.JitterRuns > 0:
		return fmt.Sprintf("%d of %d runs with random delays", f.JitterFailed, f.JitterRuns)
	}
	return "not measured"
}

// PatchState is the cell that says whether there is a patch.
func (f pageFinding) PatchState() string {
	switch {
	case f.Patch != "":
		return "verified"
	case f.IsPatchable() && f.Remedy.Workaround:
		return "a workaround, with fix"
	case f.IsPatchable():
		return "with fix"
	}
	return "none"
}

type pageExcerpt struct {
	Text, Place, Link string
	Source            []sourceLine
}

type sourceLine struct {
	Number int
	Text   string
	Own    bool
}

func writeHTML(w io.Writer, r *Report, _ Policy, dir string) error {
	var findings []pageFinding
	listed := 0
	for _, g := range grouped(slices.Concat(r.Findings, r.Remarks)) {
		f := pageFinding{Finding: g.Finding, Specs: 1 + len(g.Others), Link: r.link(g.FailedAt), narrative: g.narrative(dir)}
		if e, err := readEvidence(dir, g.Finding); err == nil {
			f.Message, f.Patch, f.Excerpts, f.Diagrams = e.Message, e.Patch, r.excerpts(e.Cause), diagrams(e)
		}
		for i, d := range f.Diagrams {
			if listed += len(d.Events); listed > maxEventsListed {
				f.Diagrams[i].Events, f.Diagrams[i].Log = nil, ""
			}
		}
		findings = append(findings, f)
	}
	return page.Execute(w, struct {
		*Report
		Shown []pageFinding
	}{r, findings})
}

// link is the address of a line of the module, or "".
func (r *Report) link(place string) string {
	file, line := model.SplitLine(place)
	if r.Source == "" || line == 0 || !filepath.IsLocal(file) {
		return ""
	}
	return fmt.Sprintf("%s/%s#L%d", r.Source, (&url.URL{Path: file}).EscapedPath(), line)
}

func (r *Report) excerpts(cause []Excerpt) (all []pageExcerpt) {
	for _, p := range cause {
		shown := pageExcerpt{Text: explain.Sentence(p.Text)}
		if p.File != "" {
			shown.Place = fmt.Sprintf("%s:%d", p.File, p.Line)
			shown.Link = r.link(shown.Place)
		}
		for n, text := range p.Source {
			shown.Source = append(shown.Source, sourceLine{p.FirstLine + n, text, p.FirstLine+n == p.Line})
		}
		all = append(all, shown)
	}
	return all
}
