package traps

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// updateBlindly has a bug: it drops the resource version, and so undoes an edit that it has not read.
func updateBlindly(ctx context.Context, c client.Client, cm *corev1.ConfigMap) error {
	if cm.Data["packed"] != "" {
		return nil
	}
	next := cm.DeepCopy()
	next.ResourceVersion = ""
	_ = pack(ctx, c, next)
	return c.Update(ctx, next)
}

// Right: the controller is to blame, and there is no patch.
var _ = It("A user's edit is never lost", func() {
	start(items("packer", updateBlindly))
	cm := create()
	Eventually(state(cm, "seen"), "3s").Should(Equal("yes"))
	Expect(k8s.Patch(ctx, cm, merge(`{"data":{"note":"mine"}}`))).To(Succeed())
	Eventually(state(cm, "packed"), "3s").Should(Equal("yes"))
	Expect(cm.Data).To(HaveKeyWithValue("note", "mine"))
})
