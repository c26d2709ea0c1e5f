package harness

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

// plainConfig returns a config for the shared control plane as envtest would give it to a suite.
func plainConfig() *rest.Config {
	plain := rest.CopyConfig(env.Config)
	plain.WrapTransport = nil
	return plain
}

func TestPinDelaysASuitesOwnManager(t *testing.T) {
	g, cfg, ns := NewWithT(t), plainConfig(), env.Namespace(t)
	newManager := Instrument(cfg)
	c, err := client.New(cfg, client.Options{})
	g.Expect(err).NotTo(HaveOccurred())
	mgr, err := newManager(cfg, manager.Options{Metrics: metrics.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: ptr.To(true)}})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(stamper(ns, "done")(t.Context(), mgr)).To(Succeed())
	ended := make(chan error)
	go func() { ended <- mgr.Start(t.Context()) }()
	t.Cleanup(func() { g.Expect(<-ended).To(Succeed()) })

	pin(t, t, "{actor: stamper, until: waiting, for: 10m}")
	order := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: "order"}}
	g.Expect(c.Create(t.Context(), order)).To(Succeed())
	time.Sleep(time.Second)
	g.Expect(c.Get(t.Context(), client.ObjectKeyFromObject(order), order)).To(Succeed())
	g.Expect(order.Data).To(BeEmpty(), "the controller ran while the test slept")
	g.Eventually(func() (map[string]string, error) {
		err := c.Get(t.Context(), client.ObjectKeyFromObject(order), order)
		return order.Data, err
	}, "1m").ShouldNot(BeEmpty())
}

func TestAdoptRunsAManagerOnAnotherControlPlane(t *testing.T) {
	cfg := plainConfig()
	adopted := Adopt(t, cfg, Options{})
	ns := adopted.Namespace(t)
	adopted.Manager(t, stamper(ns, "done"))
	create(t, ns)()
	if cfg.WrapTransport != nil {
		t.Error("the suite's config was changed")
	}
}
