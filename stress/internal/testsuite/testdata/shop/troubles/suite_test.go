package troubles

import (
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

var (
	env = &envtest.Environment{}
	c   client.Client
)

func TestShop(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(8 * time.Second)
	RunSpecs(t, "Shop")
}

var _ = SynchronizedBeforeSuite(func() {
	_, err := env.Start()
	Expect(err).NotTo(HaveOccurred())
	Expect(os.Getenv("SHOP_FAILS_ONCE") != "" && once("suite")).To(BeFalse())
}, func() {
	var err error
	c, err = client.New(env.Config, client.Options{})
	Expect(err).NotTo(HaveOccurred())
})

var _ = AfterSuite(func() { Expect(env.Stop()).To(Succeed()) })

func manage(names ...string) {
	_, stop := stamp.Start(env.Config, names...)
	DeferCleanup(stop)
}

func order(name string) *corev1.ConfigMap {
	GinkgoHelper()
	o, err := stamp.Order(c, name)
	Expect(err).NotTo(HaveOccurred())
	return o
}
