package hunt

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/build/gocmd"
	"github.com/unflake/unflake/stress/internal/report"
	"github.com/unflake/unflake/stress/internal/runner"
	"github.com/unflake/unflake/stress/internal/search/schedule"
)

func TestFocus(t *testing.T) {
	n := newNames([]string{"Queue when [x] admits (a+b)", "Queue rejects", "TestA/b_c"})
	for text, want := range map[string][]int{
		"admits|rejects":    {0, 1},
		"[x] admits (a":     {0},
		"nothing like that": nil,
		"  \x1b[38;5;9m[FAIL]\x1b[0m Queue when [x] [It] admits (a+b) [area:core, slow]": {0},
		"Core Suite: [It] Queue rejects [slow]":                                          {1},
		"--- FAIL: TestA/b_c (0.31s)":                                                    {2},
	} {
		if got := n.focus(text); !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", text, got, want)
		}
	}
}

func TestShardsCoverEachSpecOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		suite := &build.Suite{}
		specs, shards := rapid.IntRange(1, 40).Draw(t, "specs"), rapid.IntRange(1, 12).Draw(t, "shards")
		parts, want := map[string][]int{}, map[string]int{}
		for i := range shards {
			var all []*target
			for _, n := range rapid.Permutation(slices.Collect(func(yield func(int) bool) {
				for n := 0; n < specs && yield(n); n++ {
				}
			})).Draw(t, "order") {
				all = append(all, &target{Target: schedule.Target{Suite: suite, Spec: runner.Spec{Name: fmt.Sprint(n)}}})
			}
			ours := shard(all, report.Shard{Index: i, Count: shards}, func(t *target) int64 { return int64(t.Spec.Name[0]) })
			if len(ours) == 0 {
				t.Fatalf("shard %d is idle", i)
			}
			for _, s := range ours {
				parts[s.Spec.Name] = append(parts[s.Spec.Name], s.part)
				want[s.Spec.Name] = max(1, s.parts)
			}
		}
		for n := range specs {
			got := parts[fmt.Sprint(n)]
			if len(got) == 0 || len(got) != want[fmt.Sprint(n)] || got[len(got)-1] != len(got)-1 {
				t.Fatalf("spec %d has the parts %v", n, got)
			}
		}
	})
}

func TestShardsAreBalancedByTheLastTimes(t *testing.T) {
	last := previous{specs: map[specKey]report.Spec{{name: "c"}: {ControlMs: 3000}}}
	for index, want := range []string{"c", "abd"} {
		var all []*target
		for _, name := range []string{"a", "b", "c", "d"} {
			all = append(all, &target{Target: schedule.Target{Suite: &build.Suite{}, Spec: runner.Spec{Name: name}}})
		}
		got := ""
		for _, ours := range shard(all, report.Shard{Index: index, Count: 2}, last.cost) {
			got += ours.Spec.Name
		}
		if got != want {
			t.Errorf("shard %d has %s, want %s", index, got, want)
		}
	}
}

func TestASmallPackageGoesToOneShard(t *testing.T) {
	const packages, shards = 20, 4
	var all []*target
	for p := range packages {
		suite := &build.Suite{Package: gocmd.Package{ImportPath: fmt.Sprint(p)}}
		for place := range maxBatch {
			all = append(all, &target{Target: schedule.Target{Suite: suite}, place: place})
		}
	}
	for index := range shards {
		ours := shard(all, report.Shard{Index: index, Count: shards}, previous{}.cost)
		if got := len(batchesOf(ours, len(all))); got != packages/shards {
			t.Errorf("shard %d has specs of %d packages", index, got)
		}
	}
}
