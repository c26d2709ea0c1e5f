//go:build slow

package main

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/unflake/unflake/stress/internal/judge"
)

func TestSlowRemedies(t *testing.T) {
	p := newProject(t)
	r := p.hunt(1, nil, "./traps", "./cleanup", "./byhand", "--focus", "bookkeeper|it is sealed|fake clock|takes a Gomega|swept away|Secret comes late|TestPacker|ThroughACache")
	for spec, want := range map[string][]string{
		"A crate stays heavy beside a bookkeeper":                    {"data.weight = heavy"},
		"An item is edited before it is sealed":                      {"too late", "make the write at sealed_test.go"},
		"An item expires on a fake clock":                            {"advances a fake clock", "has data.since set"},
		"A seen parcel is checked by a function that takes a Gomega": {"repeat the check at declined_test.go"},
		"A Secret is swept away":                                     {"make the read at sweep_test.go:24 go to the API server"},
		"Nothing wakes the controller when a Secret comes late":      {`make controller "locksmith" watch Secret objects`, "requeue"},
		"TestPacker":        {"the read at cleanup_test.go:44 and the check at cleanup_test.go:45"},
		"TestThroughACache": {"before byhand_test.go:18", "in the cache that the test reads", "inside a helper"},
	} {
		// A spec may have a second race: the expirer can also overwrite "since" from a stale cache.
		var said []string
		for _, f := range r.Findings {
			if f.Spec == spec {
				said = append(said, f.Changed+f.Try+f.NoPatch)
			}
		}
		hasAll := func(finding string) bool {
			return !slices.ContainsFunc(want, func(text string) bool { return !strings.Contains(finding, text) })
		}
		if !slices.ContainsFunc(said, hasAll) {
			t.Errorf("%q: none of %q has all of %q", spec, said, want)
		}
	}
	helper := filepath.Join(p.out, p.findingOf(r, "A seen parcel is checked by a function that takes a Gomega").Plan)
	p.run(0, says("expectPacked(g, cm)"), "unflake", "fix", helper, "--count", "3")
}

func TestSlowOnlyAFaultFailsAControllerThatIsNotIdempotent(t *testing.T) {
	p := newProject(t)
	p.hunt(0, nil, "./traps", "--focus", "is tallied once", "--quick")
	r := p.hunt(1, says("an injected error in place of its response"), "./traps", "--focus", "is tallied once", "--faults")
	if f := r.Findings[0]; !f.Fault || f.Verdict != judge.Race || f.IsPatchable() {
		t.Errorf("got %+v", f)
	}
}
