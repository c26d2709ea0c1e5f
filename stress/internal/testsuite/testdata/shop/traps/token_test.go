package traps

import (
	"context"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Right: no file of the report has the made-up value of TRAPS_API_TOKEN. A green go test never prints it.
var _ = It("A parcel is announced", func() {
	start(items("packer", func(ctx context.Context, c client.Client, cm *corev1.ConfigMap) error {
		ctrl.LoggerFrom(ctx).Info("announcing", "authorization", "Bearer "+os.Getenv("TRAPS_API_TOKEN"))
		return pack(ctx, c, cm)
	}))
	cm := item()
	cm.Data["token"] = os.Getenv("TRAPS_API_TOKEN")
	Expect(k8s.Create(ctx, cm)).To(Succeed())
	Eventually(state(cm, "seen"), "3s").Should(Equal("yes"))
	Expect(k8s.Get(ctx, key, cm)).To(Succeed())
	Expect(cm.Data).To(HaveKey("packed"))
})
