//go:build defects

package gce_test

import (
	. "github.com/onsi/ginkgo/v2"

	"github.com/unflake/unflake/suites/incidents/gce"
)

var _ = Describe("GCE,", Label("expect:race"), func() {
	It("defective, deletes every doomed instance", func() { doomTwo(gce.Defective) })
	It("partial, deletes every doomed instance", func() { doomTwo(gce.Partial) })
})
