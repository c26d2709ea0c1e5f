package causal

import (
	"math"
	"slices"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// WritesSeenIn returns the controller writes that the chosen steps may depend on, latest first: writes to the objects that
// the test had most recently read by the end of each step. For a step that waits on in-memory state, every write counts.
func WritesSeenIn(trace model.Trace, chosen func(model.Step) bool) (writes []model.Event) {
	summaries := StepSummariesOf(trace, math.MaxInt64)
	for i, c := range slices.Backward(summaries) {
		if !chosen(c.Step) {
			continue
		}
		end := time.Duration(math.MaxInt64)
		if i+1 < len(summaries) {
			end = summaries[i+1].At
		}
		from := summaries[:summaries[:i+1].Last(func(c StepSummary) bool { return c.Calls > 0 })+1].Final().At
		reads := slices.DeleteFunc(slices.Clone(trace), func(e model.Event) bool {
			return e.Type != model.Passed || e.Kind != model.KindTest || e.IsWrite() || e.At < from || e.At > end
		})
		for _, e := range slices.Backward(trace) {
			seen := slices.ContainsFunc(reads, func(read model.Event) bool { return touches(read, e) && e.Sent() < read.At })
			known := slices.ContainsFunc(writes, func(w model.Event) bool { return HitName(w) == HitName(e) })
			if e.Kind == model.KindRequest && e.Wrote() && !Incidental(e) && !known && (seen || c.WatchesMemory() && e.At < end) {
				writes = append(writes, e)
			}
		}
	}
	return writes
}
