//go:build defects

package kueue_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/unflake/unflake/fixtures"
	"github.com/unflake/unflake/fixtures/kueue"
)

// enough is a pause that is long enough, nearly always.
const enough = 500 * time.Millisecond

var _ = Describe("Provisioning", Label("expect:race"), func() {
	withKueue(kueue.Options{Provisioning: true})

	// The scenario of Kueue PR 3170: the quota may be reserved before the queues are Active.
	It("rejects the workload when provisioning fails, without the waits", func() {
		check := provisioningCheck()
		wl := queues.Workload(queues.Chain(fixtures.Checks(check), fixtures.NoWait()).LocalQueue)
		time.Sleep(enough)
		wl.ReserveQuota()
		wl.ProvisioningRequest(check).Fail()
		Eventually(wl.Get).Should(fixtures.BeDeactivated())
	})
})

var _ = Describe("A naive spec", Label("expect:race"), func() {
	withKueue(kueue.Options{Scheduler: true})

	It("deletes a check before its finalizer is there", func() {
		check := queues.AdmissionCheck(fixtures.NoWait())
		queues.Chain(fixtures.Checks(check))
		time.Sleep(enough)
		check.Delete()
		Consistently(check.Get).Should(HaveField("GetDeletionTimestamp()", Not(BeNil())))
	})

	It("updates a queue without a retry on conflict", func(ctx SpecContext) {
		q := queues.Chain(fixtures.Quota("cpu", "1"))
		wl := queues.Workload(q.LocalQueue)
		Eventually(wl.Get).Should(fixtures.BeAdmitted())
		time.Sleep(3 * enough)

		var cq v1beta2.ClusterQueue
		Expect(env.Client.Get(ctx, q.ClusterQueue.Key(), &cq)).To(Succeed())
		cq.Spec.QueueingStrategy = v1beta2.StrictFIFO
		Expect(env.Client.Update(ctx, &cq)).To(Succeed())
	})

	// A race in Kueue itself: its scheduler gives up on a Workload whose namespace it has not cached.
	It("takes Active queues to be enough for the scheduler", func() {
		cq := queues.ClusterQueue()
		newTeam := fixtures.New(GinkgoT(), env.Client, fixtures.Options{Namespace: env.Namespace(GinkgoT())})
		lq := newTeam.LocalQueue(cq, fixtures.NoWait())
		Eventually(lq.Get).Should(fixtures.BeActive())
		Eventually(newTeam.Workload(lq).Get).Should(fixtures.BeAdmitted())
	})

	// A race in Kueue itself: a Workload that finishes before the workload controller has started
	// again keeps its quota for good.
	It("finishes a workload while the manager starts again", func() {
		q := queues.Chain(fixtures.Quota("cpu", "1"))
		first := queues.Workload(q.LocalQueue)
		Eventually(first.Get).Should(fixtures.BeAdmitted())
		manager.Restart(GinkgoT())
		second := queues.Workload(q.LocalQueue)
		Eventually(second.Get).Should(fixtures.BePending())
		first.Finish()
		Eventually(second.Get).Should(fixtures.BeAdmitted())
	})

	It("asserts a state that passes by", func() {
		// Kueue deactivates the workload when its time is up.
		wl := queues.Workload(queues.Chain().LocalQueue, fixtures.Field("spec.maximumExecutionTimeSeconds", 2))
		Eventually(wl.Get).Should(And(fixtures.BeAdmitted(), Not(fixtures.BeDeactivated())))
	})
})
