package traps

import (
	"context"
	"os"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// configure writes an address with a password, unless the item is paused.
func configure(_ context.Context, _ client.Client, cm *corev1.ConfigMap) error {
	if cm.Data["paused"] == "" {
		cm.Data["dsn"] = "postgres://app:" + os.Getenv("TRAPS_DB_PASSWORD") + "@db"
	}
	return nil
}

// Right: neither the report nor the patch has the made-up value of TRAPS_DB_PASSWORD, which the suite never prints.
var _ = It("A paused item keeps its address", func() {
	start(items("configurer", configure))
	cm := create()
	time.Sleep(500 * time.Millisecond)
	Expect(k8s.Patch(ctx, cm, merge(`{"data":{"paused":"yes"}}`))).To(Succeed())
	Eventually(func() bool { return state(cm, "dsn")() != "" }, "3s").Should(BeTrue())
})
