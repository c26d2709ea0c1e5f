package operator_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/unflake/unflake/fixtures"
)

var _ = Describe("A lamp", func() {
	It("shines once it is ready", func() {
		set.Create(lamp, fixtures.WaitForCondition("Ready"))
		Expect(light()).To(shine("white"))
	})

	It("takes a new colour at any time", func() {
		set.Create(lamp)
		Expect(fixtures.Update(ctx, env.Client, lamp, red)).To(Succeed())
		Eventually(light).Should(shine("red"))
	})

	It("is ready again in its new colour", func() {
		set.Create(lamp, fixtures.WaitForCondition("Ready"))
		Expect(fixtures.Update(ctx, env.Client, lamp, red)).To(Succeed())
		Eventually(fixtures.Get(ctx, env.Client, lamp)).Should(fixtures.HaveCurrentCondition("Ready", "True"))
		Expect(light()).To(shine("red"))
	})

	It("is lit with a licence", func() {
		licence := &corev1.Secret{}
		set.Create(licence)
		Expect(fixtures.AwaitCache(ctx, manager.Cache(), licence)).To(Succeed())
		lamp.Spec.Licence = licence.Name
		set.Create(lamp)
		Eventually(light).Should(shine("white"))
	})

	It("goes out when it is deleted", func() {
		set.Create(lamp, fixtures.WaitForCondition("Ready")).Delete()
		Expect(fixtures.AwaitGone(ctx, env.Client, lamp)).To(Succeed())
		Expect(light()).Error().To(MatchError(ContainSubstring("not found")))
	})
})
