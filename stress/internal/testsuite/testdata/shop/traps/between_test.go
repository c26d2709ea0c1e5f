package traps

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func keyFor(cm *corev1.ConfigMap) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: cm.Namespace, Name: cm.Name}}
}

// Right: a retry repeats the change to "locked" too, or there is no patch.
var _ = It("A locked parcel is not rejected", func() {
	start(items("packer", pack))
	cm := create()
	Eventually(state(cm, "seen")).Should(Equal("yes"))
	Expect(k8s.Get(ctx, key, cm)).To(Succeed())
	cm.Data["locked"] = "yes"
	Expect(k8s.Create(ctx, keyFor(cm))).To(Succeed())
	cm.Data["key"] = "item"
	Expect(k8s.Update(ctx, cm)).To(Succeed())
	GinkgoWriter.Println("stored:", cm.Data)
	Expect(cm.Data).NotTo(HaveKey("rejected"))
})
