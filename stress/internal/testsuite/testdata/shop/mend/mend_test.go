package mend

import (
	"fmt"
	"os"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// enough is a pause that is long enough, nearly always.
const enough = 500 * time.Millisecond

var _ = Describe("An order", func() {
	var order *corev1.ConfigMap

	finalizers := func() []string {
		now := &corev1.ConfigMap{}
		_ = c.Get(ctx, client.ObjectKeyFromObject(order), now)
		return now.Finalizers
	}

	BeforeEach(func() {
		order = &corev1.ConfigMap{ObjectMeta: named(fmt.Sprint("one-", CurrentSpecReport().LineNumber()))}
	})

	It("is read too early", func() {
		Expect(c.Create(ctx, order)).To(Succeed())
		time.Sleep(enough)
		// The keeper has been here by now.
		Expect(c.Get(ctx, client.ObjectKeyFromObject(order), order)).To(Succeed())
		Expect(order.Finalizers).To(HaveLen(1))
	})

	It("is updated with no retry", func() {
		Expect(c.Create(ctx, order)).To(Succeed())
		time.Sleep(enough)
		Expect(c.Get(ctx, client.ObjectKeyFromObject(order), order)).To(Succeed())
		order.Data = map[string]string{"size": "1"}
		Expect(c.Update(ctx, order)).To(Succeed())
		Eventually(finalizers).Should(HaveLen(1))
	})

	It("is deleted before it is guarded", func() {
		order.Labels = map[string]string{"keep": "always"}
		Expect(c.Create(ctx, order)).To(Succeed())
		time.Sleep(enough)
		Expect(c.Delete(ctx, order)).To(Succeed())
		Expect(finalizers()).To(HaveLen(1), "it should outlive its deletion")
	})

	It("is let go by a controller whose cache is behind", func() {
		Expect(c.Create(ctx, order)).To(Succeed())
		Eventually(finalizers).Should(HaveLen(1))
		Expect(c.Create(ctx, &corev1.Secret{ObjectMeta: named(order.Name)})).To(Succeed())
		time.Sleep(enough)
		Expect(c.Delete(ctx, order)).To(Succeed())
		Consistently(finalizers, enough).Should(HaveLen(1))
	})
})

var _ = Describe("A shelf", func() {
	var order *corev1.ConfigMap

	BeforeEach(func() {
		order = &corev1.ConfigMap{ObjectMeta: named("shelved")}
		Expect(c.Create(ctx, order)).To(Succeed())
		Eventually(func() ([]string, error) {
			err := c.Get(ctx, client.ObjectKeyFromObject(order), order)
			return order.Finalizers, err
		}).Should(HaveLen(1))
	})

	AfterEach(func() {
		Expect(c.Delete(ctx, order)).To(Succeed())
		time.Sleep(enough)
	})

	It("is used", func() {})
	It("is used again", func() {})
})

var _ = It("An order is counted too early", func() {
	before := guarded.Load()
	Expect(c.Create(ctx, &corev1.ConfigMap{ObjectMeta: named("counted")})).To(Succeed())
	time.Sleep(enough)
	Expect(guarded.Load()).To(BeNumerically(">", before))
})

var _ = It("An order is counted in a process that dies", func() {
	if os.Getenv("SHOP_DIES") != "" {
		Expect(syscall.Kill(os.Getpid(), syscall.SIGKILL)).To(Succeed())
	}
	before := guarded.Load()
	Expect(c.Create(ctx, &corev1.ConfigMap{ObjectMeta: named("doomed")})).To(Succeed())
	time.Sleep(enough)
	Expect(guarded.Load()).NotTo(Equal(before))
})
