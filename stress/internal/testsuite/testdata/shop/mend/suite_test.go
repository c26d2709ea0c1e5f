package mend

import (
	"context"
	"os"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

var (
	ctx = context.Background()
	c   client.Client
	// guarded stands for a metric.
	guarded atomic.Int32
)

func TestMend(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(2 * time.Second)
	RunSpecs(t, "Mend")
}

var _ = BeforeSuite(func() {
	env := &envtest.Environment{}
	config, err := env.Start()
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(env.Stop)
	c, err = client.New(config, client.Options{})
	Expect(err).NotTo(HaveOccurred())
	if os.Getenv("SHOP_CLOSED") != "" {
		return
	}
	mgr, err := ctrl.NewManager(config, ctrl.Options{Metrics: metrics.Options{BindAddress: "0"}})
	Expect(err).NotTo(HaveOccurred())
	Expect(ctrl.NewControllerManagedBy(mgr).Named("keeper").For(&corev1.ConfigMap{}).Watches(&corev1.Secret{}, ignored).Complete(keep(mgr.GetClient()))).To(Succeed())
	running, stop := context.WithCancel(ctx)
	DeferCleanup(stop)
	go func() { _ = mgr.Start(running) }()
	<-mgr.Elected()
})

var ignored = handler.Funcs{}

// keep guards each order with a finalizer, for as long as it has a Secret of its name or a label.
func keep(c client.Client) reconcile.Func {
	return func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
		order := &corev1.ConfigMap{}
		if err := c.Get(ctx, req.NamespacedName, order); err != nil || req.Namespace != "default" {
			return ctrl.Result{}, client.IgnoreNotFound(err)
		}
		changed := false
		if order.DeletionTimestamp.IsZero() {
			changed = controllerutil.AddFinalizer(order, "example.com/keep")
		} else if order.Labels["keep"] == "" && c.Get(ctx, req.NamespacedName, &corev1.Secret{}) != nil {
			changed = controllerutil.RemoveFinalizer(order, "example.com/keep")
		}
		if !changed {
			return ctrl.Result{}, nil
		}
		guarded.Add(1)
		return ctrl.Result{}, c.Update(ctx, order)
	}
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "default", Name: name} }
