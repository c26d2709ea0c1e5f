package patches

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var _ = Describe("A pod", func() {
	var pod *corev1.Pod
	BeforeEach(func() {
		pod = &corev1.Pod{}
		mustCreate(ctx, k8s, pod)
	})

	It("is deleted", func() {
		Eventually(func() string { return answer }, timeout, interval).ShouldNot(BeEmpty())
		// It is in use by now.
		Expect(k8s.Delete(ctx, pod)).To(Succeed())
	})

	It("is read", func() {
		Expect(k8s.Get(ctx, client.ObjectKeyFromObject(pod), pod)).To(Succeed())
		// The keeper has been here.
		Expect(pod.Finalizers).To(HaveLen(1)) // just one
	})

	It("asks a mock", func() {
		mustCreate(ctx, k8s, &corev1.Secret{})
		answer = "yes"
		secret := &corev1.Secret{}
		mustCreate(ctx, k8s, secret)
		answer = secret.Name
	})

	It("has its node labelled", func() {
		node := &corev1.Node{}
		Expect(k8s.Get(ctx, client.ObjectKey{Name: "one"}, node)).To(Succeed())
		node.Labels["busy"] = "yes"
		Expect(k8s.Update(ctx, node)).To(Succeed())
	})
})

var _ = It("A node is counted", func() {
	names := nodeNames()
	Expect(names).To(ConsistOf("one"))
})

func nodeNames() (names []string) {
	nodes := &corev1.NodeList{}
	if k8s.List(ctx, nodes) == nil {
		for _, node := range nodes.Items {
			names = append(names, node.Name)
		}
	}
	return names
}
