package juju_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unflake/unflake/harness"
	"github.com/unflake/unflake/suites/incidents/incident"
	"github.com/unflake/unflake/suites/incidents/juju"
)

func TestJuju(t *testing.T) { incident.Run(t, juju.AddToScheme) }

var _ = It("Juju, fixed, gives the extra unit a machine of its own", func() { deploy(juju.Deployer{Fixed: true}) })

func deploy(d juju.Deployer) {
	ns := incident.Start(d.Setup)
	bundle := &juju.Bundle{ObjectMeta: incident.Named(ns, "bundle"), Machines: []string{"0", "1", "2"}, Applications: []juju.Application{
		{Name: "compute", Units: 3, To: []string{"0", "1"}},
		{Name: "monitor", Units: 1, To: []string{"2"}},
	}}
	declared := bundle.DeepCopy()
	incident.Env.Never(GinkgoT(), ns, "a declared machine holds a unit that was not directed to it", func(c harness.Change) bool {
		m, ok := c.New.(*juju.Machine)
		return ok && slices.Contains(declared.Machines, m.Name) && slices.ContainsFunc(m.Units, func(unit string) bool {
			return !slices.ContainsFunc(declared.Applications, func(a juju.Application) bool {
				return strings.HasPrefix(unit, a.Name+"/") && slices.Contains(a.To, m.Name)
			})
		})
	}, &juju.Machine{})

	incident.Create(bundle)
	Eventually(incident.Current(bundle)).Should(HaveField("Deployed", true))
	machines := &juju.MachineList{}
	Expect(incident.Env.Client.List(context.Background(), machines, client.InNamespace(ns))).To(Succeed())
	Expect(machines.Items).To(ContainElement(HaveField("Units", ContainElement("compute/2"))))
}
