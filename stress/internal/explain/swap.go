package explain

import (
	"cmp"
	"slices"
	"time"

	"github.com/unflake/unflake/internal/engine"
	"github.com/unflake/unflake/stress/internal/trial"
)

// Pair is two events by their places in a trace, or -1 where one did not happen.
type Pair struct {
	// Late is the event that the hold delayed, and Early the one that overtook it.
	Late  int `json:"late"`
	Early int `json:"early"`
}

// none is the pair of no events.
var none = Pair{-1, -1}

// identity is the same for an event in two runs. Names are not, if they are generated.
type identity struct {
	typ  engine.EventType
	site engine.Site
	line string
	n    int
}

// places returns where in the trace each event that can be compared is.
func places(trace engine.Trace) (ids []identity, where map[identity]int) {
	ids, where = make([]identity, len(trace)), map[identity]int{}
	counts := map[identity]int{}
	for i, e := range trace {
		if e.Type != engine.Passed && e.Type != engine.Read && e.Type != engine.Waiting || e.Repeat {
			continue
		}
		id := identity{typ: e.Type, site: e.Site, line: e.Line}
		id.site.Nth = 0
		counts[id]++
		id.n = counts[id]
		ids[i], where[id] = id, i
	}
	return ids, where
}

// swapped finds the two events that changed places: one that a hold delayed, and one
// of another actor that came after it in the passing trace and before it in the failing one.
func swapped(passing, failing engine.Trace, f trial.Failure, margin time.Duration) (inPassing, inFailing Pair) {
	passIDs, passAt := places(passing)
	failIDs, failAt := places(failing)
	inPassing, inFailing = none, none
	best, lastWrite := 0.0, -1
	var asserted engine.Event
	for i, e := range failing {
		if e.At <= f.At && e.Kind == engine.KindTest && e.Type == engine.Passed {
			if asserted = e; e.IsWrite() {
				lastWrite = i
			}
		}
	}
	for _, hold := range firstHolds(failing, f.At) {
		for _, a := range delayed(passing, passIDs, hold) {
			late, happened := failAt[passIDs[a]]
			if !happened {
				late = -1
			}
			own := slices.ContainsFunc(passing[a:], func(e engine.Event) bool { return e.Actor == hold.Actor && e.IsWrite() && e.SameObject(passing[a]) })
			for b, e := range failing {
				if e.At > f.At || happened && b >= late || e.At > hold.End() {
					break
				}
				// An event that only the failing run has cannot have changed places, and a call
				// that left before the hold may be its very cause.
				before, inBoth := passAt[failIDs[b]]
				if e.Sent() < hold.At && hold.Kind != engine.KindStart || failIDs[b].typ == "" || e.Actor == hold.Actor || !inBoth || before < a {
					continue
				}
				if cause := passing[before]; cause.IsWrite() && cause.SameObject(passing[a]) && cause.Sent() < passing[a].Sent() {
					continue // an event can be seen before its own cause is answered
				}
				score := relevance(passing[a], passing[before], e, hold, margin)
				if e.Kind == engine.KindTest && !e.IsWrite() && b < lastWrite {
					score /= 4 // the test got past this read
				}
				if own {
					score *= 2
				}
				if e.SameObject(asserted) {
					score *= 2
				}
				// Among equals, the last to overtake is the one that mattered.
				if score += float64(b) * 1e-9; score > best {
					best, inPassing, inFailing = score, Pair{a, before}, Pair{late, b}
				}
			}
		}
	}
	return inPassing, inFailing
}

// renamed returns the passing trace with the names that its objects have in the failing one.
func renamed(passing, failing engine.Trace) engine.Trace {
	ids, _ := places(passing)
	_, where := places(failing)
	names := map[string]string{}
	for i, e := range passing {
		if j, ok := where[ids[i]]; ok && e.Verb == "create" && e.IsCall() {
			names[e.Name] = failing[j].Name
		}
	}
	passing = slices.Clone(passing)
	for i, e := range passing {
		passing[i].Name = cmp.Or(names[e.Name], e.Name)
	}
	return passing
}

// firstHolds returns the first few firings of each hold.
func firstHolds(trace engine.Trace, until time.Duration) []engine.Event {
	const few = 8
	var holds []engine.Event
	fired := map[int]int{}
	for _, e := range trace {
		if e.Type == engine.Held && e.At <= until && fired[e.Hold] < few {
			fired[e.Hold]++
			holds = append(holds, e)
		}
	}
	return holds
}

// delayed returns the events of the passing trace that a hold puts off.
func delayed(passing engine.Trace, ids []identity, hold engine.Event) []int {
	const few = 12
	site := hold.Site
	site.When = ""
	first := slices.IndexFunc(passing, func(e engine.Event) bool { return e.Type == engine.Passed && e.Site == site })
	if first < 0 {
		return nil
	}
	var events []int
	if hold.When != engine.After {
		events = append(events, first)
	}
	if hold.Kind != engine.KindStart && hold.Kind != engine.KindReconcile && hold.When != engine.After {
		return events
	}
	for i := first + 1; i < len(passing) && len(events) < few; i++ {
		if e := passing[i]; e.Actor == hold.Actor && e.Start == hold.Start && ids[i].typ == engine.Passed {
			events = append(events, i)
		}
	}
	return events
}

// relevance favours writes, the test's events, a shared object, and an overtaking
// that takes about as long as the margin.
func relevance(late, earlyInPassing, early, hold engine.Event, margin time.Duration) float64 {
	score := 1.0
	switch {
	case early.IsWrite():
		score = 8
	case early.Kind == engine.KindTest, early.Type == engine.Read && hold.Kind == engine.KindWatch && early.BaseResource() == hold.Resource:
		score = 3
	}
	if early.Kind == engine.KindTest {
		score *= 2.5
	}
	if late.BaseResource() == early.BaseResource() && late.Resource != "" {
		if score *= 2; late.Name == earlyInPassing.Name || early.Name == "" {
			score *= 2
		}
	}
	if early.Type == engine.Read && hold.Kind == engine.KindWatch && early.BaseResource() == hold.Resource {
		score *= 2
	}
	switch {
	case late.IsWrite():
		score *= 1.5
	case late.Kind == engine.KindHandler:
		score *= 1.6
	}
	if early.Verb == "update" || early.Verb == "patch" || early.Verb == "delete" {
		score *= 1.2
	}
	if early.Code == 409 && early.Kind == engine.KindTest {
		score *= 4
	}
	if margin > 0 {
		// What overtakes only after the margin is not needed for the failure.
		needed := float64(max(1, early.At-hold.At)) / float64(margin)
		score *= max(0.1, min(0.6+0.4*needed, 1, 3/needed))
	}
	return score
}
