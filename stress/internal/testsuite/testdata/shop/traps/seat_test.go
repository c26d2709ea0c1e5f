package traps

import (
	"context"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
)

// usher has one seat, and offers it to the others when an item goes. Its bug: it never takes the seat
// back from an item that went while it was being seated.
func usher(mgr ctrl.Manager) error {
	var holder atomic.Value
	holder.Store("")
	seat := func(ctx context.Context, c client.Client, cm *corev1.ConfigMap) error {
		if err := c.List(ctx, &corev1.SecretList{}); err != nil {
			return err
		}
		holder.CompareAndSwap("", cm.Name)
		cm.Data["seat"] = holder.Load().(string)
		return nil
	}
	free := func(_ context.Context, e event.DeleteEvent, q workqueue.TypedRateLimitingInterface[ctrl.Request]) {
		holder.CompareAndSwap(e.Object.GetName(), "")
		for _, name := range []string{"second", "third"} {
			q.AddAfter(ctrl.Request{NamespacedName: client.ObjectKey{Namespace: e.Object.GetNamespace(), Name: name}}, 20*time.Millisecond)
		}
	}
	return ctrl.NewControllerManagedBy(mgr).Named("usher").For(&corev1.ConfigMap{}).
		Watches(&corev1.ConfigMap{}, handler.Funcs{DeleteFunc: free}).Complete(reconciler(mgr.GetClient(), seat))
}

func arrive(name string) (seatHolder func() string) {
	GinkgoHelper()
	cm := item()
	cm.Name, key.Name = name, name
	Expect(k8s.Create(ctx, cm)).To(Succeed())
	return state(cm, "seat")
}

// No single delay fails it, and in a control nobody is offered the seat who is gone.
var _ = It("A seat is free once all have left", func() {
	start(usher)
	Eventually(arrive("first"), "3s").Should(Equal("first"))
	Eventually(arrive("second"), "3s").Should(Equal("first"))
	Expect(k8s.DeleteAllOf(ctx, item(), client.InNamespace(here.Namespace))).To(Succeed())
	Eventually(arrive("third"), "3s").Should(Equal("third"))
})
