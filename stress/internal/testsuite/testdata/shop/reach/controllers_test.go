package reach

import (
	"context"
	"errors"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"example.com/shop/queue"
	"example.com/shop/stamp"
)

var onlyDefault = cache.Options{DefaultNamespaces: map[string]cache.Config{"default": {}}}

func run(r manager.Runnable) { go func(ctx context.Context) { _ = r.Start(ctx) }(ctx) }

func runningCache() cache.Cache {
	own := must(cache.New(config, onlyDefault))
	run(own)
	return watching(own)
}

// watching makes sure that the next order comes as a watch event, and not in the cache's first list.
func watching(own cache.Cache) cache.Cache {
	must(own.GetInformer(ctx, &corev1.ConfigMap{}))
	Expect(own.WaitForCacheSync(ctx)).To(BeTrue())
	return own
}

func packer(name string, events source.Source) controller.Controller {
	skip := true
	made := must(controller.NewUnmanaged(name, controller.Options{SkipNameValidation: &skip, Reconciler: reconcile.Func(pack)}))
	Expect(made.Watch(events)).To(Succeed())
	return made
}

func pack(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	order := &corev1.ConfigMap{}
	order.Namespace, order.Name = req.Namespace, req.Name
	return ctrl.Result{}, c.Patch(ctx, order, client.RawPatch("application/merge-patch+json", []byte(`{"data":{"packer":"done"}}`)))
}

func orders(from cache.Cache) source.Source {
	return source.Kind[client.Object](from, &corev1.ConfigMap{}, &handler.EnqueueRequestForObject{})
}

func packed() func() error {
	stamps := stamp.Of(c, must(stamp.Order(c, "")))
	return func() error {
		if stamps()["packer"] == "" {
			return errors.New("not packed")
		}
		return nil
	}
}

// wrapped hides a controller from its manager.
type wrapped struct{ controller.Controller }

var _ = Describe("Without a manager", func() {
	twins("a cache", func() func() error {
		own := runningCache()
		order := must(stamp.Order(c, ""))
		return func() error { return own.Get(ctx, client.ObjectKeyFromObject(order), order) }
	})
	twins("a controller on a cluster of its own", func() func() error {
		other := must(cluster.New(config, func(o *cluster.Options) { o.Cache = onlyDefault }))
		run(other)
		run(packer("unmanaged", orders(watching(other.GetCache()))))
		return packed()
	})
	twins("a wrapped controller on a ready informer", func() func() error {
		informer := must(runningCache().GetInformer(ctx, &corev1.ConfigMap{}))
		mgr := must(ctrl.NewManager(config, ctrl.Options{}))
		Expect(mgr.Add(wrapped{packer("inner", &source.Informer{Informer: informer, Handler: &handler.EnqueueRequestForObject{}})})).To(Succeed())
		run(mgr)
		return packed()
	})
	twins("a workqueue", func() func() error {
		clients := must(kubernetes.NewForConfig(config))
		factory := informers.NewSharedInformerFactoryWithOptions(clients, 0, informers.WithNamespace("default"))
		go must(queue.NewPacker(clients, factory)).Run(ctx)
		factory.Start(ctx.Done())
		factory.WaitForCacheSync(ctx.Done())
		return packed()
	})
	It("a reconcile by hand", func() {
		check := packed()
		var all corev1.ConfigMapList
		Expect(c.List(ctx, &all, client.InNamespace("default"))).To(Succeed())
		for _, order := range all.Items {
			must(pack(ctx, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(&order)}))
		}
		Expect(check()).To(Succeed())
	})
})
