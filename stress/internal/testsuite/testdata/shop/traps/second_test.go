package traps

import (
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
)

// Right: a finding. It fails whenever a new second begins between the two creations.
var _ = It("Items of one age are sorted by name", func() {
	start(items("packer", pack))
	b := create()
	a := item()
	a.Name = "another"
	Expect(k8s.Create(ctx, a)).To(Succeed())
	queue := []*corev1.ConfigMap{b, a}
	slices.SortFunc(queue, func(x, y *corev1.ConfigMap) int {
		if c := x.CreationTimestamp.Compare(y.CreationTimestamp.Time); c != 0 {
			return c
		}
		return strings.Compare(x.Name, y.Name)
	})
	Expect(queue[0].Name).To(Equal("another"))
})
