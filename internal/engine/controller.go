package engine

import (
	"context"
	"time"
)

// Reconcile is passed on the way into a reconcile. It returns the context to
// reconcile with, and a function to call with the result.
func (e *Engine) Reconcile(ctx context.Context, namespace, name string) (context.Context, func(requeueAfter time.Duration, retry bool)) {
	a, ok := ctx.Value(actorKey{}).(actor)
	if !ok {
		return ctx, func(time.Duration, bool) {}
	}
	site, object := e.pass(e.siteOf(ctx, KindReconcile)), Object{Namespace: namespace, Name: name}
	done := e.reconciling(managerOf(ctx), a.name, object)
	e.hold(ctx, site, object, time.Now())
	e.record(Event{Type: Passed, Site: site, Object: object})
	a.reconciling = true
	return context.WithValue(ctx, actorKey{}, a), func(requeueAfter time.Duration, retry bool) {
		if requeueAfter > 0 {
			e.record(Event{Type: Requeued, Site: site, Object: object, Took: requeueAfter})
		}
		done(requeueAfter, retry)
	}
}

// Handler returns the gate for the events of one resource on their way to the
// controller that ctx belongs to, or nil if that is not a controller starting a
// source. The gate blocks the informer's own listener, which keeps the order and
// leaves HasSynced truthful.
func (e *Engine) Handler(ctx context.Context, resource, kind string) func(verb, namespace, name, version string, listed bool) {
	if a, _ := ctx.Value(actorKey{}).(actor); !a.controller || a.reconciling {
		return nil
	}
	registered, m := time.Now(), managerOf(ctx)
	return func(verb, namespace, name, version string, listed bool) {
		site := e.siteOf(ctx, KindHandler)
		site.Resource, site.Verb = resource, verb
		object := Object{ObjectKind: kind, Namespace: namespace, Name: name, Version: version}

		e.mu.Lock()
		site = e.trial.number(site)
		arrived, known := m.arrivals[version]
		e.mu.Unlock()
		if listed {
			arrived = registered
		} else if !known {
			arrived = time.Now()
		}
		defer e.working("an event on its way to " + site.Actor)()
		e.hold(ctx, site, object, arrived)
		e.record(Event{Type: Passed, Site: site, Object: object})
	}
}

// CacheRead is passed before a read from a manager's cache. It returns a function
// to call with the version that was read, which is empty if there was none.
func (e *Engine) CacheRead(ctx context.Context, verb, resource, kind, namespace, name string) func(version string) {
	object := Object{ObjectKind: kind, Namespace: namespace, Name: name}
	c, seen := e.newCall(ctx, verb, resource, object)
	if !seen {
		return func(string) {}
	}
	if c.site.Kind != KindTest {
		return func(version string) {
			object.Version, c.site.Kind = version, ""
			e.record(Event{Type: Read, Site: c.site, Object: object})
		}
	}
	e.enter(ctx, c)
	return func(version string) {
		object.Version = version
		e.leave(ctx, c, object, 0)
	}
}
