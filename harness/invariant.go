package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// shownChanges is how many changes a violation shows.
const shownChanges = 20

// Change is one write to one object.
type Change struct {
	// Old is nil if the object was created, and New is nil if it was deleted. Both have the Go type that was passed for the kind.
	Old, New client.Object
	// By is who wrote: a controller's name, "test" or "background". It is empty for a
	// write from another process.
	By string
	// Reader reads any kind as it was in etcd at the moment of this change.
	Reader client.Reader
}

// Always checks every change to the kinds in a namespace, from now until t ends. An error
// from check fails t, with the changes that led there. An empty namespace means all.
//
// The changes come from watches that are never held, so a state that lasts a millisecond
// counts. Each kind's changes come in order, and check is never called twice at once.
// Nothing is promised about the order between kinds: to relate them, use Change.Reader,
// not what earlier calls saw. A failed read is no violation, unless check returns it.
func (e *Env) Always(t T, namespace, invariant string, check func(Change) error, kinds ...client.Object) {
	t.Helper()
	e.watchInvariant(t, namespace, invariant, check, kinds)
}

// Never is Always for something that must not happen.
func (e *Env) Never(t T, namespace, event string, happened func(Change) bool, kinds ...client.Object) {
	t.Helper()
	e.watchInvariant(t, namespace, "never: "+event, func(c Change) error {
		if happened(c) {
			return errors.New("it happened")
		}
		return nil
	}, kinds)
}

type invariant struct {
	t          T
	text, line string
	check      func(Change) error

	mu      sync.Mutex
	history []observed
	// broken has the objects already reported. It is kept per object, since an invariant may outlive a spec.
	broken sets.Set[types.UID]
}

func (e *Env) watchInvariant(t T, namespace, text string, check func(Change) error, kinds []client.Object) {
	t.Helper()
	if len(kinds) == 0 {
		t.Fatalf("the invariant %q names no kind, so it would check nothing", text)
	}
	_, file, line, _ := runtime.Caller(2)
	inv := &invariant{t: t, text: text, line: fmt.Sprintf("%s:%d", file, line), check: check, broken: sets.New[types.UID]()}
	eng, _ := currentEngine()
	for _, kind := range kinds {
		stop, err := watchKind(eng.Unseen(context.Background()), e.Client, namespace, kind, inv.see)
		if err != nil {
			t.Fatalf("watching %T for the invariant %q: %v", kind, text, err)
		}
		t.Cleanup(func() {
			if err := stop(); err != nil {
				t.Errorf("the invariant %q was not checked to the end: %v", text, err)
			}
		})
	}
}

func (inv *invariant) see(o observed) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	uid := cmp.Or(o.after, o.before).GetUID()
	inv.history = append(inv.history[max(0, len(inv.history)-4*shownChanges):], o)
	err := inv.call(o.Change)
	if err == nil || inv.broken.Has(uid) {
		return
	}
	inv.broken.Insert(uid)
	eng, _ := currentEngine()
	eng.Violation(inv.text, inv.line, o.kind, o.namespace, o.name, fmt.Sprint(o.revision))

	before := slices.DeleteFunc(slices.Clone(inv.history), func(h observed) bool { return h.revision > o.revision })
	slices.SortStableFunc(before, func(a, b observed) int { return cmp.Compare(a.revision, b.revision) })
	var changes strings.Builder
	for _, h := range before[max(0, len(before)-shownChanges):] {
		fmt.Fprintf(&changes, "\n  %s", h)
	}
	// Ginkgo's Errorf records the failure and then panics to end the spec, but the spec is on another goroutine.
	defer func() { _ = recover() }()
	inv.t.Errorf("invariant broken: %s (%s)\n%v\nThe changes that led to it:%s", inv.text, inv.line, err, &changes)
}

func (inv *invariant) call(c Change) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("its check panicked: %v", p)
		}
	}()
	return inv.check(c)
}
