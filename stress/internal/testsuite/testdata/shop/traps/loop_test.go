package traps

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
)

// Right: a race, with the remedy poll. The loop goes over two keys and waits for nothing.
var _ = It("A parcel has both marks", func() {
	start(items("packer", pack))
	Eventually(state(create(), "seen"), "3s").Should(Equal("yes"))
	for _, mark := range []string{"seen", "packed"} {
		cm := &corev1.ConfigMap{}
		Expect(k8s.Get(ctx, key, cm)).To(Succeed())
		Expect(cm.Data).To(HaveKey(mark))
	}
})
