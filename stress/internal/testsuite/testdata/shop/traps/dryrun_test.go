package traps

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// issue has a bug: it makes the Secret first, and only in its next pass sees that this is a dry run.
func issue(ctx context.Context, c client.Client, cm *corev1.ConfigMap) error {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: cm.Namespace, Name: cm.Name}}
	if cm.Data["seen"] == "" {
		cm.Data["seen"] = "yes"
		return client.IgnoreAlreadyExists(c.Create(ctx, secret))
	}
	return client.IgnoreNotFound(c.Delete(ctx, secret))
}

// Right: a poll turns "is not created" into "is gone in the end", so it is a workaround at most.
var _ = It("A Secret is not created in a dry run", func() {
	start(items("issuer", issue))
	cm := create()
	Eventually(state(cm, "seen"), "3s").Should(Equal("yes"))
	err := k8s.Get(ctx, key, &corev1.Secret{})
	Expect(apierrors.IsNotFound(err)).To(BeTrue(), "a dry run must never create the Secret")
})
