//go:build slow

package main

import (
	"strings"
	"testing"

	"github.com/unflake/unflake/stress/internal/judge"
)

// TestSlowWaits hunts twenty correct specs that wait in twenty ways, and their racy twins.
func TestSlowWaits(t *testing.T) {
	p := newProject(t)
	r := p.hunt(1, nil, "./waits", "--quick")
	if len(r.Specs) != 40 {
		t.Fatalf("got %d specs", len(r.Specs))
	}
	for _, s := range r.Specs {
		correct := s.Verdict == judge.Clean || s.Verdict == judge.Slow
		if twin := strings.HasSuffix(s.Name, "_twin"); twin && s.Verdict != judge.Race || !twin && !correct {
			t.Errorf("%s is %s (%s)", s.Name, s.Verdict, s.Detail())
		}
	}
}
