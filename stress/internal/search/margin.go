package search

import (
	"math"
	"slices"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
)

const (
	// firstLength is about the longest that specs leave between two polls. A shorter hold fails only at times.
	firstLength = 250 * time.Millisecond
	// maxDoublings is how often a timed hold that passes is doubled before the race counts as having no margin.
	maxDoublings = 2
)

// measureMargin bisects for the shortest timed hold that still fails.
func (in inquiry) measureMargin(f judge.Finding) {
	if f.Margin > 0 {
		return
	}
	id, longest := f.Failure.ID, firstLength
	for _, e := range f.Failing.Trace {
		if e.Type == model.Held && e.At < f.Failure.At {
			longest = max(longest, 2*(min(e.End(), f.Failure.At)-e.At))
		}
	}
	passes, fails := in.evidence.MarginBounds(id)
	length := time.Duration(math.Sqrt(float64(max(passes, judge.MinMargin/2)) * float64(fails)))
	if fails == 0 {
		length = max(longest, 2*passes)
	}
	if length > longest.Round(time.Millisecond)<<maxDoublings {
		return
	}
	length = max(length.Round(time.Millisecond), judge.MinMargin)
	in.want(Measuring, judge.MarginRuns, judge.Question{Purpose: judge.Margin, About: id, Trial: model.Trial{Plan: timed(f, length), Hopeless: in.hopelessAfter()}})
}

// timed returns a finding's plan with a timed hold in place of its first.
func timed(f judge.Finding, length time.Duration) model.Plan {
	plan := slices.Clone(f.Plan)
	if f.Cause != nil {
		// Those only make the order certain, and would add to the length.
		plan = slices.DeleteFunc(plan, func(h model.Hold) bool { return h.Until.State == model.StateQuiet && h != f.Plan[0] })
	}
	plan[0] = model.Hold{Site: plan[0].Site, For: model.Length(length)}
	return plan
}
