//go:build defects

package metal3_test

import (
	. "github.com/onsi/ginkgo/v2"

	"github.com/unflake/unflake/suites/incidents/metal3"
)

var _ = It("Metal3, defective, reboots an unhealthy host once", Label("expect:race"), func() { remediate(metal3.Controllers{}) })
