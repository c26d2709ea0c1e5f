package patches

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var _ = It("labels a pod in a closure", func() {
	pod := &corev1.Pod{}
	addLabel := func() { pod.Labels = map[string]string{"a": "b"} }
	Expect(k8s.Create(ctx, pod)).To(Succeed())
	addLabel()
	pod.Spec.NodeName = "one"
	Expect(k8s.Update(ctx, pod)).To(Succeed())
})

type tickets interface{ GetOrCreate() string }

var issuer tickets

var _ = It("takes a ticket", func() {
	node := &corev1.Node{}
	Expect(k8s.Get(ctx, client.ObjectKey{Name: "one"}, node)).To(Succeed())
	node.Spec.ProviderID = issuer.GetOrCreate()
	Expect(k8s.Update(ctx, node)).To(Succeed())
})

func secretFor(service *corev1.Service) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: service.ObjectMeta}
}

var _ = It("makes another object between two changes", func() {
	service := &corev1.Service{}
	Expect(k8s.Get(ctx, client.ObjectKey{Name: "one"}, service)).To(Succeed())
	service.Spec.ExternalName = "first"
	Expect(k8s.Create(ctx, secretFor(service))).To(Succeed())
	service.Spec.ClusterIP = "second"
	Expect(k8s.Update(ctx, service)).To(Succeed())
})
