package traps

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// pulse looks at each ConfigMap again every 50 ms, and changes nothing. So the controllers are never quiet.
func pulse(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).Named("pulse").For(&corev1.ConfigMap{}).
		Complete(reconcile.Func(func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
			if err := mgr.GetClient().Get(ctx, req.NamespacedName, &corev1.ConfigMap{}); err != nil {
				return ctrl.Result{}, client.IgnoreNotFound(err)
			}
			return ctrl.Result{RequeueAfter: 50 * time.Millisecond}, nil
		}))
}

// wash starts once the item's Secret is there, and is done a little later.
func wash(ctx context.Context, c client.Client, cm *corev1.ConfigMap) error {
	switch {
	case c.Get(ctx, client.ObjectKeyFromObject(cm), &corev1.Secret{}) != nil:
		cm.Data["wash"] = "idle"
	case cm.Data["wash"] == "idle":
		cm.Data["wash"] = "running"
	case cm.Data["wash"] == "running":
		time.Sleep(400 * time.Millisecond)
		cm.Data["wash"] = "done"
	}
	return nil
}

// Both wait for a state that does not last.
var _ = DescribeTable("A wash is seen to run", func(others ...func(ctrl.Manager) error) {
	start(append(others, itemsAndSecrets("washer", wash))...)
	cm := create()
	Eventually(state(cm, "wash"), "3s", "20ms").Should(Equal("idle"))
	Expect(k8s.Create(ctx, &corev1.Secret{ObjectMeta: here})).To(Succeed())
	Eventually(state(cm, "wash"), "3s", "20ms").Should(Equal("running"))
	Eventually(state(cm, "wash"), "3s", "20ms").Should(Equal("done"))
},
	Entry("alone"),
	Entry("beside a controller that polls", pulse),
)
