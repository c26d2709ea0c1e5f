// Package others has specs that pass alone, and fail after one that leaves something behind.
package others

import (
	"context"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

var (
	ctx, stop = context.WithCancel(context.Background())
	config    *rest.Config
	c         client.Client
	currency  = "EUR"
)

func TestOthers(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Others")
}

var _ = BeforeSuite(func() {
	env := &envtest.Environment{}
	var err error
	config, err = env.Start()
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(env.Stop)
	DeferCleanup(stop)
	c, err = client.New(config, client.Options{})
	Expect(err).NotTo(HaveOccurred())
})

func label(name string) func() string {
	order := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}}
	Expect(c.Create(ctx, order)).To(Succeed())
	return func() string {
		Expect(c.Get(ctx, client.ObjectKeyFromObject(order), order)).To(Succeed())
		return order.Labels["seen"]
	}
}

var _ = It("A disk is offered", func() {
	Expect(c.Create(ctx, &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: "fast"}, Provisioner: "example.com/disk"})).To(Succeed())
})

var _ = It("No disk is listed", func() {
	var classes storagev1.StorageClassList
	Expect(c.List(ctx, &classes)).To(Succeed())
	Expect(classes.Items).To(BeEmpty())
})

var _ = It("No disk is found", func() {
	Expect(c.Get(ctx, client.ObjectKey{Name: "fast"}, &storagev1.StorageClass{})).NotTo(Succeed())
})

var _ = It("A clerk sees an order", func() {
	mgr, err := ctrl.NewManager(config, ctrl.Options{Metrics: metrics.Options{BindAddress: "0"}})
	Expect(err).NotTo(HaveOccurred())
	see := func(ctx context.Context, r reconcile.Request) (reconcile.Result, error) {
		order := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: r.Name}}
		return reconcile.Result{}, c.Patch(ctx, order, client.RawPatch("application/merge-patch+json", []byte(`{"metadata":{"labels":{"seen":"yes"}}}`)))
	}
	Expect(ctrl.NewControllerManagedBy(mgr).Named("clerk").For(&corev1.ConfigMap{}).Complete(reconcile.Func(see))).To(Succeed())
	go func() { _ = mgr.Start(ctx) }()
	Eventually(label("first"), "10s").Should(Equal("yes"))
})

var _ = It("Nobody sees an order", func() {
	Consistently(label("second"), "1s").Should(BeEmpty())
})

var _ = It("Prices can be in dollars", func() {
	currency = "USD"
})

var _ = It("Prices are in euros", func() {
	Expect(currency).To(Equal("EUR"))
})

// Ginkgo keeps the order within a container, so the first of these never follows the second.
var _ = Describe("A till", func() {
	coins := 0
	It("is empty", func() { Expect(coins).To(BeZero()) })
	It("takes a coin", func() { coins++ })
})
