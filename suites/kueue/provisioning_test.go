package kueue_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/unflake/unflake/fixtures"
	"github.com/unflake/unflake/fixtures/kueue"
)

var _ = Describe("Provisioning", func() {
	withKueue(kueue.Options{Provisioning: true})

	// The scenario of Kueue PR 3170, with its fix: both queues are Active before the quota is reserved.
	It("rejects the workload when provisioning fails, with the waits", func() {
		check := provisioningCheck()
		wl := queues.Workload(queues.Chain(fixtures.Checks(check)).LocalQueue)
		wl.ReserveQuota()
		wl.ProvisioningRequest(check).Fail()
		Eventually(wl.Get).Should(fixtures.BeDeactivated())
	})

	It("holds the workload back while another check stays pending", func() {
		check, pending := provisioningCheck(), queues.AdmissionCheck(fixtures.Pending())
		q := queues.Chain(fixtures.Checks(check, pending), fixtures.Inactive("AdmissionCheckInactive"))
		wl := queues.Workload(q.LocalQueue)
		Eventually(wl.Get).Should(fixtures.BePending())
		Expect(q.LocalQueue.Get()).NotTo(fixtures.BeActive())
	})

	It("admits the workload when it is provisioned, until the capacity is revoked", func() {
		check := provisioningCheck()
		wl := queues.Workload(queues.Chain(fixtures.Checks(check)).LocalQueue)
		wl.ReserveQuota()
		request := wl.ProvisioningRequest(check)
		request.Provision()
		Eventually(wl.Get).Should(fixtures.BeAdmitted())
		request.Revoke()
		Eventually(wl.Get).Should(fixtures.BeDeactivated())
	})

	It("rejects the workload when the booking expires", func() {
		check := provisioningCheck()
		wl := queues.Workload(queues.Chain(fixtures.Checks(check)).LocalQueue)
		wl.ReserveQuota()
		wl.ProvisioningRequest(check).Expire()
		Eventually(wl.Get).Should(fixtures.BeDeactivated())
	})

	It("tries again after a failure", func() {
		check := provisioningCheck(fixtures.Field("spec.retryStrategy", map[string]int{"backoffLimitCount": 1, "backoffBaseSeconds": 1}))
		wl := queues.Workload(queues.Chain(fixtures.Checks(check)).LocalQueue)
		wl.ReserveQuota()
		first := wl.ProvisioningRequest(check)
		first.Fail()
		wl.CompleteEviction()
		wl.ReserveQuota()
		second := wl.ProvisioningRequest(check)
		Expect(second.Name()).NotTo(Equal(first.Name()))
		second.Provision()
		Eventually(wl.Get).Should(fixtures.BeAdmitted())
	})
})
