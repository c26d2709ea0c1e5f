package traps

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func seal(_ context.Context, _ client.Client, cm *corev1.ConfigMap) error {
	if cm.Immutable == nil {
		time.Sleep(300 * time.Millisecond)
		cm.Immutable = ptr.To(true)
	}
	return nil
}

// The edit works only before the sealer has come. After that the API server refuses each try, and nothing changes any more.
var _ = It("An item is edited before it is sealed", func() {
	start(items("sealer", seal))
	cm := create()
	Eventually(func(g Gomega) {
		g.Expect(k8s.Get(ctx, key, cm)).To(Succeed())
		cm.Data["size"] = "2"
		g.Expect(k8s.Update(ctx, cm)).To(Succeed())
	}, "5s").Should(Succeed())
})
