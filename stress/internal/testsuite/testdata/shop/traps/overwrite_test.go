package traps

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

func guardUnlessPaused(_ context.Context, _ client.Client, cm *corev1.ConfigMap) error {
	if cm.Data["paused"] == "" {
		controllerutil.AddFinalizer(cm, finalizer)
	}
	return nil
}

func waitForFinalizer(cm *corev1.ConfigMap) {
	GinkgoHelper()
	Eventually(func(g Gomega) {
		g.Expect(k8s.Get(ctx, client.ObjectKeyFromObject(cm), cm)).To(Succeed())
		g.Expect(cm.Finalizers).To(ContainElement(finalizer))
	}, "3s").Should(Succeed())
}

// Right: the item is still paused after the patch. waitForFinalizer reads into cm, so it cannot go just before the Patch.
var _ = It("A paused item keeps its finalizer", func() {
	start(items("guard", guardUnlessPaused))
	cm := create()
	time.Sleep(500 * time.Millisecond)
	patch := client.MergeFrom(cm.DeepCopy())
	cm.Data["paused"] = "yes"
	Expect(k8s.Patch(ctx, cm, patch)).To(Succeed())
	GinkgoWriter.Println("stored:", cm.Data)
	waitForFinalizer(cm)
})
