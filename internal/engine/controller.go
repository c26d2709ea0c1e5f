package engine

import (
	"context"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// Reconcile is called at the start of a reconcile. It returns the context to reconcile with, and a function to call
// with the result. enqueue queues the same request again. priorityQueue matters because that queue drops a timed
// requeue when the object is reconciled sooner, and the older queue does not.
func (e *Engine) Reconcile(ctx context.Context, namespace, name string, priorityQueue bool, enqueue func()) (context.Context, func(requeueAfter time.Duration, retry bool)) {
	a, ok := ctx.Value(actorKey{}).(actor)
	if !ok {
		return ctx, func(time.Duration, bool) {}
	}
	object := model.Object{Namespace: namespace, Name: name}
	point := e.pass(e.pointOf(ctx, model.KindReconcile), object)
	number, done := e.reconciling(managerOf(ctx), a.name, object, priorityQueue, enqueue)
	a.reconcile = number
	ctx = context.WithValue(ctx, actorKey{}, a)
	e.hold(ctx, point, object, time.Now())
	e.record(model.Event{Type: model.Passed, Point: point, Object: object, Reconcile: number})
	return ctx, func(requeueAfter time.Duration, retry bool) {
		done(requeueAfter, retry, func(pending time.Duration) {
			e.recordLocked(model.Event{Type: model.Requeued, Point: point, Object: object, Took: pending, Reconcile: number}, time.Now())
		})
	}
}

// Delayed is called when an object is added to a controller's queue with a delay, as by a handler that batches events.
func (e *Engine) Delayed(ctx context.Context, namespace, name string, delay time.Duration) {
	a, ok := ctx.Value(actorKey{}).(actor)
	if !ok || delay <= 0 {
		return
	}
	point, object := e.pointOf(ctx, model.KindReconcile), model.Object{Namespace: namespace, Name: name}
	e.mu.Lock()
	defer e.mu.Unlock()
	now, loop := time.Now(), e.activity.loopOf(managerOf(ctx), a.name, object)
	due := now.Add(delay)
	// A queue keeps only the earliest due time. This check also skips a reconcile's own requeue.
	isSooner := func(other time.Time) bool { return other.After(now) && !other.After(due) }
	if isSooner(loop.timer) || isSooner(loop.delayed) {
		return
	}
	loop.delayed = due
	// The engine waits for shorter delays anyway, so they would only fill the trace.
	if delay > nearRequeue {
		e.recordLocked(model.Event{Type: model.Requeued, Point: point, Object: object, Took: delay}, now)
	}
}

// pass counts a hit of point, and returns the point with its counts.
func (e *Engine) pass(point model.Point, object model.Object) model.Point {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.trial.number(point, object)
}

// Webhook returns the context for an admission webhook, which attributes its calls and reads to ActorWebhook.
func (e *Engine) Webhook(ctx context.Context) context.Context {
	return context.WithValue(ctx, actorKey{}, actor{name: model.ActorWebhook})
}

// CacheRead is called before a read from a cache. Call done with the version that was read, or "" if there was none. If
// live is set, the read must go to the API server instead.
func (e *Engine) CacheRead(ctx context.Context, address, verb, group, resource, kind, namespace, name string) (done func(version string), live bool) {
	return e.read(ctx, source{e.clusterAt(address), groupName(group), resource, kind}, verb, namespace, name)
}

func (e *Engine) read(ctx context.Context, from source, verb, namespace, name string) (done func(version string), live bool) {
	object := model.Object{ObjectKind: from.kind, Cluster: from.cluster, Namespace: namespace, Name: name}
	c, seen := e.newCall(ctx, model.Point{Verb: verb, Group: from.group, Resource: from.resource}, object)
	if !seen {
		return func(string) {}, false
	}
	if c.point.Kind == model.KindTest {
		e.enter(ctx, c)
		return func(version string) {
			object.Version = version
			e.leave(ctx, c, object, 0)
		}, false
	}
	c.point.Kind = model.KindRead
	point := e.pass(c.point, object)
	e.hold(ctx, point, object, time.Now())
	return func(version string) {
		object.Version = version
		e.record(model.Event{Type: model.Read, Point: point, Object: object, Line: c.stack.Line, Reconcile: c.reconcile})
	}, e.readsLive(point, c.stack.Line)
}

func groupName(group string) string {
	if group == "" {
		return model.CoreGroup
	}
	return group
}
