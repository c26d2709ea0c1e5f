package inject

import (
	"fmt"
	"path"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/unflake/unflake/stress/internal/build/gocmd"
)

const (
	controllerRuntime = "sigs.k8s.io/controller-runtime"
	ginkgo            = "github.com/onsi/ginkgo/v2"
	gomega            = "github.com/onsi/gomega"

	oldestRuntime = "v0.16"
)

// known lists the releases that unflake is tested with. Other releases are tried too, except an older controller-runtime.
var known = []struct{ module, oldest, newest string }{
	{controllerRuntime, oldestRuntime, "v0.25"},
	{ginkgo, "v2.14", "v2.37"},
	{gomega, "v1.30", "v1.47"},
}

// Known names the releases that unflake is known to work with.
func Known() string {
	var ranges []string
	for _, k := range known {
		ranges = append(ranges, fmt.Sprintf("%s %s to %s", path.Base(strings.TrimSuffix(k.module, "/v2")), k.oldest, k.newest))
	}
	return strings.Join(ranges, ", ")
}

func newerThanKnown(v *gocmd.Version) bool {
	for _, k := range known {
		if k.module == v.Path && semver.Compare(semver.MajorMinor(v.Version), k.newest) > 0 {
			return true
		}
	}
	return false
}

// checkNotTooOld rejects an unsupported controller-runtime. It accepts any fork, since a fork's version is not meaningful.
func checkNotTooOld(v *gocmd.Version) error {
	if v.Path == controllerRuntime && v.Replace == nil && v.Version != "" && semver.Compare(v.Version, oldestRuntime) < 0 {
		return fmt.Errorf("unflake needs %s or later", oldestRuntime)
	}
	return nil
}
