//go:build defects

package gardener_test

import (
	. "github.com/onsi/ginkgo/v2"

	"github.com/unflake/unflake/suites/incidents/gardener"
)

var _ = Describe("Gardener,", Label("expect:race"), func() {
	It("defective, keeps the replacement", func() {
		loseMachine(gardener.Controllers{Variant: gardener.Defective, FailAfter: soon, ScaleAfter: late})
	})
	It("partial, keeps the replacement", func() {
		loseMachine(gardener.Controllers{Variant: gardener.Partial, FailAfter: late, ScaleAfter: soon})
	})
})
