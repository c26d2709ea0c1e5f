//go:build defects

package juju_test

import (
	. "github.com/onsi/ginkgo/v2"

	"github.com/unflake/unflake/suites/incidents/juju"
)

var _ = It("Juju, defective, gives the extra unit a machine of its own", Label("expect:broken"), func() { deploy(juju.Deployer{}) })
