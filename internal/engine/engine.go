package engine

import (
	"context"
	"sync"
	"time"
)

// Name is the expvar under which an injected engine is published. The methods
// that harness calls through it are fixed for as long as this name is.
const Name = "unflake.engine.v1"

// maxEvents bounds a trace. Only passages and reads are dropped beyond it.
const maxEvents = 20000

// Engine holds sites and records events, for one trial at a time.
type Engine struct {
	emit func(Message)
	link *link // nil unless a runner started this process

	mu       sync.Mutex
	trial    *trial
	managers []*managed // by number; nil where none is alive
	servers  map[string]*server
	starting int // control planes that are coming up
	activity activity
}

// trial is the engine's state between Begin and End.
type trial struct {
	plan  Plan
	began time.Time
	over  chan struct{}
	// armed is false until the spec begins. Passages count from there, so that
	// they are the same in a fresh process and a warm one.
	armed bool
	// spare is set while the specs before ours run, with nothing held.
	spare       bool
	events      int
	passages    map[Site]int
	calls       map[testCall]*testPassage
	starts      map[int]int
	fired       []bool
	lastRelease time.Time
	// held is for how long anything has been held.
	held  time.Duration
	waits []*specWait
	// pollingSince is when the test began to repeat itself.
	pollingSince time.Time
}

// New returns an engine that holds nothing and keeps no trace.
func New() *Engine {
	e := &Engine{emit: func(Message) {}, servers: map[string]*server{}, activity: newActivity()}
	e.Begin(nil)
	return e
}

// String makes the engine an expvar.Var.
func (e *Engine) String() string { return `"unflake"` }

// Begin ends the current trial and starts one under plan. It returns a function
// that lists the holds that have not fired.
func (e *Engine) Begin(plan Plan) (unfired func() Plan) {
	t := e.begin(plan, time.Now())
	e.arm()
	return func() Plan {
		e.mu.Lock()
		defer e.mu.Unlock()
		var left Plan
		for i, h := range plan {
			if !t.fired[i] {
				left = append(left, h)
			}
		}
		return left
	}
}

func (e *Engine) begin(plan Plan, at time.Time) *trial {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.trial != nil {
		close(e.trial.over)
	}
	e.trial = &trial{
		plan: plan, began: at, over: make(chan struct{}), fired: make([]bool, len(plan)),
		passages: map[Site]int{}, calls: map[testCall]*testPassage{}, starts: map[int]int{},
	}
	e.renumberManagers()
	return e.trial
}

func (e *Engine) arm() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.trial.armed, e.trial.spare = true, false
}

// pass counts a passage through site and returns it with its number.
func (e *Engine) pass(site Site) Site {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.trial.number(site)
}

func (t *trial) number(site Site) Site {
	if t.armed {
		t.passages[site]++
		site.Nth = t.passages[site]
	}
	return site
}

func (e *Engine) record(ev Event) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.recordLocked(ev, time.Now())
}

func (e *Engine) recordLocked(ev Event, at time.Time) {
	t := e.trial
	if !t.armed && ev.Kind != KindStart && ev.Type != Leaked || t.spare {
		return
	}
	t.events++
	plentiful := ev.Type == Passed || ev.Type == Read || ev.Type == Requeued
	switch {
	case t.events == maxEvents:
		e.emit(Message{Event: &Event{Type: Truncated, At: at.Sub(t.began)}})
	case t.events > 2*maxEvents, t.events > maxEvents && plentiful:
		return
	}
	ev.At = at.Sub(t.began)
	e.emit(Message{Event: &ev})
}

// Step records a step of the spec.
func (e *Engine) Step(text string) {
	e.record(Event{Type: Stepped, Site: Site{Actor: ActorTest}, Text: text, Line: inspectStack().line})
}

// Violation records that the invariant declared at line does not hold.
func (e *Engine) Violation(invariant, line, kind, namespace, name, version string) {
	e.record(Event{Type: Violated, Site: Site{Actor: ActorTest}, Text: invariant, Line: line,
		Object: Object{ObjectKind: kind, Namespace: namespace, Name: name, Version: version}})
}

type unseenKey struct{}

// Unseen marks ctx so that calls made with it are neither held nor recorded.
func (e *Engine) Unseen(ctx context.Context) context.Context {
	return context.WithValue(ctx, unseenKey{}, true)
}
