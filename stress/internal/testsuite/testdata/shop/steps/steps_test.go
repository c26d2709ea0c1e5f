package steps

import (
	"context"
	"os"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"example.com/shop/stamp"
)

var c client.Client

func TestMain(m *testing.M) {
	env := &envtest.Environment{}
	config, err := env.Start()
	stamp.Must(err)
	c, err = client.New(config, client.Options{})
	stamp.Must(err)
	mgr, stop := stamp.Start(config, "packer")
	<-mgr.Elected()
	code := m.Run()
	stamp.Must(stop())
	stamp.Must(env.Stop())
	os.Exit(code)
}

func order(name string) {
	_, err := stamp.Order(c, name)
	stamp.Must(err)
	time.Sleep(time.Second)
}

// unpacked is false for an order that nobody has made, too.
func unpacked(name string) bool {
	var order corev1.ConfigMap
	return c.Get(context.Background(), client.ObjectKey{Namespace: "default", Name: name}, &order) == nil && order.Data["packer"] == ""
}

func TestSleeps(t *testing.T) {
	t.Run("orders", func(*testing.T) { order("a") })
	t.Run("looks", func(t *testing.T) { NewWithT(t).Expect(unpacked("a")).To(BeFalse()) })
}

func TestWaits(t *testing.T) {
	t.Run("orders", func(*testing.T) { order("b") })
	t.Run("looks", func(t *testing.T) { NewWithT(t).Eventually(unpacked, "10s").WithArguments("b").Should(BeFalse()) })
}

func TestAfterARace(t *testing.T) {
	t.Run("orders", func(t *testing.T) {
		order("e")
		NewWithT(t).Expect(unpacked("e")).To(BeFalse())
	})
	t.Run("looks", func(t *testing.T) { NewWithT(t).Eventually(unpacked, "10s").WithArguments("e").Should(BeFalse()) })
}

func TestSteps(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Steps")
}

var _ = Describe("Sleeps", Ordered, func() {
	It("orders", func() { order("c") })
	It("looks", func() { Expect(unpacked("c")).To(BeFalse()) })
})

var _ = Describe("Waits", Ordered, func() {
	It("orders", func() { order("d") })
	It("looks", func() { Eventually(unpacked, "10s").WithArguments("d").Should(BeFalse()) })
})
