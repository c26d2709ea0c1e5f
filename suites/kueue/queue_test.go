package kueue_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/unflake/unflake/fixtures"
	"github.com/unflake/unflake/fixtures/kueue"
)

var _ = Describe("A queue", func() {
	withKueue(kueue.Options{Scheduler: true})

	It("admits nothing while it is stopped", func() {
		q := queues.Chain()
		q.ClusterQueue.Stop("Hold")
		wl := queues.Workload(q.LocalQueue)
		Eventually(wl.Get).Should(fixtures.BePending())
		q.LocalQueue.Activate()
		Eventually(wl.Get).Should(fixtures.BeAdmitted())
	})

	It("admits more after its quota is raised", func() {
		q := queues.Chain(fixtures.Quota("cpu", "1"))
		wl := queues.Workload(q.LocalQueue, fixtures.Request("cpu", "2"))
		q.ClusterQueue.Update(fixtures.Quota("cpu", "2"))
		Eventually(wl.Get).Should(fixtures.BeAdmitted())
	})

	It("keeps a check that it uses from being deleted", func() {
		q := queues.Chain(fixtures.NewChecks(1))
		q.Checks[0].Delete()
		Consistently(q.Checks[0].Get).Should(HaveField("GetDeletionTimestamp()", Not(BeNil())))
		q.ClusterQueue.Delete()
		q.Checks[0].AwaitGone()
	})
})
