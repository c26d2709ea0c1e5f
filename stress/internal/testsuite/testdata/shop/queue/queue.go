// Package queue has a controller that is written on client-go alone.
package queue

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	listers "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

// Packer stamps each new ConfigMap.
type Packer struct {
	client kubernetes.Interface
	orders listers.ConfigMapNamespaceLister
	queue  workqueue.TypedInterface[string]
}

// NewPacker returns a packer that gets its events from the factory.
func NewPacker(client kubernetes.Interface, factory informers.SharedInformerFactory) (*Packer, error) {
	p := &Packer{client, factory.Core().V1().ConfigMaps().Lister().ConfigMaps("default"), workqueue.NewTyped[string]()}
	_, err := factory.Core().V1().ConfigMaps().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(order any) { p.queue.Add(order.(*corev1.ConfigMap).Name) },
	})
	return p, err
}

// Run works until ctx ends.
func (p *Packer) Run(ctx context.Context) {
	context.AfterFunc(ctx, p.queue.ShutDown)
	for name, over := p.queue.Get(); !over; name, over = p.queue.Get() {
		if _, err := p.orders.Get(name); err == nil {
			_, _ = p.client.CoreV1().ConfigMaps("default").Patch(context.TODO(), name, types.MergePatchType, []byte(`{"data":{"packer":"done"}}`), metav1.PatchOptions{})
		}
		p.queue.Done(name)
	}
}
