package traps

import (
	"context"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The mock has its answer only after the write that makes the controller ask it.
var _ = It("A mock is told too late", func() {
	var answer atomic.Value
	answer.Store("none")
	start(items("asker", func(_ context.Context, _ client.Client, cm *corev1.ConfigMap) error {
		if cm.Data["answer"] == "" {
			cm.Data["answer"] = answer.Load().(string)
		}
		return nil
	}))
	cm := create()
	answer.Store("yes")
	Eventually(state(cm, "answer"), "3s").Should(Equal("yes"))
})

// It is correct, and its description must not be built while it waits.
var _ = It("A description is lazy", func() {
	start(items("baker", bake(func() time.Duration { return 1200 * time.Millisecond })))
	Eventually(state(create(), "baked"), "10s").Should(Equal("yes"), func() string { panic("the description was built") })
})
