package traps

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// The packer's second write can fall between the read and the update. Both specs then fail, and both need the read polled too.
var _ = Describe("A packed item is resized", func() {
	It("by one update", func() {
		start(items("packer", pack))
		cm := create()
		Eventually(state(cm, "seen"), "3s").Should(Equal("yes"))
		Expect(k8s.Get(ctx, key, cm)).To(Succeed())
		cm.Data["size"] = "2"
		Expect(k8s.Update(ctx, cm)).To(Succeed())
	})

	// This looks like a retry, but each try sends the same old version.
	It("by an update that is polled without its read", func() {
		start(items("packer", pack))
		cm := create()
		Eventually(state(cm, "seen"), "3s").Should(Equal("yes"))
		Expect(k8s.Get(ctx, key, cm)).To(Succeed())
		cm.Data["size"] = "2"
		Eventually(func() error { return k8s.Update(ctx, cm) }, "3s").Should(Succeed())
	})
})
