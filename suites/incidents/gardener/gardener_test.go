package gardener_test

import (
	"context"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unflake/unflake/harness"
	"github.com/unflake/unflake/suites/incidents/gardener"
	"github.com/unflake/unflake/suites/incidents/incident"
)

func TestGardener(t *testing.T) { incident.Run(t, gardener.AddToScheme) }

const soon, late = 300 * time.Millisecond, time.Second

var _ = Describe("Gardener, fixed,", func() {
	It("keeps the replacement when the machine fails first", func() {
		loseMachine(gardener.Controllers{Variant: gardener.Fixed, FailAfter: soon, ScaleAfter: late})
	})
	It("keeps the replacement when the scaler gives up first", func() {
		loseMachine(gardener.Controllers{Variant: gardener.Fixed, FailAfter: late, ScaleAfter: soon})
	})
})

func loseMachine(c gardener.Controllers) {
	ns := incident.Start(c.Setup)
	pool := &gardener.Pool{ObjectMeta: incident.Named(ns, "workers"), Replicas: 1}
	incident.Env.Never(GinkgoT(), ns, "a machine is deleted that has not Failed and that the scaler did not name", func(c harness.Change) bool {
		if c.New != nil {
			return false
		}
		m, then := c.Old.(*gardener.Machine), &gardener.Pool{}
		Expect(c.Reader.Get(context.Background(), client.ObjectKeyFromObject(pool), then)).To(Succeed())
		return m.Phase != gardener.Failed && !m.Marked && !slices.Contains(then.Removals, m.Name)
	}, &gardener.Machine{})

	incident.Create(pool)
	incident.Env.Quiet(GinkgoT())
	Eventually(func(g Gomega) {
		machines := &gardener.MachineList{}
		g.Expect(incident.Env.Client.List(context.Background(), machines, client.InNamespace(ns))).To(Succeed())
		g.Expect(incident.Current(pool)()).To(HaveField("Replicas", len(machines.Items)))
		g.Expect(machines.Items).NotTo(ContainElement(HaveField("Phase", Not(Equal(gardener.Running)))))
	}).Should(Succeed())
}
