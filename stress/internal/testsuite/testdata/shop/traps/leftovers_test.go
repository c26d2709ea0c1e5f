package traps

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// restock makes an item's Secret whenever that is missing.
func restock(ctx context.Context, c client.Client, cm *corev1.ConfigMap) error {
	if c.Get(ctx, client.ObjectKeyFromObject(cm), &corev1.Secret{}) == nil {
		return nil
	}
	time.Sleep(100 * time.Millisecond)
	if err := c.Get(ctx, client.ObjectKeyFromObject(cm), &corev1.ConfigMap{}); err != nil {
		return client.IgnoreNotFound(err)
	}
	return client.IgnoreAlreadyExists(c.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: cm.Namespace, Name: cm.Name}}))
}

// enrol gives an item an account with a generated name. Its bug: a cache that has only its first write makes it do so again.
func enrol(ctx context.Context, c client.Client, cm *corev1.ConfigMap) error {
	if cm.Data["account"] != "" {
		return nil
	}
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: cm.Namespace, GenerateName: "item-"}}
	if err := c.Patch(ctx, cm.DeepCopy(), merge(`{"data":{"seen":"yes"}}`)); err != nil {
		return client.IgnoreNotFound(err)
	}
	if err := c.Create(ctx, account); err != nil {
		return err
	}
	defer time.Sleep(50 * time.Millisecond)
	return client.IgnoreNotFound(c.Patch(ctx, cm.DeepCopy(), merge(`{"data":{"account":"`+account.Name+`"}}`)))
}

// Two races fail one statement: the Secret comes back before its item is gone, and a second account stays.
// A hunt should report both.
var _ = It("An item leaves nothing behind", func() {
	start(itemsAndSecrets("restocker", restock), items("enroller", enrol))
	cm, secret := create(), &corev1.Secret{}
	Eventually(state(cm, "account"), "5s").ShouldNot(BeEmpty())
	Eventually(func() error { return k8s.Get(ctx, key, secret) }, "5s").Should(Succeed())

	Expect(k8s.Delete(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: here.Namespace, Name: cm.Data["account"]}})).To(Succeed())
	Expect(k8s.Delete(ctx, secret)).To(Succeed())
	Expect(k8s.Delete(ctx, cm)).To(Succeed())
	Eventually(func() error { return k8s.Get(ctx, key, cm) }).ShouldNot(Succeed())
	for _, kind := range []string{"Secret", "ServiceAccount"} {
		left := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: kind + "List"}}
		Consistently(func() (int, error) {
			err := k8s.List(ctx, left, client.InNamespace(here.Namespace))
			return len(left.Items), err
		}, "600ms", "50ms").Should(BeZero(), "a %s is left", kind)
	}
})
