package report

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"time"

	"github.com/unflake/unflake/internal/engine"
	"github.com/unflake/unflake/stress/internal/explain"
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
	Timelines []timeline
}

// timeline is a run with a lane for each actor. Places are in percent of the width.
type timeline struct {
	Title, Log string
	Lanes      []lane
	Ticks      []mark
	Legend     []mark
	Events     []mark
	Failure    *mark
}

type lane struct {
	Name  string
	Marks []mark
}

type mark struct {
	Class, Text, Time, Label string
	Left, Width              float64
}

func writeHTML(w io.Writer, r *Report, _ Policy, dir string) error {
	var findings []pageFinding
	drawn := 0
	for _, f := range slices.Concat(r.Findings, r.Remarks) {
		pf := pageFinding{Finding: f, Lines: f.Rows(dir)}
		if drawn < maxDrawn {
			if e, err := readEvidence(dir, f); err == nil {
				pf.Message, pf.Timelines = e.Message, timelines(e)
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

func laneOf(e engine.Event) string {
	name := cmp.Or(e.Actor, "cache")
	if e.Manager > 1 {
		name += fmt.Sprintf(" (manager %d)", e.Manager)
	}
	return name
}

// timelines draws both runs with the same lanes and on the same scale.
func timelines(e Evidence) []timeline {
	lanes := []string{engine.ActorTest}
	for _, ev := range slices.Concat(e.Passing.Trace, e.Failing.Trace) {
		if !slices.Contains(lanes, laneOf(ev)) {
			lanes = append(lanes, laneOf(ev))
		}
	}
	slices.Sort(lanes[1:])
	span := max(busySpan(e.Passing), busySpan(e.Failing), time.Millisecond)
	var all []timeline
	if len(e.Passing.Trace) > 0 {
		all = append(all, draw("Passing run", e.Passing, lanes, span))
	}
	return append(all, draw("Failing run", e.Failing, lanes, span))
}

// busySpan leaves out the wait in which a failing run only times out, and its teardown.
func busySpan(run Run) (span time.Duration) {
	for _, e := range run.Trace {
		if run.FailedAt == 0 || e.At < run.FailedAt && e.Type != engine.TimedOut && !e.Repeat {
			span = max(span, e.At-run.Trace[0].At)
		}
	}
	return span * 21 / 20
}

func draw(title string, run Run, lanes []string, span time.Duration) timeline {
	t := timeline{Title: title, Log: run.Log, Lanes: make([]lane, len(lanes))}
	for i, name := range lanes {
		t.Lanes[i].Name = name
	}
	if len(run.Trace) == 0 {
		return t
	}
	origin := run.Trace[0].At
	percent := func(d time.Duration) float64 { return float64(10000*d/span) / 100 }
	place := func(at time.Duration) mark {
		return mark{Left: min(percent(at-origin), 100), Time: fmt.Sprintf("%.3f s", (at - origin).Seconds())}
	}
	for i := range 5 {
		t.Ticks = append(t.Ticks, mark{Left: float64(20 * i), Text: explain.Length(span * time.Duration(i) / 5)})
	}
	for i, e := range run.Trace {
		m := place(e.At)
		m.Text, m.Class = explain.Event(e), string(e.Type)
		switch {
		case i == run.Swapped.Late:
			m.Class, m.Label = "swapped", "A"
		case i == run.Swapped.Early:
			m.Class, m.Label = "swapped", "B"
		case e.Type == engine.Held:
			m.Width = min(percent(e.Took), 100-m.Left)
		case e.Type == engine.Violated:
			m.Label = "!"
		case e.Type == engine.Passed && e.IsWrite():
			m.Class = "write"
		}
		if t.Events = append(t.Events, m); m.Label != "" {
			t.Legend = append(t.Legend, m)
		}
		if e.At-origin <= span || m.Label != "" {
			l := &t.Lanes[slices.Index(lanes, laneOf(e))]
			l.Marks = append(l.Marks, m)
		}
	}
	if run.FailedAt > 0 {
		m := place(run.FailedAt)
		t.Failure = &m
	}
	return t
}
