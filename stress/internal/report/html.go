package report

import (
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

const (
	// maxDrawn is how many events a page draws in all. Later findings go without timelines.
	maxDrawn = 60_000
	// maxPostconditions is how many facts before the step, and after it, a run shows.
	maxPostconditions = 8
)

type pageFinding struct {
	Finding
	Specs     int
	Link      string
	Lines     []Row
	Message   string
	Excerpts  []pageExcerpt
	Stories   []story
	Patch     string
	Timelines []timeline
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

// story is the facts of one run in the order in which they came, with the step among them.
type story struct {
	Title string
	Lines []storyLine
}

type storyLine struct{ Class, Text string }

func writeHTML(w io.Writer, r *Report, _ Policy, dir string) error {
	var findings []pageFinding
	drawn := 0
	for _, g := range grouped(slices.Concat(r.Findings, r.Remarks)) {
		pf := pageFinding{Finding: g.Finding, Specs: 1 + len(g.Others), Link: r.link(g.FailedAt), Lines: g.Rows(dir)}
		if e, err := readEvidence(dir, g.Finding); err == nil {
			pf.Message, pf.Patch, pf.Excerpts, pf.Stories = e.Message, e.Patch, r.excerpts(e.Cause), stories(e)
			if drawn < maxDrawn {
				pf.Timelines = timelines(e)
				drawn += len(e.Failing.Trace) + len(e.Passing.Trace)
			}
		}
		findings = append(findings, pf)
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
		shown := pageExcerpt{Text: p.Text}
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

func stories(e Evidence) []story {
	if e.Failing.Swapped.Early < 0 || e.Passing.Swapped.Early < 0 {
		return nil
	}
	return []story{storyOf("A failing run", e.Failing), storyOf("A passing run", e.Passing)}
}

func storyOf(title string, run Run) story {
	if run.Swapped.Early >= len(run.Trace) {
		return story{Title: title}
	}
	step := run.Trace[run.Swapped.Early]
	// The step's statement runs once the test is no longer held before it.
	ran := step.At
	for _, e := range run.Trace {
		if e.Type == model.Held && e.Point == step.Point {
			ran = max(ran, e.End())
		}
	}
	var before, after []storyLine
	for i, e := range run.Trace {
		line := storyLine{Text: explain.Event(e)}
		if i == run.Swapped.Late {
			line.Class = "fact"
		}
		switch {
		case e.Type != model.Changed && line.Class == "", run.FailedAt > 0 && e.At > run.FailedAt:
		case e.At <= ran:
			before = append(before, line)
		default:
			after = append(after, line)
		}
	}
	lines := slices.Concat(before[max(0, len(before)-maxPostconditions):], []storyLine{{"step", explain.Event(step)}}, after[:min(len(after), maxPostconditions)])
	if run.FailedAt > 0 {
		lines = append(lines, storyLine{"fails", "the spec failed"})
	}
	return story{title, lines}
}
