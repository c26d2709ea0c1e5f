package search

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/gosrc"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/causal"
	"github.com/unflake/unflake/stress/internal/runner/failure"
)

// The simulator runs small programs of actors on a virtual clock, under a plan. The programs know
// nothing of the search: whether one fails follows from the order of its steps.

const (
	ms           = time.Millisecond
	pollInterval = 50 * ms
)

// step is one statement of an actor. All are about one object, which has named fields.
type step struct {
	verb, field string
	// length is that of a sleep, or the timeout of a loop that the engine cannot see.
	length time.Duration
	// unless names the field that makes a write set nothing.
	unless string
	// rate is how often a toss fails, or an expectation is left out.
	rate float64
}

func create() step                            { return step{verb: "create"} }
func set(field string) step                   { return step{verb: "patch", field: field} }
func read() step                              { return step{verb: "get"} }
func update() step                            { return step{verb: "update"} }
func expect(field string) step                { return step{verb: "get", field: field} }
func eventually(field string) step            { return step{verb: "poll", field: field} }
func loop(field string, d time.Duration) step { return step{verb: "poll", field: field, length: d} }
func sleep(d time.Duration) step              { return step{verb: "sleep", length: d} }
func peek(field string) step                  { return step{verb: "peek", field: field} }
func toss(rate float64) step                  { return step{verb: "toss", rate: rate} }

// program is a test, and controllers that run once it has created the object.
type program struct {
	test        []step
	controllers [][]step
}

type simulatedActor struct {
	name  string
	steps []step
	wakes time.Duration
	// passage is where it stands, held by the plan's holds from nextHold on.
	passage   model.Site
	nextHold  int
	held      *model.Event
	passages  map[model.Site]int
	version   int
	polling   bool
	pollBegan time.Duration
	lastPoll  time.Duration
}

type simulation struct {
	model.Trial
	rand    *rand.Rand
	now     time.Duration
	changed time.Duration
	fields  map[string]bool
	version int
	actors  []*simulatedActor
	reached map[model.Site]bool
	trace   model.Trace
	failed  *failure.Raw
}

func (p program) run(t model.Trial, r *rand.Rand) model.Outcome {
	s := &simulation{Trial: t, rand: r, fields: map[string]bool{}, reached: map[model.Site]bool{}}
	for i, steps := range append([][]step{p.test}, p.controllers...) {
		s.actors = append(s.actors, &simulatedActor{name: "controller" + strconv.Itoa(i), steps: steps, passages: map[model.Site]int{}})
	}
	test := s.actors[0]
	test.name = model.ActorTest
	for ; len(test.steps) > 0 && s.failed == nil; s.now += ms {
		for _, a := range s.actors {
			if len(a.steps) > 0 && a.wakes <= s.now && (a == test || s.version > 0) && s.failed == nil {
				s.move(a)
			}
		}
	}
	for _, a := range s.actors {
		s.release(a, "")
	}
	slices.SortStableFunc(s.trace, func(a, b model.Event) int { return int(a.At - b.At) })
	o := model.Outcome{Trace: model.Link(s.trace), Took: s.now + 100*ms, NewPlane: t.UnusedPlane}
	o.Failure = failure.Of(o.Trace, s.failed, gosrc.NewSources(nil))
	return o
}

func (s *simulation) move(a *simulatedActor) {
	next := a.steps[0]
	switch next.verb {
	case "sleep":
		a.wakes = s.now + next.length
	case "peek":
		s.check(s.fields[next.field], "its memory lacks "+next.field)
	case "toss":
		s.check(s.rand.Float64() >= next.rate, "tails")
	default:
		if !a.polling && s.holds(a, next) || !s.call(a, next) {
			return
		}
		a.wakes = s.now + time.Duration(1+s.rand.IntN(4))*ms
	}
	a.steps = a.steps[1:]
	a.passage, a.nextHold = model.Site{}, 0
}

func (s *simulation) check(ok bool, message string) {
	if !ok {
		s.failed = &failure.Raw{Message: message, At: s.now}
	}
}

// call reports whether the actor is done with the step.
func (s *simulation) call(a *simulatedActor, next step) bool {
	e := model.Event{Type: model.Passed, At: s.now, Site: a.passage, Code: http.StatusOK, Repeat: a.polling}
	if e.Kind == model.KindRequest {
		e.Reconcile = slices.Index(s.actors, a)
	}
	switch {
	case next.verb == "update" && a.version != s.version:
		e.Code, e.Futile = http.StatusConflict, true
		s.check(false, "conflict")
	case e.IsWrite():
		s.version++
		s.fields[next.field] = s.fields[next.field] || next.unless == "" || !s.fields[next.unless]
		s.changed = s.now
	case next.verb == "get" && next.field != "":
		s.check(s.fields[next.field] || next.rate > 0 && s.rand.Float64() < next.rate, "lacks "+next.field)
	}
	a.version = s.version
	e.Object = model.Object{Name: "it", Version: strconv.Itoa(s.version)}
	s.reached[causal.Name(e)] = true
	if !a.polling || s.fields[next.field] || a.lastPoll == a.pollBegan {
		s.trace = append(s.trace, e)
	}
	return next.verb != "poll" || s.polled(a, next)
}

func (s *simulation) polled(a *simulatedActor, next step) (done bool) {
	if !a.polling && s.fields[next.field] {
		return true
	}
	if !a.polling {
		a.polling, a.pollBegan = true, s.now
		s.trace = append(s.trace, model.Event{Type: model.Waiting, At: s.now, Site: model.Site{Actor: a.name}, Text: next.field})
	}
	a.lastPoll, a.wakes = s.now, s.now+pollInterval
	gaveUp := next.length > 0 && s.now-a.pollBegan >= next.length
	if !gaveUp && !s.fields[next.field] {
		return false
	}
	ended := model.Satisfied
	if next.length > 0 {
		ended = model.Left
	}
	a.polling = false
	s.trace = append(s.trace, model.Event{Type: model.Waited, At: s.now, Took: s.now - a.pollBegan, Site: model.Site{Actor: a.name}, Text: next.field, Ended: ended})
	s.check(s.fields[next.field], "never got "+next.field)
	return true
}

// holds reports whether the plan keeps the actor before its step.
func (s *simulation) holds(a *simulatedActor, next step) bool {
	if a.passage.Kind == "" {
		site := model.Site{Kind: model.KindRequest, Actor: a.name, Resource: "things", Verb: next.verb}
		if a.name == model.ActorTest {
			site.Kind = model.KindTest
		}
		if next.verb == "poll" {
			site.Verb = "get"
		}
		a.passages[site]++
		site.Nth = a.passages[site]
		a.passage = site
		s.reached[site.At(model.Before)] = true
	}
	for ; a.nextHold < len(s.Plan); a.nextHold++ {
		h := s.Plan[a.nextHold]
		if !h.Matches(a.passage.At(model.Before)) {
			continue
		}
		if a.held == nil {
			a.held = &model.Event{Type: model.Held, At: s.now, Site: a.passage.At(model.Before), Hold: a.nextHold, Object: model.Object{Name: "it"}}
		}
		ended := s.due(a, h)
		if ended == "" {
			return true
		}
		s.release(a, ended)
	}
	return false
}

func (s *simulation) release(a *simulatedActor, ended model.Ending) {
	if a.held != nil {
		a.held.Took, a.held.Ended = s.now-a.held.At, ended
		s.trace = append(s.trace, *a.held)
		a.held = nil
	}
}

func (s *simulation) due(a *simulatedActor, h model.Hold) model.Ending {
	test := s.actors[0]
	quiet := !slices.ContainsFunc(s.actors[1:], func(o *simulatedActor) bool { return o != a && s.version > 0 && len(o.steps) > 0 && o.held == nil })
	waited := s.now - test.pollBegan
	switch {
	case test.polling && test.steps[0].field == s.Linger.Wait && waited < s.Linger.For:
		return ""
	case h.Timed() && s.now-a.held.At >= time.Duration(h.For), s.reached[h.Until.Passage]:
		return model.Reached
	case s.now-a.held.At >= time.Duration(h.For):
		return model.HitLimit
	case h.Timed() || !quiet:
		return ""
	case h.Until.State == model.StateQuiet:
		return model.Reached
	case a == test && s.now-a.held.At > time.Duration(h.Patience):
		return model.GaveWay
	case test.polling && test.lastPoll > s.changed && waited > time.Duration(h.Patience):
		return model.GaveWay
	}
	return ""
}

// hunt searches a program. Up to three trials are under way at once, and end in any order.
func (p program) hunt(seed uint64, cfg Config) judge.Spec {
	var all judge.Spec
	r, s := rand.New(rand.NewPCG(seed, 0)), New(cfg)
	for proposals := s.Next(all); len(proposals) > 0; proposals = s.Next(all) {
		if len(all) > 1000 {
			panic("the search does not end")
		}
		var started []judge.Question
		for _, proposal := range proposals {
			others := slices.DeleteFunc(slices.Clone(started), func(q judge.Question) bool { return q.Key() != proposal.Key() })
			started = append(started, slices.Repeat([]judge.Question{proposal.Question}, max(0, proposal.Runs-len(others)))...)
		}
		started = started[:min(len(started), 1+r.IntN(3))]
		for _, i := range r.Perm(len(started)) {
			all = all.Add(started[i], p.run(started[i].Trial, r))
		}
	}
	return all
}
