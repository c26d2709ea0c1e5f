//go:build slow

package main

import (
	"cmp"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/unflake/unflake/stress/internal/judge"
)

// TestLatestAndOldest hunts on the oldest, a middle and the newest libraries, in each kind of
// build. Each compiles Kubernetes' client anew, so it is for the nightly job.
func TestLatestAndOldest(t *testing.T) {
	versions := []struct{ runtime, ginkgo, gomega, layout string }{
		{"v0.16.6", "v2.14.0", "v1.30.0", "go mod vendor"},
		{"v0.21.0", "v2.22.0", "v1.36.1", "go work init ."},
		{"v0.25.3", "v2.37.0", "v1.47.1", "go mod edit -replace sigs.k8s.io/controller-runtime=sigs.k8s.io/controller-runtime@v0.25.3"},
	}
	for _, c := range versions {
		t.Run(c.runtime, func(t *testing.T) {
			p := newBareProject(t)
			p.write("go.mod", "module example.com/shop\ngo 1.22\nrequire (\nsigs.k8s.io/controller-runtime "+c.runtime+"\ngithub.com/onsi/ginkgo/v2 "+c.ginkgo+"\ngithub.com/onsi/gomega "+c.gomega+"\n)\n")
			p.run(0, nil, "sh", "-c", "go mod tidy && "+c.layout)
			p.run(0, says("controller-runtime "+c.runtime, "ginkgo/v2 "+c.ginkgo), "unflake", "doctor", "./specs")
			huntsEveryKindOfPoint(p)
			p.run(0, nil, "go", "mod", "verify")
		})
	}
}

func TestSlowTooOld(t *testing.T) {
	p := newBareProject(t)
	p.write("go.mod", "module example.com/shop\ngo 1.22\nrequire sigs.k8s.io/controller-runtime v0.15.3\n")
	p.run(0, nil, "go", "mod", "tidy")
	p.hunt(2, says("controller-runtime v0.15.3 cannot be instrumented"), "./specs")
}

func TestSlowDataRace(t *testing.T) {
	p := newProject(t)
	r := p.hunt(1, says("data race"), "./racy", "--quick", "--", "-race")
	p.wantVerdicts(r, map[string][]judge.Verdict{"TestCounter": {judge.Broken}, "TestAfterAReconcile": {judge.Broken, judge.Flaky}})
}

// newBareProject leaves out the packages whose imports would make go mod tidy take newer libraries.
func newBareProject(t *testing.T) project {
	p := newProject(t)
	for _, entry := range must(os.ReadDir(p.dir)) {
		if entry.IsDir() && entry.Name() != "specs" && entry.Name() != "stamp" {
			must(0, os.RemoveAll(filepath.Join(p.dir, entry.Name())))
		}
	}
	return p
}

// TestLatest is for the nightly job. A release of a library can break it at any time, so CI leaves it out.
func TestLatest(t *testing.T) {
	p := newProject(t)
	p.write("go.mod", "module example.com/shop\ngo 1.22\n")
	p.run(0, nil, "sh", "-c", "go get sigs.k8s.io/controller-runtime@latest github.com/onsi/ginkgo/v2@latest github.com/onsi/gomega@latest github.com/stretchr/testify@latest && go mod tidy")
	p.Log(p.run(0, nil, "unflake", "doctor", "./specs", "./waits"))
	huntsEveryKindOfPoint(p)
}

func huntsEveryKindOfPoint(p project) {
	r := p.hunt(1, nil, "example.com/shop/specs", "--focus", "soon|has a fixed name", "--quick")
	p.wantVerdicts(r, map[string][]judge.Verdict{racySpec: {judge.Race}, "An order has a fixed name": {judge.Clean}})
	held := slices.Collect(maps.Keys(r.Specs[1].Held))
	for _, kind := range []string{"start packer", "watch configmaps", "handler packer", "request packer", "reconcile packer", "test "} {
		if !slices.ContainsFunc(held, func(point string) bool { return strings.HasPrefix(point, kind) }) {
			p.Errorf("no site %q was held: %q", kind, held)
		}
	}
	if slices.ContainsFunc(held, func(point string) bool { return strings.HasPrefix(point, "request background list") }) {
		p.Errorf("an informer's list is a site: %q", held)
	}
}

// TestLatestGo runs fix on a module that asks for the newest Go, which unflake itself may not have been built with.
func TestLatestGo(t *testing.T) {
	p := newProject(t)
	newest := cmp.Or(os.Getenv("LATEST_GO"), strings.TrimSpace(string(must(exec.Command("go", "env", "GOVERSION").Output()))))
	p.env = append(p.env, "GOTOOLCHAIN="+newest)
	p.run(0, nil, "go", "mod", "edit", "-go", strings.TrimPrefix(newest, "go"))
	p.commit()
	p.hunt(1, nil, "./traps", "--focus", "^A parcel is packed$")
	p.run(0, says("+\tEventually(func(g Gomega) {"), "unflake", "fix", p.out)
}
