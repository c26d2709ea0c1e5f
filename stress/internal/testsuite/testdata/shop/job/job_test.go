package job

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

var (
	ctx, stop = context.WithCancel(context.Background())
	c         client.Client
)

func TestJob(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Job")
}

var _ = BeforeSuite(func() {
	env := &envtest.Environment{}
	config, err := env.Start()
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(env.Stop)
	DeferCleanup(stop)
	c, err = client.New(config, client.Options{})
	Expect(err).NotTo(HaveOccurred())
	mgr, err := ctrl.NewManager(config, ctrl.Options{Metrics: metrics.Options{BindAddress: "0"}})
	Expect(err).NotTo(HaveOccurred())
	Expect(ctrl.NewControllerManagedBy(mgr).Named("packer").For(&corev1.ConfigMap{}).Complete(packer{mgr.GetClient()})).To(Succeed())
	go func() { _ = mgr.Start(ctx) }()
})

func place(name string) *corev1.ConfigMap {
	order := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}, Data: map[string]string{"state": "new"}}
	Expect(c.Create(ctx, order)).To(Succeed())
	return order
}

var _ = Describe("An order", func() {
	It("is packed in the end", func() {
		order := place("patient")
		Eventually(func(g Gomega) {
			g.Expect(c.Get(ctx, client.ObjectKeyFromObject(order), order)).To(Succeed())
			g.Expect(order.Data["state"]).NotTo(Equal("new"))
		}, "10s").Should(Succeed())
	})

	It("is packed at once", func() {
		order := place("hurried")
		time.Sleep(2 * time.Second)
		Expect(c.Get(ctx, client.ObjectKeyFromObject(order), order)).To(Succeed())
		Expect(order.Data["state"]).To(Equal("packed"))
	})
})
