// Package job is a small operator with a suite as a CI job runs it.
package job

import (
	"context"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

type packer struct{ client.Client }

func (p packer) Reconcile(ctx context.Context, r reconcile.Request) (reconcile.Result, error) {
	order := &corev1.ConfigMap{}
	if err := p.Get(ctx, r.NamespacedName, order); err != nil || order.Data["state"] != "new" {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	// A test makes this file to stall one run, as a busy machine would.
	if order.Name == "hurried" && os.Remove(os.Getenv("SHOP_STALL")) == nil {
		time.Sleep(5 * time.Second)
	}
	order.Data["state"] = "packed"
	return reconcile.Result{}, p.Update(ctx, order)
}

func unused() string { return "unused" }
