// Package patches has specs in each style, for patches to be written for. They are never run.
package patches

import (
	"context"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const timeout, interval = 10 * time.Second, 250 * time.Millisecond

var (
	ctx    = context.Background()
	k8s    client.Client
	answer string
)

func mustCreate(ctx context.Context, c client.Client, object client.Object) {
	Expect(c.Create(ctx, object)).To(Succeed())
}

func expectGuarded(ctx context.Context, c client.Client, pod *corev1.Pod) {
	Eventually(func(g Gomega) {
		read := &corev1.Pod{}
		g.Expect(c.Get(ctx, client.ObjectKeyFromObject(pod), read)).To(Succeed())
		g.Expect(read.Finalizers).To(ContainElement("example.com/guard"))
	}, timeout, interval).Should(Succeed())
}
