package specs

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var _ = It("One customer leaves a mess", func() { order("mess") })

var _ = It("The next finds none", func(ctx SpecContext) {
	Expect(c.Get(ctx, client.ObjectKey{Namespace: "default", Name: "mess"}, &corev1.ConfigMap{})).NotTo(Succeed())
})
