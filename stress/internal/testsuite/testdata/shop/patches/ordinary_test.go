package patches

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest/komega"
)

const conditionSealed = "Sealed"

func HaveConditionTrue(name string) types.GomegaMatcher {
	return ContainElement(HaveField("Type", name))
}

func expectPacked(g Gomega, cm *corev1.ConfigMap) {
	g.Expect(k8s.Get(ctx, client.ObjectKeyFromObject(cm), cm)).To(Succeed())
	g.Expect(cm.Data).To(HaveKey("packed"))
}

var _ = Describe("A parcel", func() {
	cm, key := &corev1.ConfigMap{}, client.ObjectKey{Name: "one"}

	It("is checked in By blocks", func() {
		By("reading it", func() {
			err := k8s.Get(ctx, key, cm) // in a By
			Expect(err).NotTo(HaveOccurred())
		})
		By("checking it", func() {
			Expect(cm.Data).To(HaveKey("by"))
		})
	})

	It("is checked by a helper", func() {
		expectPacked(Default, cm)
	})

	It("is checked with komega", func() {
		Expect(komega.Object(cm)()).To(HaveField("Data", HaveKey("packed")))
	})

	DescribeTable("is changed", func(change func(*corev1.ConfigMap)) {
		err := k8s.Get(ctx, key, cm)
		Expect(err).NotTo(HaveOccurred())
		change(cm)
		err = k8s.Update(ctx, cm, client.FieldOwner("table"))
		Expect(err).ToNot(HaveOccurred())
	}, Entry("in size", func(cm *corev1.ConfigMap) { cm.Data["size"] = "large" }))

	It("is asserted after an Eventually", func() {
		Eventually(func() error { return k8s.Get(ctx, key, cm, &client.GetOptions{}) }, timeout).Should(Succeed())
		// It is packed by now.
		Expect(cm.Data).To(HaveKey("after"))
	})

	It("is asserted after an Eventually with early returns", func() {
		Eventually(func() bool {
			if k8s.Get(ctx, key, cm) != nil {
				return false
			}
			return cm.Data["early"] != ""
		}).Should(BeTrue())
		Expect(cm.Data).To(HaveKey("late"))
	})

	It("is asserted fatally inside an Eventually", func() {
		Eventually(func() string {
			Expect(k8s.Get(ctx, key, cm)).To(Succeed())
			return cm.Data["fatal"]
		}).ShouldNot(BeEmpty())
	})

	It("is retried without its read", func() {
		Expect(k8s.Get(ctx, key, cm)).To(Succeed())
		cm.Data["size"] = "2"
		Eventually(func() error { return k8s.Update(ctx, cm, client.FieldOwner("outside")) }).Should(Succeed())
	})

	It("is retried with a change that adds up", func() {
		Eventually(func(g Gomega) {
			g.Expect(k8s.Get(ctx, key, cm)).To(Succeed())
			cm.Finalizers = append(cm.Finalizers, "example.com/again")
			g.Expect(k8s.Update(ctx, cm)).To(Succeed())
		}).Should(Succeed())
	})

	It("is refused", func() {
		Expect(k8s.Get(ctx, key, cm)).To(Succeed())
		cm.Immutable = nil
		Expect(k8s.Update(ctx, cm)).To(MatchError(ContainSubstring("immutable")))
	})

	It("is unstructured", func() {
		lamp := &unstructured.Unstructured{}
		err := k8s.Create(ctx, lamp)
		Expect(err).NotTo(HaveOccurred())

		By("switching it off")
		Expect(k8s.Delete(ctx, lamp)).To(Succeed())
	})

	It("has a service", func() {
		service := &corev1.Service{}
		Expect(service.Status.Conditions).NotTo(HaveConditionTrue(conditionSealed))
		Expect(k8s.Delete(ctx, service)).To(Succeed())
	})
})
