//go:build slow

package main

import (
	"testing"

	"github.com/unflake/unflake/stress/internal/judge"
)

// These races have a round that is sure to find them. The simulator of the search has those that need jitter's luck.
func TestSlowSearch(t *testing.T) {
	p := newProject(t)
	r := p.hunt(1, nil, "./traps", "--focus", "both marks|polled without its read|controller that polls|loop with a deadline")
	p.wantVerdicts(r, map[string][]judge.Verdict{
		"A parcel has both marks": {judge.Race}, "A packed item is resized by an update that is polled without its read": {judge.Race},
		"A wash is seen to run beside a controller that polls": {judge.Race}, "A loop with a deadline is patient": {judge.Clean, judge.Slow},
	})
	for _, s := range r.Specs {
		if s.JitterRuns == 0 || s.StartOrders == 0 {
			t.Errorf("got %+v", s)
		}
	}
}

func TestSlowAFlagThatNamesTheTrialsFolderCostsNoPlane(t *testing.T) {
	p := newProject(t)
	if r := p.hunt(0, nil, "./audit", "--workers", "1"); r.PlanesStarted != 1 || r.Specs[0].Verdict != judge.Clean {
		t.Errorf("%d planes were started for %+v", r.PlanesStarted, r.Specs)
	}
}
