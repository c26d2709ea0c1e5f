//go:build defects

package operator_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unflake/unflake/fixtures"
)

// enough is a pause that is long enough, nearly always.
const enough = 500 * time.Millisecond

var _ = Describe("A naive lamp", Label("expect:race"), func() {
	It("shines once it is ready", func() {
		set.Create(lamp)
		time.Sleep(enough)
		Expect(light()).To(shine("white"))
	})

	It("takes a new colour at any time", func() {
		set.Create(lamp)
		time.Sleep(enough)
		Expect(env.Client.Get(ctx, client.ObjectKeyFromObject(lamp), lamp)).To(Succeed())
		red(lamp)
		Expect(env.Client.Update(ctx, lamp)).To(Succeed())
		Eventually(light).Should(shine("red"))
	})

	It("is ready again in its new colour", func() {
		set.Create(lamp, fixtures.WaitForCondition("Ready"))
		Expect(fixtures.Update(ctx, env.Client, lamp, red)).To(Succeed())
		time.Sleep(enough)
		Eventually(fixtures.Get(ctx, env.Client, lamp)).Should(fixtures.HaveCondition("Ready", "True"))
		Expect(light()).To(shine("red"))
	})

	It("is lit with a licence", func() {
		lamp.Spec.Licence = set.Create(&corev1.Secret{}).Name()
		set.Create(lamp)
		Eventually(light).Should(shine("white"))
	})

	It("goes out when it is deleted", func() {
		set.Create(lamp, fixtures.WaitForCondition("Ready")).Delete()
		time.Sleep(enough)
		Expect(light()).Error().To(MatchError(ContainSubstring("not found")))
	})
})
