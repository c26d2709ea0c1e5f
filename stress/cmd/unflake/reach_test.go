//go:build slow

package main

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/report"
)

// TestSlowReach hunts what lies outside a manager's own controllers, each time beside a correct twin.
func TestSlowReach(t *testing.T) {
	p := newProject(t)
	r := p.hunt(1, says("nothing runs beside it"), "./reach", "--quick")
	points := map[string][]string{
		"Without a manager a cache":                                  {"watch configmaps"},
		"Without a manager a controller on a cluster of its own":     {"start unmanaged", "reconcile unmanaged", "request unmanaged patch", "watch configmaps"},
		"Without a manager a wrapped controller on a ready informer": {"start inner", "handler inner", "reconcile inner"},
		"Without a manager a workqueue":                              {"handler queue.Packer add", "request queue.Packer patch", "watch configmaps"},
		"The API server with a new role":                             {"server apiserver clusterrolebindings"},
		"The API server with a new webhook":                          {"server apiserver validatingwebhookconfigurations", "request webhook get"},
		"The API server with a new CRD":                              {"server apiserver customresourcedefinitions"},
		"The API server with a webhook that reads a cache":           {"watch configmaps"},
	}
	want := map[string][]judge.Verdict{"Without a manager a reconcile by hand": {judge.Clean}}
	for name := range points {
		want[name+" sleeps"] = []judge.Verdict{judge.Race}
		want[name+" waits"] = []judge.Verdict{judge.Clean, judge.Slow}
	}
	p.wantVerdicts(r, want)
	var evidence report.Evidence
	queued := r.Findings[slices.IndexFunc(r.Findings, func(f report.Finding) bool { return f.Spec == "Without a manager a workqueue sleeps" })]
	must(0, json.Unmarshal(must(os.ReadFile(filepath.Join(p.out, queued.Evidence))), &evidence))
	if !slices.ContainsFunc(evidence.Passing.Trace, func(e model.Event) bool { return e.Type == model.Read && e.Actor == "queue.Packer" && e.Version != "" }) {
		t.Error("the read from a lister was not seen")
	}
	for _, s := range r.Specs {
		held := slices.Collect(maps.Keys(s.Held))
		for _, point := range points[strings.TrimSuffix(s.Name, " waits")] {
			if !slices.ContainsFunc(held, func(name string) bool { return strings.HasPrefix(name, point) }) {
				t.Errorf("%s: no site %q was held: %q", s.Name, point, held)
			}
		}
	}
}

func TestSlowSteps(t *testing.T) {
	p := newProject(t)
	p.wantVerdicts(p.hunt(1, nil, "./steps", "--quick", "--focus", "looks", "--focus", "TestSleeps/looks"), map[string][]judge.Verdict{
		"TestSleeps/looks": {judge.Race}, "Sleeps looks": {judge.Race}, "TestWaits/looks": {judge.Clean}, "Waits looks": {judge.Clean},
		"TestAfterARace/looks": {judge.Clean},
	})
}

func TestSlowSharedState(t *testing.T) {
	p := newProject(t)
	r := p.hunt(0, says("give each process its own"), "./shared", "--workers", "3", "--budget", "1h")
	// Its failures beside other trials confirm nothing, and are not lost either.
	p.wantVerdicts(r, map[string][]judge.Verdict{"TestLedger": {judge.Unconfirmed}})
	if len(r.Notes) != 1 || len(r.Remarks) == 0 {
		t.Errorf("got the notes %v and the remarks %v", r.Notes, r.Remarks)
	}
}
