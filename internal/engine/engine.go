package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/unflake/unflake/internal/engine/stacks"
	"github.com/unflake/unflake/internal/model"
)

// Name is the expvar under which an injected engine is published.
const Name = "unflake.engine.v1"

// maxEvents bounds a trace. Beyond it, only the events that a verdict depends on are kept.
const maxEvents = 20000

// Engine injects holds and records events, for one trial at a time.
type Engine struct {
	emit func(model.Message)
	link *link // nil unless a runner started this process
	// recorder is nil unless unflake test started this process.
	recorder *recorder
	// origin is the zero of the traces' clock.
	origin time.Time
	// unmanaged is a placeholder manager for the informers that have none.
	unmanaged *managed

	mu       sync.Mutex
	trial    *trial
	managers []*managed // by number; nil where none is alive
	servers  map[string]*server
	// clusters lists the API servers' addresses, indexed by their number in traces.
	clusters []string
	starting int // control planes that are starting
	activity activity
	test     testState
	parked   []*parked
	pacing   bool
	// handmade names the controllers that use client-go's informers directly.
	handmade   []string
	deliveries map[versionKey]delivery
	store      objectStore
}

// trial is the engine's state for one spec under one plan.
type trial struct {
	model.Part
	// over is closed when the trial ends, and bodyOver when its spec's body does.
	over, bodyOver chan struct{}
	// armed is false until the spec begins. Hits are counted from then on.
	armed    bool
	events   int
	hits     map[model.Point]int
	ordinals map[objectKey]int
	// leftovers names the objects that earlier specs left. They get no ordinal, since how many a trial sees, and when, varies.
	leftovers map[objectKey]bool
	calls     map[testCall]*testHit
	turns     map[uint64]int
	starts    map[int]int
	// These are indexed by hold. A hold has begun once its From is hit, and is spent once it has run into its limit.
	begun, fired, reached, spent []bool
	// step is closed when the test reaches its next step. retrying says how this step's writes are retried, if at all.
	step     chan struct{}
	retrying model.State
	// inLastStep is set while the test is in Options.LastStep.
	inLastStep bool
	// specBegan is set once the last of the part's specs has begun.
	specBegan bool
	// bodyEnded keeps bodyOver from being closed twice.
	bodyEnded bool
	// lastHeld is the latest moment at which anything is known to be held.
	lastHeld time.Time
	// timed is the total time for which timed holds have been active.
	timed time.Duration
}

// objectKey names an object or, with no name, all of a resource.
type objectKey struct {
	cluster                   int
	resource, namespace, name string
}

func keyOf(resource string, o model.Object) objectKey {
	return objectKey{o.Cluster, resource, o.Namespace, o.Name}
}

// versionKey names a version of an object or, with none, its last write.
type versionKey struct {
	objectKey
	version string
}

func versionOfObject(resource string, o model.Object) versionKey {
	return versionKey{keyOf(resource, o), o.Version}
}

// New returns an engine that holds nothing and keeps no trace.
func New() *Engine {
	e := &Engine{emit: func(model.Message) {}, origin: time.Now(), unmanaged: newManaged(), servers: map[string]*server{}, activity: newActivity(), deliveries: map[versionKey]delivery{}}
	e.Begin(nil)
	return e
}

// Local returns an engine that runs one part with no runner. It passes its messages to emit instead.
func Local(part model.Part, codec Codec, emit func(model.Message)) *Engine {
	e := New()
	e.emit, e.store = emit, newObjectStore(codec)
	e.begin(part)
	e.arm()
	return e
}

// String makes the engine an expvar.Var.
func (e *Engine) String() string { return `"unflake"` }

// Begin ends the current trial and starts one under plan. It returns a function
// that lists the holds that have not fired.
func (e *Engine) Begin(plan model.Plan) (unfired func() model.Plan) {
	t := e.begin(model.Part{Plan: plan})
	e.arm()
	return func() model.Plan {
		e.mu.Lock()
		defer e.mu.Unlock()
		var left model.Plan
		for i, h := range plan {
			if !t.fired[i] {
				left = append(left, h)
			}
		}
		return left
	}
}

func (e *Engine) begin(part model.Part) *trial {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.trial != nil {
		e.releaseWhere(func(*parked) bool { return true }, "")
		e.leaveOwnWait(time.Now())
		close(e.trial.over)
	}
	holds := len(part.Plan)
	e.trial = &trial{
		Part: part, over: make(chan struct{}), bodyOver: make(chan struct{}), step: make(chan struct{}), leftovers: e.store.leftovers(),
		fired: make([]bool, holds), reached: make([]bool, holds), spent: make([]bool, holds),
		hits: map[model.Point]int{}, ordinals: map[objectKey]int{}, calls: map[testCall]*testHit{}, turns: map[uint64]int{}, starts: map[int]int{},
	}
	for _, h := range part.Plan {
		e.trial.begun = append(e.trial.begun, h.From == model.Point{})
	}
	e.test.acted = time.Now()
	e.renumberManagers()
	return e.trial
}

func (e *Engine) arm() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.trial.armed = true
}

// number counts a hit of point, and returns the point with its counts.
func (t *trial) number(point model.Point, object model.Object) model.Point {
	if !t.armed {
		return point
	}
	t.hits[point]++
	nth := t.hits[point]
	if point.Ordinal = t.ordinal(point, object); point.Ordinal > 0 {
		t.hits[point]++
		point.Time = t.hits[point]
	}
	point.Nth = nth
	return point
}

func (t *trial) ordinal(point model.Point, object model.Object) int {
	all := objectKey{resource: point.GroupResource()}
	if point.Kind == model.KindReconcile {
		all.resource = "reconciled by " + point.Actor
	}
	key := keyOf(all.resource, object)
	if object.Name == "" || t.leftovers[objectKey{namespace: object.Namespace, name: object.Name}] || t.ordinals[all] >= maxEvents {
		return 0
	}
	if t.ordinals[key] == 0 {
		t.ordinals[all]++
		t.ordinals[key] = t.ordinals[all]
	}
	return t.ordinals[key]
}

func (e *Engine) record(ev model.Event) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.recordLocked(ev, time.Now())
}

func (e *Engine) recordLocked(ev model.Event, at time.Time) {
	t := e.trial
	if ev.IsHit() && (!ev.NoOp || ev.Kind == model.KindTest) {
		e.noteHit(ev.Point)
	}
	// Outside the spec only starts are held, but such a hold can use up the timeout of a suite-level wait.
	pressed := (ev.Type == model.Waiting || ev.Type == model.Waited) && slices.Contains(t.fired, true)
	outsideSpec := pressed || ev.Kind == model.KindStart || ev.Type == model.Leaked || ev.Type == model.Violated
	if t.Untraced || !t.armed && !outsideSpec {
		return
	}
	t.events++
	if t.events == maxEvents {
		e.emit(model.Message{Event: &model.Event{Type: model.Truncated, At: at.Sub(e.origin)}})
	}
	if t.events >= maxEvents && t.canDrop(ev) {
		return
	}
	ev.At = at.Sub(e.origin)
	e.emit(model.Message{Event: &ev})
}

// canDrop reports whether a verdict can do without the event.
func (t *trial) canDrop(ev model.Event) bool {
	switch ev.Type {
	case model.Held:
		return t.fired[ev.Hold]
	case model.Waiting, model.Waited, model.Violated, model.Leaked:
		return false
	}
	return true
}

// Node records the start of a Ginkgo node or a By.
func (e *Engine) Node(text string) {
	e.noteNode(text)
	line := stacks.Inspect().Line
	e.mu.Lock()
	defer e.mu.Unlock()
	e.testActs(time.Now())
	e.recordLocked(model.Event{Type: model.NodeBegan, Point: model.Point{Actor: model.ActorTest}, Text: text, Line: line}, time.Now())
}

// Violation records that the invariant declared at line does not hold.
func (e *Engine) Violation(invariant, line, kind, namespace, name, version string) {
	e.record(model.Event{Type: model.Violated, Point: model.Point{Actor: model.ActorTest}, Text: invariant, Line: line,
		Object: model.Object{ObjectKind: kind, Namespace: namespace, Name: name, Version: version}})
}

type unseenKey struct{}

// Unseen marks ctx so that calls made with it are neither held nor recorded.
func (e *Engine) Unseen(ctx context.Context) context.Context {
	return context.WithValue(ctx, unseenKey{}, true)
}
