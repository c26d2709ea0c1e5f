//go:build slow

package main

import (
	"strings"
	"testing"

	"github.com/unflake/unflake/stress/internal/search"
)

// TestVersions hunts on the oldest, a middle and the newest libraries, in each kind of
// build. Each compiles Kubernetes' client anew.
func TestVersions(t *testing.T) {
	for _, c := range []struct{ runtime, ginkgo, gomega, layout string }{
		{"v0.19.0", "v2.20.0", "v1.34.1", "go mod vendor"},
		{"v0.21.0", "v2.22.0", "v1.36.1", "go work init ."},
		{"v0.25.3", "v2.34.0", "v1.44.0", "go mod edit -replace sigs.k8s.io/controller-runtime=sigs.k8s.io/controller-runtime@v0.25.3"},
	} {
		t.Run(c.runtime, func(t *testing.T) {
			p := newProject(t)
			p.write("go.mod", "module example.com/shop\ngo 1.22\nrequire (\nsigs.k8s.io/controller-runtime "+c.runtime+"\ngithub.com/onsi/ginkgo/v2 "+c.ginkgo+"\ngithub.com/onsi/gomega "+c.gomega+"\n)\n")
			p.run(0, nil, "sh", "-c", "go mod tidy && "+c.layout)
			p.run(0, says("controller-runtime "+c.runtime, "ginkgo/v2 "+c.ginkgo), "unflake", "doctor", "./specs")
			r := p.hunt(1, nil, "example.com/shop/specs", "--label-filter", "racy")
			p.wantVerdicts(r, map[string][]search.Verdict{racySpec: {search.Race}})
			for _, kind := range []string{"start packer", "handler packer", "request packer", "reconcile packer", "test "} {
				held := false
				for site := range r.Specs[0].Held {
					held = held || strings.HasPrefix(site, kind)
				}
				if !held {
					t.Errorf("no site %q was held: %v", kind, r.Specs[0].Held)
				}
			}
			for site := range r.Specs[0].Held {
				if strings.HasPrefix(site, "request background") && strings.Contains(site, "list") {
					t.Errorf("an informer's list is the site %q", site)
				}
			}
			p.run(0, nil, "go", "mod", "verify")
		})
	}

	t.Run("too old", func(t *testing.T) {
		p := newProject(t)
		p.write("go.mod", "module example.com/shop\ngo 1.22\nrequire sigs.k8s.io/controller-runtime v0.18.4\n")
		p.run(0, nil, "go", "mod", "tidy")
		p.hunt(2, says("controller-runtime v0.18.4 cannot be instrumented"), "./specs")
	})

	t.Run("data race", func(t *testing.T) {
		p := newProject(t)
		r := p.hunt(1, says("data race"), "./racy", "--", "-race")
		p.wantVerdicts(r, map[string][]search.Verdict{"TestCounter": {search.Broken}})
	})
}
