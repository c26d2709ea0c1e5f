package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge/causal"
	"github.com/unflake/unflake/stress/internal/report/explain"
)

// A sequence diagram shows the events on the objects that a finding is about. The failing and the passing run have the same lanes.

const (
	// maxArrows fit on a screen, and maxControllers beside each other on a phone.
	maxArrows, maxControllers = 18, 3
	// maxObjects is how many of the objects that the test touched last are followed, besides those that were held or marked.
	maxObjects = 2
	// The first two lanes are always there.
	testLane, serverLane = 0, 1
)

// diagram is one run.
type diagram struct {
	Title, Log string
	Lanes      []string
	Arrows     []arrow
	// Skipped counts the earlier arrows that are left out.
	Skipped int
	// Events is every event of the run, in words.
	Events []string
}

// arrow is a row of a diagram. Left and Width are in percent. One with no width is a note on its lane.
type arrow struct {
	Class, Label string
	Left, Width  float64
}

// focus is the objects and the controllers that both diagrams show.
type focus struct {
	objects     []model.Event
	controllers []string
}

func focusOf(e Evidence) (f focus) {
	failing := upTo(e.Failing.Trace, e.Failing.FailedAt)
	for _, ev := range slices.Backward(failing) {
		if ev.Kind == model.KindTest && ev.Name != "" && len(f.objects) < maxObjects && !f.has(ev) {
			f.objects = append(f.objects, ev)
		}
	}
	for _, ev := range slices.Backward(failing) {
		if ev.Type == model.Held && ev.Name != "" && ev.Kind != model.KindReconcile && len(f.objects) <= maxObjects && !f.has(ev) {
			f.objects = append(f.objects, ev)
		}
	}
	for _, run := range []Run{e.Failing, e.Passing} {
		if late := run.Swapped.Late; late >= 0 && late < len(run.Trace) {
			f.objects = append(f.objects, run.Trace[late])
		}
	}
	for _, matters := range []func(model.Event) bool{
		func(ev model.Event) bool { return ev.Type == model.Held },
		func(ev model.Event) bool { return ev.Type == model.Read && isStale(failing, ev) },
		func(ev model.Event) bool { return ev.Wrote() && f.has(ev) },
		f.has,
	} {
		for _, ev := range slices.Concat(failing, e.Passing.Trace) {
			isController := ev.Actor != "" && ev.Actor != model.ActorTest && ev.Actor != model.ActorServer
			if isController && matters(ev) && len(f.controllers) < maxControllers && !slices.Contains(f.controllers, ev.Actor) {
				f.controllers = append(f.controllers, ev.Actor)
			}
		}
	}
	return f
}

func (f focus) has(e model.Event) bool {
	return slices.ContainsFunc(f.objects, func(object model.Event) bool { return explain.IsSameObject(object, e) })
}

func upTo(trace model.Trace, end time.Duration) model.Trace {
	return slices.DeleteFunc(slices.Clone(trace), func(e model.Event) bool { return end > 0 && e.Sent() > end })
}

func diagrams(e Evidence) []diagram {
	e.Failing.Trace, e.Passing.Trace = explain.WithKinds(e.Failing.Trace, e.Passing.Trace), explain.WithKinds(e.Passing.Trace, e.Failing.Trace)
	f := focusOf(e)
	failing := f.draw("A failing run", e.Failing, e.Failing.FailedAt)
	failing.Arrows = append(failing.Arrows, f.between(testLane, testLane, "fails", "the spec fails"))
	if len(e.Passing.Trace) == 0 {
		return []diagram{failing}
	}
	passing := f.draw("A passing run", e.Passing, endOfFailingStep(e))
	passing.Arrows = append(passing.Arrows, f.between(testLane, testLane, "passes", "the spec goes on"))
	return []diagram{failing, passing}
}

// endOfFailingStep returns when the passing run leaves the step at which the other fails, or 0.
func endOfFailingStep(e Evidence) time.Duration {
	failed := causal.StepSummariesOf(e.Failing.Trace, e.Failing.FailedAt).Final()
	steps := causal.StepSummariesOf(e.Passing.Trace, math.MaxInt64)
	if i := steps.Last(func(s causal.StepSummary) bool { return s.Point() == failed.Point() }); i >= 0 && i+1 < len(steps) {
		return steps[i+1].At
	}
	return 0
}

// lineBreaks lets a long name wrap after its separators, by a space with no width.
var lineBreaks = strings.NewReplacer("_", "_\u200b", ".", ".\u200b")

func (f focus) draw(title string, run Run, end time.Duration) diagram {
	d := diagram{Title: title, Log: run.Log, Lanes: []string{"test", "API server"}}
	for _, name := range f.controllers {
		d.Lanes = append(d.Lanes, lineBreaks.Replace(name))
	}
	for _, e := range run.Trace {
		d.Events = append(d.Events, fmt.Sprintf("%7.3f s  %s", (e.At-run.Trace[0].At).Seconds(), explain.Event(e)))
	}
	// A write's watch event can overtake its response, so a call is drawn when it is sent.
	for _, e := range slices.SortedStableFunc(slices.Values(upTo(run.Trace, end)), func(a, b model.Event) int { return cmp.Compare(a.Sent(), b.Sent()) }) {
		if a, drawn := f.arrowOf(run.Trace, e); drawn && (len(d.Arrows) == 0 || d.Arrows[len(d.Arrows)-1] != a) {
			d.Arrows = append(d.Arrows, a)
		}
	}
	// The delay is the point of the diagram, so the last one stays even if it is early.
	d.Skipped = max(0, len(d.Arrows)-maxArrows)
	isDelay := func(a arrow) bool { return a.Class == "delay" }
	early := slices.DeleteFunc(slices.Clone(d.Arrows[:d.Skipped]), func(a arrow) bool { return !isDelay(a) })
	if d.Arrows = d.Arrows[d.Skipped:]; len(early) > 0 && !slices.ContainsFunc(d.Arrows, isDelay) {
		d.Arrows = slices.Insert(d.Arrows, 0, early[len(early)-1])
	}
	return d
}

// minDelay is the shortest that is drawn. A starved actor has many holds that end at once.
const minDelay = 10 * time.Millisecond

func (f focus) arrowOf(trace model.Trace, e model.Event) (a arrow, drawn bool) {
	lane := slices.Index(slices.Concat([]string{model.ActorTest, model.ActorServer}, f.controllers), e.Actor)
	if e.Kind == model.KindWatch {
		lane = serverLane
	}
	from, to, class := lane, serverLane, "read"
	isListed := e.Verb == "list" && slices.ContainsFunc(f.objects, func(o model.Event) bool { return o.GroupResource() == e.GroupResource() })
	switch {
	case lane < 0:
		return a, false
	case e.Type == model.Held && e.Took >= minDelay:
		to, class = lane, "delay"
	case e.Type == model.Read && isStale(trace, e):
		to, class = lane, "stale"
	case e.Type != model.Passed || !f.has(e) && (!isListed || lane != testLane):
		return a, false
	case e.Kind == model.KindHandler && e.Verb != "update":
		from, to, class = serverLane, lane, "event"
	case e.Wrote():
		class = "write"
	case e.Kind == model.KindTest && e.IsWrite():
		class = "refused"
	case e.Kind != model.KindTest:
		return a, false
	}
	return f.between(from, to, class, explain.Arrow(trace, e)), true
}

// isStale reports whether a cached read is made while a watch event of what it reads is delayed.
func isStale(trace model.Trace, read model.Event) bool {
	return slices.ContainsFunc(trace, func(e model.Event) bool {
		isRead := e.SameObject(read) || read.Verb == "list" && e.GroupResource() == read.GroupResource()
		return e.Type == model.Held && e.Kind == model.KindWatch && isRead && e.At <= read.At && read.At < e.End()
	})
}

func (f focus) between(from, to int, class, label string) arrow {
	lane := 100 / float64(2+len(f.controllers))
	if to < from {
		class += " leftward"
	}
	round := func(percent float64) float64 { return math.Round(10*percent) / 10 }
	return arrow{class, label, round(lane * (float64(min(from, to)) + 0.5)), round(lane * math.Abs(float64(to-from)))}
}
