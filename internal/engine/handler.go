package engine

import (
	"context"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/unflake/unflake/internal/engine/stacks"
	"github.com/unflake/unflake/internal/model"
)

// eventGate holds an event by blocking the informer's own listener, which preserves event order and keeps HasSynced accurate.
type eventGate = func(verb, namespace, name, version string, listed bool)

// source identifies the cluster and resource that an informer watches.
type source struct {
	cluster               int
	group, resource, kind string
}

// delivery is a watch event that has gone into a cache.
type delivery struct {
	at time.Time
	source
}

// Handler returns the gate for one resource's events on their way to the controller in ctx, or nil if the caller is not
// a controller starting a source. If resource is empty, it is inferred from the watch events.
func (e *Engine) Handler(ctx context.Context, address, group, resource, kind string) eventGate {
	// A handler that a map function registers, such as a client's own bookkeeping, serves every controller.
	if a, _ := ctx.Value(actorKey{}).(actor); !a.controller || a.reconcile > 0 || stacks.Inspect().InHandler {
		return nil
	}
	if resource == "" {
		return e.gate(ctx, delivery{at: time.Now()})
	}
	return e.gate(ctx, delivery{time.Now(), source{e.clusterAt(address), groupName(group), resource, kind}})
}

// InformerHandler returns the gate for a handler that is being added to a client-go informer, or nil if
// controller-runtime is adding it. The code that adds the handler counts as an actor from then on.
func (e *Engine) InformerHandler() eventGate {
	function := informersCaller()
	if stacks.IsControllerRuntime(function) {
		return nil
	}
	name := ownerOf(function)
	e.mu.Lock()
	defer e.mu.Unlock()
	if !slices.Contains(e.handmade, name) {
		e.handmade = append(e.handmade, name)
	}
	ctx := context.WithValue(context.Background(), managerKey{}, e.unmanaged)
	return e.gate(context.WithValue(ctx, actorKey{}, actor{name: name}), delivery{at: time.Now()})
}

// Lister returns a hook like CacheRead, to call before each read from the store of a client-go informer. It returns nil
// if controller-runtime asks for the store, since CacheRead already sees those reads.
func (e *Engine) Lister(kind string) func(verb, namespace, name string) func(version string) {
	if stacks.IsControllerRuntime(informersCaller()) {
		return nil
	}
	return func(verb, namespace, name string) func(string) {
		e.mu.Lock()
		from, changed := e.store.kinds[kind]
		e.mu.Unlock()
		// A kind whose objects have never changed cannot be stale.
		if !changed {
			return func(string) {}
		}
		done, _ := e.read(context.Background(), from, verb, namespace, name) // a lister has no client for a live read
		return done
	}
}

func (e *Engine) gate(ctx context.Context, registered delivery) eventGate {
	return func(verb, namespace, name, version string, listed bool) {
		e.mu.Lock()
		event, delivered := e.deliveries[versionKey{objectKey{registered.cluster, registered.resource, namespace, name}, version}]
		e.mu.Unlock()
		if listed || !delivered {
			event = registered
		}
		if event.resource == "" {
			return
		}
		if !listed && !delivered {
			event.at = time.Now()
		}
		point := e.pointOf(ctx, model.KindHandler)
		point.Group, point.Resource, point.Verb = event.group, event.resource, verb
		object := model.Object{ObjectKind: event.kind, Cluster: event.cluster, Namespace: namespace, Name: name, Version: version}
		point = e.pass(point, object)
		defer e.working("an event on its way to " + point.Actor)()
		// The context of a source may end once the source has synced.
		e.hold(e.lifeOf(managerOf(ctx)), point, object, event.at)
		e.record(model.Event{Type: model.Passed, Point: point, Object: object})
	}
}

// noteDelivery records a watch event for the handlers to look up, with or without their resource. The caller holds e.mu.
func (e *Engine) noteDelivery(point model.Point, object model.Object) {
	if len(e.deliveries) >= maxRemembered {
		clear(e.deliveries)
	}
	delivered := delivery{time.Now(), source{object.Cluster, point.Group, point.Resource, object.ObjectKind}}
	// A watch event can arrive before its write's response.
	if e.store.kinds != nil {
		e.store.kinds[object.ObjectKind] = delivered.source
	}
	e.deliveries[versionOfObject(point.Resource, object)] = delivered
	e.deliveries[versionKey{objectKey{namespace: object.Namespace, name: object.Name}, object.Version}] = delivered
}

// lifeOf returns a context that ends when the manager stops.
func (e *Engine) lifeOf(m *managed) context.Context {
	e.mu.Lock()
	defer e.mu.Unlock()
	if m.running == nil {
		return context.Background()
	}
	return m.running
}

// informersCaller returns the function that has called into client-go's informers.
func informersCaller() string {
	var pcs [32]uintptr
	frames := runtime.CallersFrames(pcs[:runtime.Callers(3, pcs[:])])
	for {
		if f, more := frames.Next(); !more || !strings.HasPrefix(f.Function, "k8s.io/client-go/") {
			return f.Function
		}
	}
}

var constructor = regexp.MustCompile(`^[Nn]ew(\w*?)((With|For|From)[A-Z]\w*)?$`)

// ownerOf names a method's receiver type, or the type that a constructor makes, such as jobs.Controller.
func ownerOf(function string) string {
	function, _, _ = strings.Cut(function, "[")
	pkg, rest, _ := strings.Cut(path.Base(function), ".")
	owner, _, _ := strings.Cut(strings.TrimLeft(rest, "(*"), ".")
	if made := constructor.FindStringSubmatch(owner); made != nil {
		owner = made[1]
	}
	return strings.TrimSuffix(pkg+"."+strings.TrimSuffix(owner, ")"), ".")
}

// backgroundActor attributes a call whose context names no actor. It picks a client-go controller whose type, or else
// whose package, is on the stack.
func (e *Engine) backgroundActor(stack stacks.Caller) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	samePackage := model.ActorBackground
	for _, function := range stack.Functions {
		owner := ownerOf(function)
		for _, name := range e.handmade {
			if name == owner {
				return name
			}
			if samePackage == model.ActorBackground && strings.Split(name, ".")[0] == strings.Split(owner, ".")[0] {
				samePackage = name
			}
		}
	}
	return samePackage
}
