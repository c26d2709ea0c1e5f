package harness

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// copier is a controller that writes value() into each new ConfigMap. It ignores update events.
func copier(ns string, value func() int64) Setup {
	return func(_ context.Context, mgr manager.Manager) error {
		c := mgr.GetClient()
		return ctrl.NewControllerManagedBy(mgr).Named("copier").For(&corev1.ConfigMap{}).
			WithEventFilter(predicate.Funcs{UpdateFunc: func(event.UpdateEvent) bool { return false }}).
			Complete(reconcile.Func(func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
				cm := &corev1.ConfigMap{}
				if req.Namespace != ns || c.Get(ctx, req.NamespacedName, cm) != nil {
					return ctrl.Result{}, nil
				}
				cm.Data = map[string]string{"stamp": "done", "value": fmt.Sprint(value())}
				return ctrl.Result{}, c.Update(ctx, cm)
			}))
	}
}

func TestConvergedNamesAMissedWakeUp(t *testing.T) {
	var value atomic.Int64
	ns := env.Namespace(t)
	env.Manager(t, copier(ns, value.Load))
	create(t, ns)()
	env.Converged(t)
	value.Add(1)
	failsWith(t, env.Converged, "A second reconcile by copier changed an object")
}

func TestConvergedIgnoresACounter(t *testing.T) {
	var passes atomic.Int64
	ns := env.Namespace(t)
	env.Manager(t, copier(ns, func() int64 { return passes.Add(1) }))
	create(t, ns)()
	if env.Converged(t); passes.Load() != 3 {
		t.Errorf("it made %d passes", passes.Load())
	}
}

func TestConvergedWaitsForAReconcileThatAHandlerDelays(t *testing.T) {
	var queued, passes atomic.Int64
	ns := env.Namespace(t)
	env.Manager(t, func(_ context.Context, mgr manager.Manager) error {
		later := handler.Funcs{CreateFunc: func(_ context.Context, e event.CreateEvent, q workqueue.TypedRateLimitingInterface[ctrl.Request]) {
			if e.Object.GetNamespace() == ns {
				q.AddAfter(ctrl.Request{NamespacedName: client.ObjectKeyFromObject(e.Object)}, 3*quietWindow)
				queued.Add(1)
			}
		}}
		return ctrl.NewControllerManagedBy(mgr).Named("gatherer").Watches(&corev1.ConfigMap{}, later).
			Complete(reconcile.Func(func(context.Context, ctrl.Request) (ctrl.Result, error) {
				passes.Add(1)
				return ctrl.Result{}, nil
			}))
	})
	create(t, ns)
	gomega.NewWithT(t).Eventually(queued.Load, time.Minute).ShouldNot(gomega.BeZero())
	if env.Converged(t); passes.Load() != 2 {
		t.Errorf("it made %d passes; want the delayed one, and the second reconcile", passes.Load())
	}
}
