package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"
)

var (
	//go:embed report.html.tmpl
	pageSource string
	page       = template.Must(template.New("page").Parse(pageSource))
)

// maxDrawn is how many events a page draws in all. Later findings go without timelines.
const maxDrawn = 60_000

type pageFinding struct {
	Finding
	Lines     []Row
	Message   string
	Orders    []pageOrder
	Patch     string
	Timelines []timeline
}

// pageOrder is the passages of a cause in one order.
type pageOrder struct {
	Title    string
	Passages []pagePassage
}

type pagePassage struct {
	Label, Text string
	Source      []sourceLine
}

type sourceLine struct {
	Number int
	Text   string
	Own    bool
}

func writeHTML(w io.Writer, r *Report, _ Policy, dir string) error {
	var findings []pageFinding
	drawn := 0
	for _, g := range grouped(slices.Concat(r.Findings, r.Remarks)) {
		pf := pageFinding{Finding: g.Finding, Lines: g.Rows(dir)}
		if e, err := readEvidence(dir, g.Finding); err == nil {
			pf.Message, pf.Orders = e.Message, orders(g.Finding, e.Cause)
			pf.Patch = e.Patch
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

// orders returns a cause as it fails, and with its first two passages the other way round.
func orders(f Finding, cause []Passage) []pageOrder {
	if len(cause) < 2 {
		return nil
	}
	var failing []pagePassage
	for i, p := range cause {
		shown := pagePassage{Label: string(rune('A' + i)), Text: p.Text}
		for n, text := range p.Source {
			shown.Source = append(shown.Source, sourceLine{p.FirstLine + n, text, p.FirstLine+n == p.Line})
		}
		failing = append(failing, shown)
	}
	passing := slices.Clone(failing)
	passing[0], passing[1] = passing[1], passing[0]
	if !f.Proved {
		return []pageOrder{{"A guess at the order that fails", failing}, {"The other order, not tried", passing}}
	}
	return []pageOrder{
		{fmt.Sprintf("In this order %d of %d runs fail", f.Failed, f.Runs), failing},
		{fmt.Sprintf("In this order %d of %d do", f.ReversedFailed, f.ReversedRuns), passing},
	}
}
