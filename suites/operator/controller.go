package operator

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const finalizer = "operator.unflake.test/switch-off"

// Setup adds the Lamps' controller to a manager.
func Setup(ctx context.Context, mgr ctrl.Manager) error {
	if _, err := mgr.GetCache().GetInformer(ctx, &corev1.Secret{}); err != nil {
		return err
	}
	return ctrl.NewControllerManagedBy(mgr).For(&Lamp{}).Complete(reconcile.AsReconciler(mgr.GetClient(), lighter{mgr.GetClient()}))
}

// +kubebuilder:object:generate=false
type lighter struct{ client.Client }

func (r lighter) Reconcile(ctx context.Context, lamp *Lamp) (ctrl.Result, error) {
	light := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: lamp.Namespace, Name: lamp.Name}, Data: map[string]string{"colour": lamp.Spec.Colour}}
	switch {
	case lamp.DeletionTimestamp != nil:
		if err := r.Delete(ctx, light); client.IgnoreNotFound(err) != nil {
			return ctrl.Result{}, err
		}
		controllerutil.RemoveFinalizer(lamp, finalizer)
		return ctrl.Result{}, client.IgnoreNotFound(r.Update(ctx, lamp))
	case controllerutil.AddFinalizer(lamp, finalizer):
		return ctrl.Result{}, r.Update(ctx, lamp)
	case meta.IsStatusConditionFalse(lamp.Status.Conditions, "Ready"):
		return ctrl.Result{}, nil
	case lamp.Spec.Licence != "" && apierrors.IsNotFound(r.Get(ctx, client.ObjectKey{Namespace: lamp.Namespace, Name: lamp.Spec.Licence}, &corev1.Secret{})):
		return ctrl.Result{}, r.report(ctx, lamp, metav1.ConditionFalse, "Unlicensed")
	}
	err := r.Update(ctx, light)
	if apierrors.IsNotFound(err) {
		err = r.Create(ctx, light)
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{}, r.report(ctx, lamp, metav1.ConditionTrue, "Lit")
}

func (r lighter) report(ctx context.Context, lamp *Lamp, status metav1.ConditionStatus, reason string) error {
	if !meta.SetStatusCondition(&lamp.Status.Conditions, metav1.Condition{Type: "Ready", Status: status, Reason: reason, ObservedGeneration: lamp.Generation}) {
		return nil
	}
	return r.Status().Update(ctx, lamp)
}
