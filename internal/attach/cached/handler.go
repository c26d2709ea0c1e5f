package cached

import (
	"context"
	"time"

	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
)

// Hold puts a gate before the handlers of an informer, if ctx is that of a controller which is adding one.
func Hold(ctx context.Context, e Engine, informer cache.Informer, address, group, resource, kind string) cache.Informer {
	if gate := e.Handler(ctx, address, group, resource, kind); gate != nil && informer != nil {
		return &heldInformer{Informer: informer, gate: gate}
	}
	return informer
}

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
