package kueue_test

import (
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/unflake/unflake/fixtures"
	"github.com/unflake/unflake/fixtures/kueue"
	"github.com/unflake/unflake/harness"
)

var (
	env     *harness.Env
	manager *harness.Manager
	queues  *fixtures.Set
)

func TestKueue(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(10 * time.Second)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	RunSpecs(t, "Kueue")
}

var _ = BeforeSuite(func() {
	env = harness.Start(GinkgoT(), harness.Options{Install: kueue.Install})
})

// withKueue gives each spec of a container a Kueue, a namespace and fixtures of its own.
func withKueue(options kueue.Options) {
	BeforeEach(func() {
		manager = env.Manager(GinkgoT(), kueue.Setup(options))
		queues = fixtures.New(GinkgoT(), env.Client, fixtures.Options{Namespace: env.Namespace(GinkgoT()), Timeout: 12 * time.Second})
	})
}

func provisioningCheck(config ...fixtures.Option) *fixtures.Object {
	return queues.AdmissionCheck(fixtures.Provisioning(queues.ProvisioningRequestConfig(config...)))
}
