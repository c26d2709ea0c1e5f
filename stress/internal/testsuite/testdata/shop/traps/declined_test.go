package traps

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest/komega"
)

func expectPacked(g Gomega, cm *corev1.ConfigMap) {
	g.Expect(k8s.Get(ctx, key, cm)).To(Succeed())
	g.Expect(cm.Data).To(HaveKey("packed"))
}

// Right: each is a race that gets a patch, the first three a poll and the last a retry.
var _ = Describe("A seen parcel", func() {
	var cm *corev1.ConfigMap
	BeforeEach(func() { start(items("packer", pack)) })
	JustBeforeEach(func() {
		cm = create()
		Eventually(state(cm, "seen"), "3s").Should(Equal("yes"))
	})

	It("is checked in By blocks", func() {
		By("reading it", func() {
			Expect(k8s.Get(ctx, key, cm)).To(Succeed())
		})
		By("checking it", func() {
			Expect(cm.Data).To(HaveKey("packed"))
		})
	})
	It("is checked by a function that takes a Gomega", func() {
		expectPacked(Default, cm)
	})
	It("is checked with komega", func() {
		k := komega.New(k8s)
		Expect(k.Object(cm)()).To(HaveField("Data", HaveKey("packed")))
	})
	DescribeTable("is changed", func(change func(*corev1.ConfigMap)) {
		Expect(k8s.Get(ctx, key, cm)).To(Succeed())
		change(cm)
		Expect(k8s.Update(ctx, cm)).To(Succeed())
	}, Entry("in size", func(cm *corev1.ConfigMap) { cm.Data["size"] = "large" }))
})
