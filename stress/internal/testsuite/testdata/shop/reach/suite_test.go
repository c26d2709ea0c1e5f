package reach

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

var (
	env    = &envtest.Environment{}
	config *rest.Config
	c      client.Client
	// ctx ends with the spec.
	ctx context.Context
)

func TestReach(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(10 * time.Second)
	RunSpecs(t, "Reach")
}

var _ = BeforeSuite(func() {
	config = must(env.Start())
	DeferCleanup(env.Stop)
	Expect(env.WebhookInstallOptions.PrepWithoutInstalling()).To(Succeed())
	c = must(client.New(config, client.Options{}))
})

var _ = BeforeEach(func() {
	var cancel func()
	ctx, cancel = context.WithCancel(context.Background())
	DeferCleanup(cancel)
})

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

// twins makes two specs of a scenario, which returns what should soon succeed.
func twins(name string, scenario func() (check func() error)) {
	It(name+" sleeps", func() {
		check := scenario()
		time.Sleep(time.Second)
		Expect(check()).To(Succeed())
	})
	It(name+" waits", func() { Eventually(scenario()).Should(Succeed()) })
}
