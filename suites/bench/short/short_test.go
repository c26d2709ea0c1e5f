//go:build bench

// Package short has plain Go tests as short as those of a young operator.
package short

import (
	"context"
	"crypto/sha256"
	"os"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/unflake/unflake/harness"
)

var env *harness.Env

func TestMain(m *testing.M) {
	os.Exit(harness.Main(m, func(t harness.T) {
		env = harness.Start(t, harness.Options{Setup: stamp})
		if os.Getenv("HEAVY_SET_UP") == "true" {
			setUpHeavily(t)
		}
	}))
}

func stamp(_ context.Context, mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).For(&corev1.Secret{}).Complete(reconcile.Func(func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: req.Namespace, Name: req.Name}}
		stamp := client.RawPatch("application/merge-patch+json", []byte(`{"metadata":{"labels":{"stamped":"yes"}}}`))
		return ctrl.Result{}, client.IgnoreNotFound(mgr.GetClient().Patch(ctx, secret, stamp))
	}))
}

// setUpHeavily stands for a suite that installs a chart: 300 objects, some work, and a wait for a service.
func setUpHeavily(t harness.T) {
	for range 300 {
		if err := env.Client.Create(context.Background(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: "part-"}}); err != nil {
			t.Fatalf("%v", err)
		}
		sha256.Sum256(make([]byte, 1<<20))
	}
	time.Sleep(2 * time.Second)
}

func labels(t *testing.T) func() map[string]string {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: "order-"}}
	NewWithT(t).Expect(env.Client.Create(t.Context(), secret)).To(Succeed())
	return func() map[string]string {
		_ = env.Client.Get(t.Context(), client.ObjectKeyFromObject(secret), secret)
		return secret.Labels
	}
}

func TestWaits(t *testing.T) { NewWithT(t).Eventually(labels(t), "10s").Should(HaveKey("stamped")) }

func TestAfterAHeavySetUp(t *testing.T) { TestWaits(t) }

func TestAssertsAfterASleep(t *testing.T) {
	read := labels(t)
	time.Sleep(500 * time.Millisecond)
	NewWithT(t).Expect(read()).To(HaveKey("stamped"))
}
