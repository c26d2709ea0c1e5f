package hunt

import (
	"cmp"
	"slices"

	"github.com/unflake/unflake/stress/internal/report"
)

// Specs are dealt out in batches of neighbours, which share control planes and the predecessors in an Ordered container.
const (
	// maxBatch specs take several times as long as starting their package's control planes does.
	maxBatch = 12
	// minBatchesPerShard evens out the shards although the cost of a spec is only an estimate.
	minBatchesPerShard = 4
)

// shard deals the specs out by their cost and place, which every machine sees alike, each batch to the shard that has
// least so far. With fewer specs than shards, the shards that get the same spec divide its orders.
func shard(all []*target, s report.Shard, cost func(*target) int64) []*target {
	if s.Count == 0 || len(all) == 0 {
		return all
	}
	slices.SortFunc(all, byPlace)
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
	costOf := func(batch []*target) (sum int64) {
		for _, t := range batch {
			sum += cost(t)
		}
		return sum
	}
	batches := batchesOf(runnable, min(maxBatch, len(runnable)/(minBatchesPerShard*s.Count)))
	slices.SortStableFunc(batches, func(a, b []*target) int { return cmp.Compare(costOf(b), costOf(a)) })
	loads := make([]int64, s.Count)
	for _, batch := range batches {
		lightest := slices.Index(loads, slices.Min(loads))
		loads[lightest] += costOf(batch)
		if lightest == s.Index {
			ours = append(ours, batch...)
		}
	}
	slices.SortFunc(ours, byPlace)
	return ours
}

func byPlace(a, b *target) int {
	return cmp.Or(cmp.Compare(a.Suite.ImportPath, b.Suite.ImportPath), a.place-b.place, cmp.Compare(a.Spec.Name, b.Spec.Name))
}

// batchesOf cuts the specs into batches of one package each. A batch has at least one spec, and otherwise at most size.
func batchesOf(specs []*target, size int) (batches [][]*target) {
	for i, t := range specs {
		if i == 0 || t.Suite != specs[i-1].Suite || len(batches[len(batches)-1]) >= size {
			batches = append(batches, nil)
		}
		batches[len(batches)-1] = append(batches[len(batches)-1], t)
	}
	return batches
}
