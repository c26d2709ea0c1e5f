package attach

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
)

type eventGate func(verb, namespace, name, version string, listed bool)

type heldInformer struct {
	cache.Informer
	gate eventGate
}

func (i *heldInformer) AddEventHandler(h toolscache.ResourceEventHandler) (toolscache.ResourceEventHandlerRegistration, error) {
	return i.Informer.AddEventHandler(heldHandler{h, i.gate})
}

func (i *heldInformer) AddEventHandlerWithResyncPeriod(h toolscache.ResourceEventHandler, period time.Duration) (toolscache.ResourceEventHandlerRegistration, error) {
	return i.Informer.AddEventHandlerWithResyncPeriod(heldHandler{h, i.gate}, period)
}

type heldHandler struct {
	inner toolscache.ResourceEventHandler
	gate  eventGate
}

func (h heldHandler) OnAdd(obj any, listed bool) {
	h.pass("add", obj, listed)
	h.inner.OnAdd(obj, listed)
}

func (h heldHandler) OnUpdate(old, obj any) {
	h.pass("update", obj, false)
	h.inner.OnUpdate(old, obj)
}

func (h heldHandler) OnDelete(obj any) {
	last := obj
	if tombstone, ok := obj.(toolscache.DeletedFinalStateUnknown); ok {
		last = tombstone.Obj
	}
	h.pass("delete", last, false)
	h.inner.OnDelete(obj)
}

func (h heldHandler) pass(verb string, obj any, listed bool) {
	if o, ok := obj.(metav1.Object); ok {
		h.gate(verb, o.GetNamespace(), o.GetName(), o.GetResourceVersion(), listed)
	}
}
