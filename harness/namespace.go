package harness

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// created remembers which resources were created in each namespace, so that emptying
// one takes a few calls and not one for every kind there is.
type created struct {
	mu        sync.Mutex
	resources map[string]sets.Set[schema.GroupVersionResource]
}

type creationRecorder struct {
	*created
	next http.RoundTripper
}

func (r creationRecorder) WrappedRoundTripper() http.RoundTripper { return r.next }

func (r creationRecorder) RoundTrip(req *http.Request) (*http.Response, error) {
	// Server-side apply creates with a patch.
	if api, rest, ok := strings.Cut(req.URL.Path, "/namespaces/"); ok && (req.Method == http.MethodPost || req.Method == http.MethodPatch) {
		version, err := schema.ParseGroupVersion(strings.TrimPrefix(strings.TrimPrefix(api, "/apis/"), "/api/"))
		parts := strings.Split(rest, "/")
		r.mu.Lock()
		if own := r.resources[parts[0]]; own != nil && err == nil && len(parts) > 1 {
			own.Insert(version.WithResource(parts[1]))
		}
		r.mu.Unlock()
	}
	return r.next.RoundTrip(req)
}

// Namespace creates a namespace for one spec, and shows the controllers' logs if that
// spec fails. When it ends, the namespace's objects are deleted too: envtest has no
// controller for that.
func (e *Env) Namespace(t T) string {
	t.Helper()
	showLogs(t)
	ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "spec-"}}
	if err := e.Client.Create(context.Background(), ns); err != nil {
		t.Fatalf("creating a namespace: %v", err)
	}
	t.Cleanup(func() {
		if err := e.remove(ns); err != nil {
			t.Errorf("removing namespace %s: %v", ns.Name, err)
		}
	})
	e.created.mu.Lock()
	defer e.created.mu.Unlock()
	e.created.resources[ns.Name] = sets.New[schema.GroupVersionResource]()
	return ns.Name
}

// remove deletes the namespace first, so that no controller can fill it again.
func (e *Env) remove(ns *corev1.Namespace) error {
	eng, _ := currentEngine()
	ctx := eng.Unseen(context.Background())
	if err := e.Client.Delete(ctx, ns); client.IgnoreNotFound(err) != nil {
		return err
	}
	e.created.mu.Lock()
	resources := e.created.resources[ns.Name]
	delete(e.created.resources, ns.Name)
	e.created.mu.Unlock()
	for resource := range resources {
		kind, err := e.Client.RESTMapper().KindFor(resource)
		if err != nil {
			continue // nothing was created
		}
		all := &unstructured.Unstructured{}
		all.SetGroupVersionKind(kind)
		// The webhooks of a manager that has stopped may refuse; then the objects stay.
		err = e.Client.DeleteAllOf(ctx, all, client.InNamespace(ns.Name), client.PropagationPolicy(metav1.DeletePropagationBackground))
		if err != nil && !errors.As(err, new(*apierrors.StatusError)) {
			return fmt.Errorf("%s: %w", resource.Resource, err)
		}
	}
	return nil
}
