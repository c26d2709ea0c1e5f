package traps

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A cache that is one event behind costs a second attempt. The retry succeeds, and the count after it fails.
// That is a race, though a longer hold would use up the retry.
var _ = It("A note is added at the first attempt", func() {
	var cached client.Client
	start(func(mgr ctrl.Manager) error { cached = mgr.GetClient(); return nil })
	cm := create()
	Eventually(func() error { return cached.Get(ctx, key, &corev1.ConfigMap{}) }).Should(Succeed())
	cm.Data["owner"] = "someone"
	Expect(k8s.Update(ctx, cm)).To(Succeed())
	time.Sleep(50 * time.Millisecond) // stands for the spec's own work

	attempts := 0
	Expect(retry.RetryOnConflict(wait.Backoff{Steps: 5, Duration: 150 * time.Millisecond}, func() error {
		attempts++
		latest := &corev1.ConfigMap{}
		if err := cached.Get(ctx, key, latest); err != nil {
			return err
		}
		latest.Data["note"] = "added"
		return cached.Update(ctx, latest)
	})).To(Succeed())
	Expect(attempts).To(Equal(1))

	time.Sleep(5 * time.Millisecond)
	Eventually(func() (string, error) {
		err := cached.Get(ctx, key, cm)
		return cm.Data["note"], err
	}).Should(Equal("added"))
})
