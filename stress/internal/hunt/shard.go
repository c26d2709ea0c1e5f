package hunt

import (
	"cmp"
	"slices"

	"github.com/unflake/unflake/stress/internal/report"
)

// shard deals the specs out by their cost and name, which every machine sees alike, each to the shard that has
// least so far. With fewer specs than shards, the shards that get the same spec divide its orders.
func shard(all []*target, s report.Shard, cost func(*target) int64) []*target {
	if s.Count == 0 || len(all) == 0 {
		return all
	}
	slices.SortFunc(all, func(a, b *target) int {
		return cmp.Or(cmp.Compare(cost(b), cost(a)), cmp.Compare(a.Suite.ImportPath, b.Suite.ImportPath), cmp.Compare(a.Spec.Name, b.Spec.Name))
	})
	var runnable, ours []*target
	for _, t := range all {
		if !t.Spec.Pending {
			runnable = append(runnable, t)
		} else if s.Index == 0 {
			ours = append(ours, t)
		}
	}
	if n := len(runnable); n > 0 && n < s.Count {
		t := runnable[s.Index%n]
		t.part, t.parts = s.Index/n, (s.Count-s.Index%n+n-1)/n
		return append(ours, t)
	}
	loads := make([]int64, s.Count)
	for _, t := range runnable {
		lightest := slices.Index(loads, slices.Min(loads))
		loads[lightest] += cost(t)
		if lightest == s.Index {
			ours = append(ours, t)
		}
	}
	return ours
}
