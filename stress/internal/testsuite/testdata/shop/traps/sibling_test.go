package traps

import (
	"context"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Right: the shared wait hides the first spec's missed wake-up, so it needs --workarounds.
var _ = Describe("A registered item", func() {
	var cm *corev1.ConfigMap
	BeforeEach(func() {
		var known sync.Map
		start(registrar(&known), items("porter", func(ctx context.Context, c client.Client, cm *corev1.ConfigMap) error {
			first := cm.Data["seen"] == ""
			err := admit(&known)(ctx, c, cm)
			if first {
				cm.Data["first"] = cm.Data["admitted"]
			}
			return err
		}))
		Expect(k8s.Create(ctx, &corev1.Secret{ObjectMeta: here})).To(Succeed())
		time.Sleep(300 * time.Millisecond)
		cm = create()
	})

	It("is admitted", func() {
		Eventually(state(cm, "admitted"), "2s").Should(Equal("yes"))
	})
	It("is admitted at first sight", func() {
		Eventually(state(cm, "first"), "2s").Should(Equal("yes"))
	})
})
