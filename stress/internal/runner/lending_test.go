package runner

import (
	"fmt"
	"net"
	"testing"

	"github.com/unflake/unflake/stress/internal/runner/plane"
)

// Each test in the sample checks that its control plane is pristine, and then leaves state
// behind. If it passes again on the same control plane, the reuse is undetectable.
func TestTheNextTrialCannotTell(t *testing.T) {
	b := newBench(t, "./lent")
	b.pool.stopSpares() // they would start at any time, and be counted
	for _, c := range []struct {
		test string
		// replaces is set if the control plane cannot be verified clean afterwards, and so must be replaced.
		replaces bool
	}{
		{"TestLeftovers", false}, {"TestOlderObjects", false}, {"TestOwnCRD", false}, {"TestOwnWebhookConfiguration", false},
		{"TestOwnRole", false}, {"TestServiceAddresses", false}, {"TestKubeConfigAndKubectl", false}, {"TestIsKilledHalfway", false},
		{"TestStopEndsItsConnections", false}, {"TestLimitsInAGeneratedNamespace", false}, {"TestWebhooksCRDsAndFlags", false},
		{"TestThreeAtOnce", false}, {"TestStartsOneEnvironmentTwice", false}, {"TestLimits", true}, {"TestStopsItsAPIServer", true},
	} {
		t.Run(c.test, func(t *testing.T) {
			job, before := Job{Spec: Spec{Name: c.test, Test: c.test, Plain: true}}, b.pool.Stats().Planes.Replaced
			first := b.run(t, job)[0]
			started := b.pool.Stats().Planes.Started
			second := b.run(t, job)[0]
			if first.Failure != nil || second.Failure != nil || first.Skipped != "" {
				t.Fatalf("the first run had the failure %+v, and the second %+v", first.Failure, second.Failure)
			}
			must(b.pool.Acquire(t.Context())).Release() // wait for the last reset to finish
			planes := b.pool.Stats().Planes
			if replaced := planes.Replaced > before; replaced != c.replaces || planes.Started > started && !c.replaces {
				t.Errorf("replaced: %t (%s); the second run started %d planes", replaced, planes.Why, planes.Started-started)
			}
		})
	}
	for _, test := range []string{"TestWebhooksCRDsAndFlags", "TestKubeConfigAndKubectl"} {
		t.Run("on a clone/"+test, func(t *testing.T) {
			job := Job{Spec: Spec{Name: test, Test: test, Plain: true}}
			b.run(t, job)
			before := b.pool.Stats().Planes
			job.UnusedPlane = true
			o := b.run(t, job)[0]
			if after := b.pool.Stats().Planes; !o.Passed() || !o.NewPlane || after.Clones != before.Clones+1 || after.Started != before.Started+1 {
				t.Errorf("got the failure %+v, a new plane: %t, and went from %+v to %+v", o.Failure, o.NewPlane, before, after)
			}
		})
	}

	must(b.pool.Acquire(t.Context())).Release()
	webhookPort := func(terms plane.Terms) int {
		loan := b.pool.planes.Loan(terms)
		defer loan.Close(true)
		request, args := b.pool.options.requestFor([]Job{{Spec: Spec{Name: "TestLeftovers", Test: "TestLeftovers", Plain: true}}})
		must(b.pool.runProcess(t.Context(), b.suite, loan, request, args, firstLimit))
		return loan.WebhookPorts()[0]
	}
	port := webhookPort(plane.Terms{Unused: true})
	thief := must(net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)))
	defer func() { _ = thief.Close() }()
	if webhookPort(plane.Terms{}) == port {
		t.Error("a trial got a plane whose webhook port is taken")
	}
}
