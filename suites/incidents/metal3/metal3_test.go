package metal3_test

import (
	"context"
	"errors"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unflake/unflake/harness"
	"github.com/unflake/unflake/suites/incidents/incident"
	"github.com/unflake/unflake/suites/incidents/metal3"
)

func TestMetal3(t *testing.T) { incident.Run(t, metal3.AddToScheme) }

var _ = It("Metal3, fixed, reboots an unhealthy host once", func() { remediate(metal3.Controllers{Fixed: true}) })

func remediate(c metal3.Controllers) {
	ns := incident.Start(c.Setup)
	host := &metal3.Host{ObjectMeta: incident.Named(ns, "host"), PoweredOn: true}
	node := &metal3.Node{ObjectMeta: host.ObjectMeta}

	powerOffs := 0
	incident.Env.Never(GinkgoT(), ns, "a host is powered off twice for one fault", func(c harness.Change) bool {
		if c.Old != nil && c.New != nil && c.Old.(*metal3.Host).PoweredOn && !c.New.(*metal3.Host).PoweredOn {
			powerOffs++
		}
		return powerOffs > 1
	}, &metal3.Host{})
	incident.Env.Always(GinkgoT(), ns, "a Node is deleted only while its host is off", func(c harness.Change) error {
		then := &metal3.Host{}
		if c.New != nil {
			return nil
		}
		if err := c.Reader.Get(context.Background(), client.ObjectKeyFromObject(c.Old), then); err != nil || !then.PoweredOn {
			return err
		}
		return errors.New("the host was on")
	}, &metal3.Node{})

	incident.Create(node, host)
	Eventually(incident.Current(node)).Should(HaveField("Ready", true))
	incident.Env.Quiet(GinkgoT())
	Eventually(incident.Current(host)).Should(And(HaveField("Unhealthy", false), HaveField("PoweredOn", true)))
}
