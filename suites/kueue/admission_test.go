package kueue_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/unflake/unflake/fixtures"
	"github.com/unflake/unflake/fixtures/kueue"
)

var _ = Describe("Admission", func() {
	withKueue(kueue.Options{Scheduler: true})

	It("admits workloads in order as quota comes free", func() {
		q := queues.Chain(fixtures.Quota("cpu", "1"), fixtures.Field("spec.queueingStrategy", "StrictFIFO"))
		running := queues.Workload(q.LocalQueue)
		Eventually(running.Get).Should(fixtures.BeAdmitted())
		older := queues.Workload(q.LocalQueue)
		younger := queues.Workload(q.LocalQueue, fixtures.After(older))
		Eventually(older.Get).Should(fixtures.BePending())

		running.Finish()
		Eventually(older.Get).Should(fixtures.BeAdmitted())
		Expect(younger.Get()).NotTo(fixtures.BeAdmitted())
	})

	It("admits a workload once all its checks are ready", func() {
		q := queues.Chain(fixtures.NewChecks(2))
		wl := queues.Workload(q.LocalQueue)
		wl.SetCheck(q.Checks[0], fixtures.Ready)
		Expect(wl.Get()).To(And(fixtures.HaveQuotaReserved(), Not(fixtures.BeAdmitted())))
		wl.SetCheck(q.Checks[1], fixtures.Ready)
		Eventually(wl.Get).Should(fixtures.BeAdmitted())
	})

	It("deactivates a workload that a check rejects", func() {
		q := queues.Chain(fixtures.NewChecks(1))
		wl := queues.Workload(q.LocalQueue)
		wl.SetCheck(q.Checks[0], fixtures.Rejected)
		Eventually(wl.Get).Should(fixtures.BeDeactivated())
	})

	It("preempts a workload of lower priority", func() {
		q := queues.Chain(fixtures.Quota("cpu", "1"), fixtures.Field("spec.preemption.withinClusterQueue", "LowerPriority"))
		low := queues.Workload(q.LocalQueue)
		Eventually(low.Get).Should(fixtures.BeAdmitted())
		high := queues.Workload(q.LocalQueue, fixtures.Priority(queues.WorkloadPriorityClass(100)))
		Eventually(low.Get).Should(fixtures.BeEvicted("Preempted"))
		low.CompleteEviction()
		Eventually(high.Get).Should(fixtures.BeAdmitted())
	})

	It("borrows from another queue in the cohort", func() {
		cohort := queues.Cohort()
		queues.ClusterQueue(fixtures.InCohort(cohort), fixtures.Quota("cpu", "4"))
		q := queues.Chain(fixtures.InCohort(cohort), fixtures.Quota("cpu", "1"))
		wl := queues.Workload(q.LocalQueue, fixtures.Request("cpu", "3"))
		Eventually(wl.Get).Should(fixtures.BeAdmitted())
	})

	It("keeps its admissions across a restart", func() {
		q := queues.Chain(fixtures.Quota("cpu", "1"))
		first := queues.Workload(q.LocalQueue)
		Eventually(first.Get).Should(fixtures.BeAdmitted())
		manager.Restart(GinkgoT())
		// Only the workload controller marks an inactive workload, so this waits until it runs again.
		Eventually(queues.Workload(q.LocalQueue, fixtures.Field("spec.active", false)).Get).Should(fixtures.BeEvicted())
		second := queues.Workload(q.LocalQueue)
		Eventually(second.Get).Should(fixtures.BePending())
		first.Finish()
		Eventually(second.Get).Should(fixtures.BeAdmitted())
	})
})
