package traps

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
)

// bid makes two Secrets for an item, one after the other.
func bid(ctx context.Context, c client.Client, cm *corev1.ConfigMap) error {
	if cm.Data["bids"] != "" {
		return nil
	}
	for _, name := range []string{"early", "late"} {
		if err := c.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: cm.Namespace, Name: name}}); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
	cm.Data["bids"] = "2"
	return nil
}

// auctioneer's handler feeds a loop of its own. Of the bids that wait together, the loop takes the newest.
func auctioneer(mgr ctrl.Manager) error {
	bids := make(chan string, 8)
	running, cancel := context.WithCancel(ctx)
	DeferCleanup(func() { cancel() })
	go func() {
		select {
		case <-running.Done():
		case winner := <-bids:
			time.Sleep(10 * time.Millisecond)
			for len(bids) > 0 {
				winner = <-bids
			}
			_ = mgr.GetClient().Patch(running, item(), merge(`{"data":{"winner":"`+winner+`"}}`))
		}
	}()
	listen := handler.Funcs{CreateFunc: func(_ context.Context, e event.CreateEvent, _ workqueue.TypedRateLimitingInterface[ctrl.Request]) {
		bids <- e.Object.GetName()
	}}
	open := func(_ context.Context, _ client.Client, cm *corev1.ConfigMap) error {
		cm.Data["open"] = "yes"
		return nil
	}
	return ctrl.NewControllerManagedBy(mgr).Named("auctioneer").For(&corev1.ConfigMap{}).
		Watches(&corev1.Secret{}, listen).Complete(reconciler(mgr.GetClient(), open))
}

// It fails if the auctioneer stalls for 100 ms and then gets both events at once, as under
// {kind: handler, actor: auctioneer, resource: secrets, nth: 1, for: 500ms}. One event at a time never fails it.
var _ = It("The early bid wins", func() {
	start(auctioneer, items("bidder", func(ctx context.Context, c client.Client, cm *corev1.ConfigMap) error {
		if cm.Data["open"] == "" {
			return nil
		}
		return bid(ctx, c, cm)
	}))
	cm := create()
	Eventually(state(cm, "winner"), "3s").ShouldNot(BeEmpty())
	Expect(cm.Data["winner"]).To(Equal("early"))
})
