package attach

import (
	"context"
	"errors"
	"path"
	"reflect"
	"runtime"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

// holdRunnable puts a gate before r. Caches and servers get none: the manager
// waits for them, so holding one reorders nothing.
func holdRunnable(base context.Context, e Engine, r manager.Runnable) manager.Runnable {
	switch r.(type) {
	case nil, webhook.Server, interface{ GetCache() cache.Cache }:
		return r
	}
	// Older releases lack this type.
	if reflect.TypeOf(r).String() == "*manager.Server" {
		return r
	}
	gate, controller := holdController(base, e, r)
	if !controller {
		gate = e.Runnable(base, runnableName(r), false)
	}
	return &heldRunnable{inner: r, controller: controller, gate: gate}
}

// heldKey marks the context of a runnable that has passed its gate.
type heldKey struct{}

// Controller is passed as a controller starts. It gives its gates to one that was not added to a
// manager as it is, and returns the context to run with.
func Controller(ctx context.Context, e Engine, r manager.Runnable) context.Context {
	if held, _ := ctx.Value(heldKey{}).(*heldRunnable); held != nil && held.controller && held.inner == r {
		return ctx
	}
	if gate, controller := holdController(ctx, e, r); controller {
		return gate(ctx)
	}
	return ctx
}

// showDelays reports what is put in a controller's queue for later. Releases before v0.20 are built without
// queue.go, which sets it.
var showDelays = func(reflect.Value, func(reconcile.Request, time.Duration)) {}

// isPriorityQueue reports whether a controller's queue is controller-runtime's own. queue.go sets it too.
var isPriorityQueue = func(reflect.Value) bool { return false }

// holdController puts a gate before the reconciler of r, if r is a controller, and returns the gate of its start.
// Its type is internal and generic, hence the reflection.
func holdController(base context.Context, e Engine, r manager.Runnable) (start func(context.Context) context.Context, ok bool) {
	v := reflect.Indirect(reflect.ValueOf(r))
	if v.Kind() != reflect.Struct || !strings.HasSuffix(v.Type().PkgPath(), "/pkg/internal/controller") {
		return nil, false
	}
	if do, ok := v.FieldByName("Do").Addr().Interface().(*reconcile.Reconciler); ok {
		inner := *do
		*do = reconcile.Func(func(ctx context.Context, req reconcile.Request) (result reconcile.Result, err error) {
			enqueue := func() {
				v.FieldByName("Queue").MethodByName("Add").Call([]reflect.Value{reflect.ValueOf(req)})
			}
			ctx, done := e.Reconcile(ctx, req.Namespace, req.Name, isPriorityQueue(v.FieldByName("Queue")), enqueue)
			defer func() { done(result.RequeueAfter, retries(result, err)) }()
			return inner.Reconcile(ctx, req)
		})
	}
	gate := e.Runnable(base, v.FieldByName("Name").String(), true)
	// The queue is made after the start, whose gate holds only once.
	showDelays(v, func(req reconcile.Request, delay time.Duration) {
		e.Delayed(gate(base), req.Namespace, req.Name, delay)
	})
	return gate, true
}

func retries(result reconcile.Result, err error) bool {
	if err != nil {
		return !errors.Is(err, reconcile.TerminalError(nil))
	}
	// Newer releases have more fields, such as a priority, which ask for no retry.
	return result.RequeueAfter == 0 && result.Requeue //nolint:staticcheck // controllers still set it
}

func runnableName(r manager.Runnable) string {
	v := reflect.ValueOf(r)
	if v.Kind() != reflect.Func {
		return strings.TrimPrefix(v.Type().String(), "*")
	}
	// The number of a closure changes when code is added above it.
	name, _, _ := strings.Cut(path.Base(runtime.FuncForPC(v.Pointer()).Name()), ".func")
	return strings.TrimSuffix(name, "-fm")
}

type heldRunnable struct {
	inner      manager.Runnable
	controller bool
	gate       func(context.Context) context.Context
}

func (r *heldRunnable) Start(ctx context.Context) error {
	ctx = r.gate(ctx)
	if r.controller && ctx.Err() != nil {
		return nil // it would only complain that its caches never synced
	}
	return r.inner.Start(context.WithValue(ctx, heldKey{}, r))
}

func (r *heldRunnable) Warmup(ctx context.Context) error {
	w, ok := r.inner.(interface{ Warmup(context.Context) error })
	if !ok {
		return nil
	}
	if r.controller {
		// Without warm-up the hold must count from the election, as the start does.
		if on := reflect.Indirect(reflect.ValueOf(r.inner)).FieldByName("EnableWarmup"); on.IsValid() && (on.IsNil() || !on.Elem().Bool()) {
			return nil
		}
	}
	return w.Warmup(r.gate(ctx))
}

func (r *heldRunnable) NeedLeaderElection() bool {
	l, ok := r.inner.(manager.LeaderElectionRunnable)
	return !ok || l.NeedLeaderElection()
}
