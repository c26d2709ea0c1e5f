// Package byhand calls Reconcile itself, with no manager.
package byhand

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

func reconcile(ctx context.Context, c client.Client, key client.ObjectKey) error {
	if err := c.Get(ctx, key, &corev1.ConfigMap{}); err != nil {
		return client.IgnoreNotFound(err)
	}
	return c.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}})
}

func makesChild(t *testing.T, cached bool) {
	g, ctx, env := NewWithT(t), t.Context(), &envtest.Environment{}
	cfg, err := env.Start()
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = env.Stop() })
	direct, err := client.New(cfg, client.Options{})
	g.Expect(err).NotTo(HaveOccurred())

	own := direct
	if cached {
		c, err := cluster.New(cfg)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(c.GetCache().GetInformer(ctx, &corev1.ConfigMap{})).Error().NotTo(HaveOccurred())
		go c.Start(ctx)
		g.Expect(c.GetCache().WaitForCacheSync(ctx)).To(BeTrue())
		own = c.GetClient()
	}
	cm := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "item"}}
	g.Expect(direct.Create(ctx, cm)).To(Succeed())
	time.Sleep(100 * time.Millisecond)
	g.Expect(reconcile(ctx, own, client.ObjectKeyFromObject(cm))).To(Succeed())
	g.Expect(direct.Get(ctx, client.ObjectKeyFromObject(cm), &corev1.Secret{})).To(Succeed())
}

func TestThroughACache(t *testing.T) { makesChild(t, true) }

func TestDirect(t *testing.T) { makesChild(t, false) }
