package cached

import toolscache "k8s.io/client-go/tools/cache"

// AddEventHandlerWithOptions exists from controller-runtime v0.21. Injection
// leaves this file out of older builds.
func (i *heldInformer) AddEventHandlerWithOptions(h toolscache.ResourceEventHandler, options toolscache.HandlerOptions) (toolscache.ResourceEventHandlerRegistration, error) {
	return i.Informer.AddEventHandlerWithOptions(heldHandler{h, i.gate}, options)
}
