package engine

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// managed is one start of one manager. Its fields are guarded by Engine.mu.
type managed struct {
	number, start int
	// early is set if the manager was made before the spec began.
	early bool
	// running is the context that the manager was started with.
	running context.Context
	restart func()
	crashed bool
	// broken holds the resources whose next watch must be refused, to force a relist.
	broken map[string]bool
}

func newManaged() *managed {
	return &managed{broken: map[string]bool{}}
}

func (m *managed) stopped() bool { return m.running != nil && m.running.Err() != nil }

type (
	managerKey struct{}
	actorKey   struct{}
)

// actor is a runnable of a manager.
type actor struct {
	name       string
	controller bool
	// reconcile numbers the reconcile that is under way, and is 0 outside of one.
	reconcile int
}

// NewManager registers a manager. Every context that the manager hands out must
// descend from the one returned.
func (e *Engine) NewManager(base context.Context) context.Context {
	e.mu.Lock()
	defer e.mu.Unlock()
	// A new manager that takes a stopped manager's number counts as a restart of it.
	i := slices.IndexFunc(e.managers, func(m *managed) bool { return m == nil || m.stopped() })
	if i < 0 {
		i, e.managers = len(e.managers), append(e.managers, nil)
	}
	m := newManaged()
	m.number, m.early = i+1, !e.trial.armed
	if !e.trial.armed {
		e.trial.starts[m.number] = 0
	}
	e.trial.starts[m.number]++
	m.start = e.trial.starts[m.number]
	e.managers[i], e.activity.newest = m, m
	e.activity.forgetStopped()
	return context.WithValue(base, managerKey{}, m)
}

// renumberManagers resets the managers' start counts for a new trial.
func (e *Engine) renumberManagers() {
	for i, m := range e.managers {
		if m == nil || m.stopped() || m.running == nil && !m.early {
			e.managers[i] = nil
			continue
		}
		m.start, m.early, e.trial.starts[m.number] = 1, true, 1
	}
}

// Restartable registers the function that restarts the most recently created manager.
func (e *Engine) Restartable(restart func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if m := e.activity.newest; m != nil {
		m.restart = restart
	}
}

// RunManager runs the manager that base belongs to.
func (e *Engine) RunManager(base, ctx context.Context, start func(context.Context) error) (err error) {
	defer func() {
		// Suites often drop this error, but the runner needs it to detect a port that is in use.
		if err != nil && e.link != nil {
			fmt.Fprintln(os.Stderr, "unflake: the manager ended:", err)
		}
	}()
	m := managerOf(base)
	e.mu.Lock()
	m.running = ctx
	e.mu.Unlock()
	if e.link != nil && e.link.request.Leaks {
		return e.runWatchingLeaks(ctx, m, start)
	}
	return start(ctx)
}

func managerOf(ctx context.Context) *managed {
	m, _ := ctx.Value(managerKey{}).(*managed)
	return m
}

// pointOf returns the injection point of the given kind for the actor and manager in ctx.
func (e *Engine) pointOf(ctx context.Context, kind model.Kind) model.Point {
	a, _ := ctx.Value(actorKey{}).(actor)
	point := model.Point{Kind: kind, Actor: a.name}
	if m := managerOf(ctx); m != nil {
		e.mu.Lock()
		point.Manager, point.Start = m.number, m.start
		e.mu.Unlock()
	}
	return point
}

// Runnable returns the gate that a runnable must pass to start or warm up. The
// gate returns the context to run with.
func (e *Engine) Runnable(base context.Context, name string, controller bool) (gate func(context.Context) context.Context) {
	var once sync.Once
	m := cmp.Or(managerOf(base), e.unmanaged)
	if controller {
		name = e.stableName(name)
	}
	return func(ctx context.Context) context.Context {
		ctx = context.WithValue(context.WithValue(ctx, managerKey{}, m), actorKey{}, actor{name: name, controller: controller})
		once.Do(func() {
			point := e.pointOf(ctx, model.KindStart)
			e.hold(ctx, point, model.Object{}, time.Now())
			e.mu.Lock()
			defer e.mu.Unlock()
			e.activity.last = time.Now()
			if controller {
				e.activity.started = e.activity.last
			}
			e.recordLocked(model.Event{Type: model.Passed, Point: point}, time.Now())
		})
		return ctx
	}
}

// stableName counts a controller. It returns the controller's numbered name if a plan uses that, and otherwise name.
func (e *Engine) stableName(name string) string {
	if e.link == nil {
		return name
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.link.controllers++
	e.emit(model.Message{Controller: name})
	numbered := model.NumberedActor(e.link.controllers)
	for _, part := range e.link.request.Parts {
		if slices.ContainsFunc(part.Plan, func(h model.Hold) bool { return h.Actor == numbered || h.Until.Hit.Actor == numbered }) {
			return numbered
		}
	}
	return name
}
