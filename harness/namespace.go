package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// finalizerWindow is how long the controllers must be idle before a finalizer counts as abandoned. It is longer than
// a controller's batching period of one second.
const finalizerWindow = 1500 * time.Millisecond

// Namespace creates a namespace for one spec, and shows the controllers' logs if that spec fails.
//
// When t ends, the namespace's objects are deleted too, since envtest has no namespace controller. If some have
// finalizers and t has just stopped its managers, the managers run once more to remove them. Objects that still
// remain are listed in t's log, and do not fail the test.
func (e *Env) Namespace(t T) string {
	t.Helper()
	showLogs(t)
	ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "spec-"}}
	if err := e.Client.Create(context.Background(), ns); err != nil {
		t.Fatalf("creating a namespace: %v", err)
	}
	e.created.begin(ns.Name, nameOf(t))
	t.Cleanup(func() {
		if left, err := e.remove(ns); err != nil {
			t.Errorf("removing namespace %s: %v", ns.Name, err)
		} else if len(left) > 0 {
			t.Logf("left behind in namespace %s:\n  %s", ns.Name, strings.Join(left, "\n  "))
		}
	})
	return ns.Name
}

// remove deletes the namespace first, so that no controller can fill it again.
func (e *Env) remove(ns *corev1.Namespace) (left []string, err error) {
	eng, _ := currentEngine()
	ctx := eng.Unseen(context.Background())
	if err := e.Client.Delete(ctx, ns); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	has := e.created.end(ns.Name)
	if left, err = e.empty(ctx, ns.Name, has); err != nil || len(left) == 0 {
		return left, err
	}
	for _, m := range slices.Backward(has.managers) {
		stop, err := m.revive()
		if err != nil {
			return append(left, err.Error()), nil
		}
		defer stop()
	}
	done := eng.Wait(quietTimeout)
	defer done(true)
	for began := time.Now(); err == nil && len(left) > 0 && time.Since(began) < quietTimeout; {
		if time.Since(began) > finalizerWindow && eng.Busy(finalizerWindow) == "" {
			break
		}
		time.Sleep(20 * time.Millisecond)
		left, err = e.empty(ctx, ns.Name, has)
	}
	return left, err
}

// empty deletes what the namespace has, and describes what is still there.
func (e *Env) empty(ctx context.Context, namespace string, has *contents) (left []string, err error) {
	for resource := range has.resources {
		kind, err := e.Client.RESTMapper().KindFor(resource)
		if err != nil {
			continue // nothing was created
		}
		example, all := &unstructured.Unstructured{}, &unstructured.UnstructuredList{}
		example.SetGroupVersionKind(kind)
		all.SetGroupVersionKind(kind)
		// Ignore API errors: a webhook may be down, or the kind may be a review, which is never stored.
		for _, err := range []error{
			e.Client.DeleteAllOf(ctx, example, client.InNamespace(namespace), client.PropagationPolicy(metav1.DeletePropagationBackground)),
			e.Client.List(ctx, all, client.InNamespace(namespace)),
		} {
			if err != nil && !errors.As(err, new(*apierrors.StatusError)) {
				return nil, fmt.Errorf("%s: %w", resource.Resource, err)
			}
		}
		for _, u := range all.Items {
			// A Pod on a node waits for a kubelet, and envtest has none.
			if len(u.GetFinalizers()) > 0 || u.GetDeletionTimestamp() == nil {
				left = append(left, fmt.Sprintf("%s %q, with the finalizers %q", kind.Kind, u.GetName(), u.GetFinalizers()))
			}
		}
	}
	slices.Sort(left)
	return left, nil
}
