package traps

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = It("A wait in a bubble has its own clock", func() {
	start(items("packer", pack))
	Eventually(state(create(), "packed"), "5s").Should(Equal("yes"))
	synctest.Test(suite, func(t *testing.T) {
		began := time.Now()
		t.Cleanup(func() {
			t.Log("a clean-up runs inside the bubble too")
		})
		NewWithT(t).Eventually(func() time.Duration { return time.Since(began) }, time.Hour, time.Minute).Should(BeNumerically(">", 10*time.Minute))
	})
})
