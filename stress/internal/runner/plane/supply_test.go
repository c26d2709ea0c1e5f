package plane

import (
	"testing"

	"github.com/onsi/gomega"
)

func TestAnUnusedPlaneIsKeptForTheProcessThatNeedsOne(t *testing.T) {
	g, k := gomega.NewWithT(t), kind{settings: "suite"}
	p := NewPool(t.TempDir(), func() int { return 4 })
	p.addTemplate(&template{settings: k.settings})
	// Two clones are said to be starting, so that the two waiting processes start none.
	p.cloning[k] = 2
	await := func(unused bool) <-chan *plane {
		lent := make(chan *plane, 1)
		go func() { lent <- p.awaitIdle(t.Context(), k, unused) }()
		return lent
	}
	needsUnused, takesAny := await(true), await(false)
	g.Eventually(func() int {
		p.mu.Lock()
		defer p.mu.Unlock()
		return p.waiting[k]
	}, "1m").Should(gomega.Equal(2))

	clone, returned := &plane{kind: k}, &plane{kind: k, used: true}
	p.mu.Lock()
	p.cloning[k]--
	p.idle = append(p.idle, clone)
	overtaker := p.takeIdle(k, false)
	p.changed.Broadcast()
	p.mu.Unlock()
	g.Expect(overtaker).To(gomega.BeNil())
	g.Eventually(needsUnused, "1m").Should(gomega.Receive(gomega.BeIdenticalTo(clone)))

	p.mu.Lock()
	p.idle = append(p.idle, returned)
	p.changed.Broadcast()
	p.mu.Unlock()
	g.Eventually(takesAny, "1m").Should(gomega.Receive(gomega.BeIdenticalTo(returned)))
	g.Expect(p.Stats().Clones).To(gomega.BeZero())

	p.idle = append(p.idle, clone)
	g.Expect(p.awaitIdle(t.Context(), k, false)).To(gomega.BeIdenticalTo(clone), "with no such process waiting, any may take it")
}
