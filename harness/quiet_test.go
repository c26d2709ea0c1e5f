package harness

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// copier writes what it is told into each new ConfigMap. Nothing else wakes it.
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
