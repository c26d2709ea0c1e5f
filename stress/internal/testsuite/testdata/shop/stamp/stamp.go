// Package stamp has controllers that each put their name on every ConfigMap of a shop.
package stamp

import (
	"context"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Start runs a manager with a controller for each name.
func Start(config *rest.Config, names ...string) (mgr ctrl.Manager, stop func() error) {
	options := ctrl.Options{Cache: cache.Options{DefaultNamespaces: map[string]cache.Config{"default": {}}}}
	// Releases before v0.19 do not mind a name that comes again, and lack the field.
	if skip := reflect.ValueOf(&options.Controller).Elem().FieldByName("SkipNameValidation"); skip.IsValid() {
		yes := true
		skip.Set(reflect.ValueOf(&yes))
	}
	mgr, err := ctrl.NewManager(config, options)
	Must(err)
	c := mgr.GetClient()
	for _, name := range names {
		Must(ctrl.NewControllerManagedBy(mgr).Named(name).For(&corev1.ConfigMap{}).Complete(
			reconcile.Func(func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
				order := &corev1.ConfigMap{}
				if err := c.Get(ctx, req.NamespacedName, order); err != nil || order.Data[name] != "" {
					return ctrl.Result{}, client.IgnoreNotFound(err)
				}
				return ctrl.Result{}, client.IgnoreNotFound(c.Patch(ctx, order, client.RawPatch("application/merge-patch+json", []byte(`{"data":{"`+name+`":"done"}}`))))
			})))
	}
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- mgr.Start(ctx) }()
	return mgr, func() error {
		cancel()
		return <-ended
	}
}

// Order creates a ConfigMap. Without a name it gets a generated one.
func Order(c client.Client, name string) (*corev1.ConfigMap, error) {
	order := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, GenerateName: "order-"}}
	return order, c.Create(context.Background(), order)
}

// Of returns a function that reads an order's stamps.
func Of(c client.Client, order *corev1.ConfigMap) func() map[string]string {
	return func() map[string]string {
		now := &corev1.ConfigMap{}
		_ = c.Get(context.Background(), client.ObjectKeyFromObject(order), now)
		return now.Data
	}
}

// Must panics on an error.
func Must(err error) {
	if err != nil {
		panic(err)
	}
}
