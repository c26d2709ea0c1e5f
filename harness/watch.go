package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	retrying "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// kindWatch follows one kind.
type kindWatch struct {
	client    client.WithWatch
	example   client.Object
	gvk       schema.GroupVersionKind
	resource  string
	namespace string

	mu      sync.Mutex
	objects map[types.UID]*unstructured.Unstructured
	err     error
}

// watchKind calls see for each change to a kind. stop first waits for the changes that are still in flight.
func watchKind(ctx context.Context, c client.WithWatch, namespace string, example client.Object, see func(observed)) (stop func() error, err error) {
	w := &kindWatch{client: c, example: example, namespace: namespace, objects: map[types.UID]*unstructured.Unstructured{}}
	if w.gvk, err = c.GroupVersionKindFor(example); err != nil {
		return nil, err
	}
	mapping, err := c.RESTMapper().RESTMapping(w.gvk.GroupKind(), w.gvk.Version)
	if err != nil {
		return nil, err
	}
	w.resource = mapping.Resource.Resource
	list, err := w.list(ctx)
	if err != nil {
		return nil, err
	}
	for _, item := range list.Items {
		w.objects[item.GetUID()] = &item
	}
	// The API server may end a watch at any time. RetryWatcher resumes from the last change that it saw.
	events, err := retrying.NewRetryWatcherWithContext(ctx, list.GetResourceVersion(), &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, from metav1.ListOptions) (watch.Interface, error) {
			return c.Watch(ctx, list, &client.ListOptions{Namespace: namespace, Raw: &from})
		},
	})
	if err != nil {
		return nil, err
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for event := range events.ResultChan() {
			w.handle(event, see)
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		w.err = cmp.Or(w.err, errors.New("its watch ended"))
	}()
	return func() error {
		err := w.drain(ctx)
		events.Stop()
		<-ended
		return err
	}, nil
}

func (w *kindWatch) list(ctx context.Context) (*unstructured.UnstructuredList, error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(w.gvk)
	return list, w.client.List(ctx, list, client.InNamespace(w.namespace))
}

func (w *kindWatch) handle(event watch.Event, see func(observed)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	u, ok := event.Object.(*unstructured.Unstructured)
	if !ok || event.Type == watch.Error {
		w.err = fmt.Errorf("its watch failed: %v", event.Object)
		return
	}
	o := observed{kind: w.gvk.Kind, namespace: u.GetNamespace(), name: u.GetName(), before: w.objects[u.GetUID()], after: u}
	version := u.GetResourceVersion()
	o.revision, o.Reader = revisionOf(u), revisionReader{w.client, version}
	if w.objects[u.GetUID()] = u; event.Type == watch.Deleted {
		o.after, version = nil, ""
		delete(w.objects, u.GetUID())
	}
	eng, _ := currentEngine()
	o.By = eng.Author(w.resource, o.namespace, o.name, version)
	o.Old, o.New = w.typed(o.before), w.typed(o.after)
	see(o)
}

func (w *kindWatch) typed(u *unstructured.Unstructured) client.Object {
	if u == nil {
		return nil
	}
	object := reflect.New(reflect.TypeOf(w.example).Elem()).Interface().(client.Object)
	w.err = cmp.Or(w.err, runtime.DefaultUnstructuredConverter.FromUnstructured(u.DeepCopy().Object, object))
	return object
}

// drain waits until the watch has caught up with the API server.
func (w *kindWatch) drain(ctx context.Context) error {
	// The list makes the API server send its pending events, and this delay lets them arrive.
	const settle = 30 * time.Millisecond
	return wait.PollUntilContextTimeout(ctx, time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
		list, err := w.list(ctx)
		if err != nil {
			return false, err
		}
		time.Sleep(settle)
		w.mu.Lock()
		defer w.mu.Unlock()
		listed, behind := map[types.UID]bool{}, false
		for _, item := range list.Items {
			seen := w.objects[item.GetUID()]
			listed[item.GetUID()], behind = true, behind || seen == nil || revisionOf(seen) < revisionOf(&item)
		}
		for uid, seen := range w.objects {
			behind = behind || !listed[uid] && revisionOf(seen) <= revisionOf(list)
		}
		return !behind, w.err
	})
}

func revisionOf(o metav1.Common) uint64 {
	revision, _ := strconv.ParseUint(o.GetResourceVersion(), 10, 64) // versions from etcd are numeric
	return revision
}
