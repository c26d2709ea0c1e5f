package report

import (
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/report/explain"
)

const (
	// longestPause is how long a pause is drawn at most, so that a timeout does not squeeze all else into a corner.
	longestPause = 200 * time.Millisecond
	ticks        = 4
)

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

func laneOf(e model.Event) string {
	name := e.Actor
	if e.Kind == model.KindWatch || name == "" {
		name = "(watches)"
	}
	if e.Manager > 1 {
		name += fmt.Sprintf(" (manager %d)", e.Manager)
	}
	return name
}

// axis has each moment of a run with its distance from the left edge.
type axis struct{ moments, distances []time.Duration }

func axisOf(run Run) (a axis) {
	for _, e := range run.Trace {
		a.moments = append(a.moments, e.At)
		if e.Type == model.Held {
			a.moments = append(a.moments, e.End())
		}
	}
	if run.FailedAt > 0 || len(a.moments) == 0 {
		a.moments = append(a.moments, run.FailedAt)
	}
	slices.Sort(a.moments)
	a.distances = make([]time.Duration, len(a.moments))
	for i := 1; i < len(a.moments); i++ {
		a.distances[i] = a.distances[i-1] + min(a.moments[i]-a.moments[i-1], longestPause)
	}
	return a
}

func (a axis) length() time.Duration { return a.distances[len(a.distances)-1] }

func (a axis) distance(moment time.Duration) time.Duration {
	i, _ := slices.BinarySearch(a.moments, moment)
	return a.distances[i]
}

// timelines draws both runs with the same lanes and on the same scale.
func timelines(e Evidence) (all []timeline) {
	lanes := []string{model.ActorTest}
	for _, ev := range slices.Concat(e.Passing.Trace, e.Failing.Trace) {
		if !slices.Contains(lanes, laneOf(ev)) {
			lanes = append(lanes, laneOf(ev))
		}
	}
	slices.Sort(lanes[1:])
	width := max(axisOf(e.Passing).length(), axisOf(e.Failing).length(), time.Millisecond)
	all = append(all, draw("Failing run", e.Failing, lanes, width))
	if len(e.Passing.Trace) > 0 {
		all = append(all, draw("Passing run", e.Passing, lanes, width))
	}
	return all
}

func draw(title string, run Run, lanes []string, width time.Duration) timeline {
	t, a := timeline{Title: title, Log: run.Log, Lanes: make([]lane, len(lanes))}, axisOf(run)
	for i, name := range lanes {
		t.Lanes[i].Name = name
	}
	place := func(at time.Duration) mark {
		return mark{Left: float64(10000*a.distance(at)/width) / 100, Time: fmt.Sprintf("%.3f s", (at - a.moments[0]).Seconds())}
	}
	for i := range time.Duration(ticks) {
		// A tick names the first moment after its place, unless that is the next tick's.
		n := sort.Search(len(a.distances), func(n int) bool { return a.distances[n] >= width*i/ticks })
		if n < len(a.moments) && a.distances[n] < width*(2*i+1)/(2*ticks) {
			tick := place(a.moments[n])
			tick.Text = explain.Length(a.moments[n] - a.moments[0])
			t.Ticks = append(t.Ticks, tick)
		}
	}
	for i, e := range run.Trace {
		m := place(e.At)
		m.Text, m.Class = explain.Event(e), string(e.Type)
		switch {
		case i == run.Swapped.Early:
			m.Class, m.Label = "swapped", "A"
		case i == run.Swapped.Late:
			m.Class, m.Label = "swapped", "B"
		case e.Type == model.Held:
			m.Width = place(e.End()).Left - m.Left
		case e.Type == model.Violated:
			m.Label = "!"
		case e.Type == model.Passed && e.IsWrite():
			m.Class = "write"
		}
		t.Events = append(t.Events, m)
		if m.Label != "" {
			t.Legend = append(t.Legend, m)
		}
		l := &t.Lanes[slices.Index(lanes, laneOf(e))]
		l.Marks = append(l.Marks, m)
	}
	if run.FailedAt > 0 {
		m := place(run.FailedAt)
		t.Failure = &m
	}
	return t
}
