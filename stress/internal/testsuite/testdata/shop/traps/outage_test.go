package traps

import (
	"context"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// upload has a bug: while the backend is down it returns no error, so nothing makes it try again.
func upload(down *atomic.Bool) step {
	return func(_ context.Context, _ client.Client, cm *corev1.ConfigMap) error {
		if !down.Load() {
			cm.Data["uploaded"] = "yes"
		}
		return nil
	}
}

// Right: the missed wake-up is named, and the end of the outage is not moved above the creation unasked.
var _ = It("An item made in an outage is uploaded afterwards", func() {
	var down atomic.Bool
	start(items("uploader", upload(&down)))
	down.Store(true)
	cm := create()
	down.Store(false)
	Eventually(state(cm, "uploaded"), "3s").Should(Equal("yes"))
})
