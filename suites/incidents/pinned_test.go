package incidents_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/onsi/ginkgo/v2/types"
	. "github.com/onsi/gomega"
)

// Each plan is pinned beside a variant that it must fail and one that it must not.
func TestPinnedPlans(t *testing.T) {
	for _, c := range []struct{ pkg, plan, fails, passes, invariant string }{
		{"gardener", "defective", "Gardener, defective", "when the machine fails first", "a machine is deleted"},
		{"gardener", "partial", "Gardener, partial", "when the scaler gives up first", "a machine is deleted"},
		{"metal3", "defective", "Metal3, defective", "Metal3, fixed", "powered off twice"},
		{"gce", "defective", "GCE, defective", "GCE, fixed", "each valid name"},
		{"gce", "partial", "GCE, partial", "GCE, fixed", "once a generation is handled"},
	} {
		t.Run(c.pkg+" "+c.plan, func(t *testing.T) {
			g, file := NewWithT(t), filepath.Join(t.TempDir(), "report.json")
			cmd := exec.Command("go", "test", "-count=1", "-tags=defects", "./"+c.pkg, "-ginkgo.focus="+c.fails, "-ginkgo.focus="+c.passes, "-ginkgo.json-report="+file)
			cmd.Env = append(os.Environ(), "INCIDENT_PLAN="+filepath.Join("plans", c.plan+".yaml"))
			out, _ := cmd.CombinedOutput() // one spec is meant to fail
			text, err := os.ReadFile(file)
			g.Expect(err).NotTo(HaveOccurred(), "%s", out)
			var reports []types.Report
			g.Expect(json.Unmarshal(text, &reports)).To(Succeed())

			ran := map[string]types.SpecReport{}
			for _, spec := range reports[0].SpecReports {
				ran[regexp.MustCompile(c.fails+"|"+c.passes).FindString(spec.FullText())] = spec
			}
			g.Expect(ran[c.fails].Failure.Message).To(ContainSubstring(c.invariant), "%s", out)
			g.Expect(ran[c.passes].State).To(Equal(types.SpecStatePassed), "%s", out)
		})
	}
}
