package traps

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	testclock "k8s.io/utils/clock/testing"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// expirer notes when it first saw an item, and marks it an hour later.
func expirer(now func() time.Time) func(ctrl.Manager) error {
	return func(mgr ctrl.Manager) error {
		expire := reconciler(mgr.GetClient(), func(_ context.Context, _ client.Client, cm *corev1.ConfigMap) error {
			if cm.Data["since"] == "" {
				cm.Data["since"] = now().Format(time.RFC3339Nano)
			}
			if since, _ := time.Parse(time.RFC3339Nano, cm.Data["since"]); now().Sub(since) >= time.Hour {
				cm.Data["expired"] = "yes"
			}
			return nil
		})
		return ctrl.NewControllerManagedBy(mgr).Named("expirer").For(&corev1.ConfigMap{}).
			Complete(reconcile.Func(func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
				if _, err := expire(ctx, req); err != nil {
					return ctrl.Result{}, err
				}
				return ctrl.Result{RequeueAfter: 200 * time.Millisecond}, nil
			}))
	}
}

// Right: the remedy is a wait for "since" before the Step. No poll helps, since the state never comes right.
var _ = It("An item expires on a fake clock", func() {
	clock := testclock.NewFakeClock(time.Now())
	start(expirer(clock.Now))
	cm := create()
	time.Sleep(500 * time.Millisecond)
	clock.Step(2 * time.Hour)
	Eventually(state(cm, "expired"), "3s").Should(Equal("yes"))
})
