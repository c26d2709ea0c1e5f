package gce_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unflake/unflake/harness"
	"github.com/unflake/unflake/suites/incidents/gce"
	"github.com/unflake/unflake/suites/incidents/incident"
)

func TestGce(t *testing.T) { incident.Run(t, gce.AddToScheme) }

var _ = It("GCE, fixed, deletes every doomed instance", func() { doomTwo(gce.Fixed) })

// allDeleting checks the instances as they were at a change.
func allDeleting(c harness.Change, names []string) error {
	all := &gce.InstanceList{}
	err := c.Reader.List(context.Background(), all, client.InNamespace(c.New.GetNamespace()))
	for _, i := range all.Items {
		if slices.Contains(names, i.Name) && i.DeletedBy == "" {
			return fmt.Errorf("instance %s is not being deleted", i.Name)
		}
	}
	return err
}

func doomTwo(v gce.Variant) {
	ns := incident.Start(gce.Setup(v))
	// The partial variant gives this one up on purpose.
	if v != gce.Partial {
		incident.Env.Always(GinkgoT(), ns, "each valid name in a finished operation is being deleted", func(c harness.Change) error {
			if op, ok := c.New.(*gce.DeleteOp); ok && op.Result != "" {
				return allDeleting(c, op.Names)
			}
			return nil
		}, &gce.DeleteOp{})
	}
	incident.Env.Always(GinkgoT(), ns, "once a generation is handled, all its doomed instances are being deleted", func(c harness.Change) error {
		if g, ok := c.New.(*gce.Group); ok && g.Status.HandledGeneration == g.Generation {
			return allDeleting(c, g.Spec.Doomed)
		}
		return nil
	}, &gce.Group{})

	a, b := &gce.Instance{ObjectMeta: incident.Named(ns, "a")}, &gce.Instance{ObjectMeta: incident.Named(ns, "b")}
	group := &gce.Group{ObjectMeta: incident.Named(ns, "group"), Spec: gce.GroupSpec{Doomed: []string{"a"}}}
	incident.Create(a, b, group)
	Eventually(incident.Current(a)).ShouldNot(HaveField("DeletedBy", ""))

	time.Sleep(300 * time.Millisecond)
	both := group.DeepCopy()
	both.Spec.Doomed = []string{"a", "b"}
	Expect(incident.Env.Client.Patch(context.Background(), both, client.MergeFrom(group))).To(Succeed())
	Eventually(incident.Current(group)).Should(HaveField("Status.HandledGeneration", both.Generation))
}
