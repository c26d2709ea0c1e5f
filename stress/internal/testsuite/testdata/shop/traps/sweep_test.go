package traps

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// sweep deletes an item's Secret, once. Its bug is the first read: if the cache lacks the Secret, that stays for good.
// The second read is as stale, and harmless.
func sweep(ctx context.Context, c client.Client, cm *corev1.ConfigMap) error {
	if cm.Name != "item" || cm.Data["swept"] != "" {
		return unlock(ctx, c, cm)
	}
	secret := &corev1.Secret{}
	if c.Get(ctx, key, secret) == nil {
		_ = c.Delete(ctx, secret)
	}
	_ = c.Get(ctx, key, &corev1.Secret{})
	cm.Data["swept"] = "yes"
	return nil
}

var _ = It("A Secret is swept away", func() {
	start(items("sweeper", sweep))
	warmUp()
	Expect(k8s.Create(ctx, &corev1.Secret{ObjectMeta: here})).To(Succeed())
	time.Sleep(300 * time.Millisecond)
	Eventually(state(create(), "swept"), "3s").Should(Equal("yes"))
	Expect(k8s.Get(ctx, key, &corev1.Secret{})).NotTo(Succeed())
})

// tally makes a Secret with a generated name for each item. If the response is lost, it makes a second.
func tally(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).Named("tally").For(&corev1.ConfigMap{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Complete(reconcile.Func(func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
			mark := &corev1.Secret{}
			mark.Namespace, mark.GenerateName = req.Namespace, "mark-"
			return ctrl.Result{}, mgr.GetClient().Create(ctx, mark)
		}))
}

var _ = It("An item is tallied once", func() {
	start(tally)
	create()
	marks := func() []corev1.Secret {
		all := &corev1.SecretList{}
		_ = k8s.List(ctx, all, client.InNamespace(here.Namespace))
		return all.Items
	}
	Eventually(marks, "3s").ShouldNot(BeEmpty())
	Consistently(marks, "200ms").Should(HaveLen(1))
})
