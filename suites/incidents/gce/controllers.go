package gce

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Variant is what the scaler does about a refusal.
type Variant int

// The variants.
const (
	// Defective tries again.
	Defective Variant = iota
	// Partial counts it as success.
	Partial
	// Fixed has the cloud skip invalid instances, and so gets none.
	Fixed
)

const retryAfter = 200 * time.Millisecond

// Setup returns a function that adds the cloud and the scaler to a manager.
func Setup(v Variant) func(context.Context, ctrl.Manager) error {
	return func(_ context.Context, mgr ctrl.Manager) error {
		c := mgr.GetClient()
		return errors.Join(
			ctrl.NewControllerManagedBy(mgr).Named("cloud").For(&DeleteOp{}).Complete(reconcile.AsReconciler(c, cloud{c, mgr.GetAPIReader()})),
			ctrl.NewControllerManagedBy(mgr).Named("scaler").For(&Group{}).Owns(&DeleteOp{}).Complete(reconcile.AsReconciler(c, scaler{c, v})),
		)
	}
}

// cloud knows its instances as they are.
type cloud struct {
	client.Client
	live client.Reader
}

func (c cloud) Reconcile(ctx context.Context, op *DeleteOp) (ctrl.Result, error) {
	all := &InstanceList{}
	if err := c.live.List(ctx, all, client.InNamespace(op.Namespace)); err != nil || op.Result != "" {
		return ctrl.Result{}, err
	}
	batch := slices.DeleteFunc(all.Items, func(i Instance) bool { return !slices.Contains(op.Names, i.Name) })
	op.Result = Done
	if !op.SkipInvalid && slices.ContainsFunc(batch, func(i Instance) bool { return i.DeletedBy != "" && i.DeletedBy != op.Name }) {
		op.Result, batch = Refused, nil
	}
	for _, instance := range batch {
		if instance.DeletedBy == "" {
			instance.DeletedBy = op.Name
			if err := c.Update(ctx, &instance); err != nil {
				return ctrl.Result{}, err
			}
		}
	}
	return ctrl.Result{}, c.Update(ctx, op)
}

// scaler knows them from its cache.
type scaler struct {
	client.Client
	variant Variant
}

func (s scaler) Reconcile(ctx context.Context, g *Group) (ctrl.Result, error) {
	all := &InstanceList{}
	if err := s.List(ctx, all, client.InNamespace(g.Namespace)); err != nil || g.Status.HandledGeneration == g.Generation {
		return ctrl.Result{}, err
	}
	op := &DeleteOp{ObjectMeta: metav1.ObjectMeta{Namespace: g.Namespace, Name: fmt.Sprintf("delete-%d-%d", g.Generation, g.Status.Attempts)}}
	err := s.Get(ctx, client.ObjectKeyFromObject(op), op)
	switch {
	case apierrors.IsNotFound(err):
		op.SkipInvalid, op.Names = s.variant == Fixed, slices.DeleteFunc(slices.Clone(g.Spec.Doomed), func(name string) bool {
			return slices.ContainsFunc(all.Items, func(i Instance) bool { return i.Name == name && i.DeletedBy != "" })
		})
		if err := controllerutil.SetControllerReference(g, op, s.Scheme()); err != nil {
			return ctrl.Result{}, err
		}
		return ctrl.Result{}, client.IgnoreAlreadyExists(s.Create(ctx, op))
	case err != nil || op.Result == "":
		return ctrl.Result{}, err
	case op.Result == Refused && s.variant == Defective:
		time.Sleep(retryAfter)
		g.Status.Attempts++
	default:
		g.Status.HandledGeneration = g.Generation
	}
	return ctrl.Result{}, s.Status().Update(ctx, g)
}
