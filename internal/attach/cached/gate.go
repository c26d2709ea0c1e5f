package cached

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
)

type eventGate = func(verb, namespace, name, version string, listed bool)

type heldHandler struct {
	inner cache.ResourceEventHandler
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
	if tombstone, ok := obj.(cache.DeletedFinalStateUnknown); ok {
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
