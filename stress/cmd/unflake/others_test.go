//go:build slow

package main

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/report"
)

func TestSlowOtherSpecs(t *testing.T) {
	p := newProject(t)
	p.commit()
	r := p.hunt(1, says("it fails after or beside: A disk is offered", "It leaves StorageClass fast behind", `controller "clerk"`), "./others")
	got := map[string]string{}
	for _, f := range r.Findings {
		got[f.Spec] = fmt.Sprintf("%s by %s: %s, after %d", f.Verdict, f.Polluter, f.Leaves, len(f.After))
	}
	want := map[string]string{
		"No disk is listed":    "polluted by A disk is offered: object, after 1",
		"No disk is found":     "polluted by A disk is offered: object, after 1",
		"Nobody sees an order": "polluted by A clerk sees an order: manager, after 1",
		"Prices are in euros":  "polluted by Prices can be in dollars: memory, after 1",
	}
	if !maps.Equal(got, want) {
		t.Fatalf("got  %q\nwant %q", got, want)
	}
	disks := slices.DeleteFunc(r.Findings, func(f report.Finding) bool { return f.Leaves != "object" })
	if disks[0].Group != disks[1].Group {
		t.Error("the victims of one polluter are not one group")
	}
	plan := filepath.Join(p.out, disks[0].Plan)
	p.run(1, says("1 of 1 runs failed"), "unflake", "replay", plan, "--count", "1")
	p.run(0, says("DeferCleanup(func(ctx SpecContext) {", "IsNotFound"), "unflake", "fix", p.out, "--write")
	p.run(0, nil, "unflake", "replay", plan, "--count", "1")
}

func TestSlowParallelTests(t *testing.T) {
	p := newProject(t)
	r := p.hunt(1, says("ConfigMap default/box"), "./parallel", "--", "-parallel=2")
	if f := r.Findings[0]; f.Verdict != judge.Polluted || f.Polluter == f.Spec || !strings.HasPrefix(f.Polluter, "TestSizes/") || f.IsPatchable() {
		t.Errorf("got %+v", f)
	}
}
