package search

import (
	"math"
	"slices"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

const (
	// firstLength is about the longest poll interval that specs use. A shorter hold fails only intermittently.
	firstLength = 250 * time.Millisecond
	// maxDoublings is how many times a passing delay is doubled before the race is reported without a margin.
	maxDoublings = 2
)

// measureMargin bisects for the shortest delay that still fails.
func (in scenarioSearch) measureMargin(priority Priority, f judge.Finding) {
	if f.Margin > 0 || len(f.Plan) == 0 || f.Plan.HasFault() || f.Plan.AwaitsSecond() {
		return
	}
	id, longest := f.Failure.ID, firstLength
	for _, e := range f.Failing.Trace {
		if e.Type == model.Held && e.At < f.Failure.At {
			longest = max(longest, 2*(min(e.End(), f.Failure.At)-e.At))
		}
	}
	if f.Plan[0].Timed() {
		longest = f.Plan.LongestDelay()
	}
	passes, fails := in.evidence.MarginBounds(id, f.Plan)
	length := time.Duration(math.Sqrt(float64(max(passes, judge.MinMargin/2)) * float64(fails)))
	if fails == 0 {
		length = max(longest, 2*passes)
	}
	if length > longest.Round(time.Millisecond)<<maxDoublings {
		return
	}
	length = max(length.Round(time.Millisecond), judge.MinMargin)
	in.schedule(priority, judge.MarginRuns, judge.Query{Purpose: judge.Margin, About: id, Delay: length, Origin: judge.PlanKey(f.Plan), Trial: model.Trial{Plan: timed(f, length), Options: model.Options{IdleTimeout: in.idleTimeout}}})
}

// timed returns a finding's plan scaled to length or, if its first hold is event-based, with that hold
// made timed. A hold on a whole actor is narrowed to the hit that the test overtook, or the delays
// would add up. The API server is not narrowed, since its caches lag in parallel.
func timed(f judge.Finding, length time.Duration) model.Plan {
	if f.Plan[0].Timed() {
		return scaled(f.Plan, float64(length)/float64(f.Plan.LongestDelay()))
	}
	point, overtaken := f.Plan[0].Point, f.Failure.At
	for _, c := range f.Failing.StepSummaries() {
		if len(f.Remedy) > 0 && c.Point() == f.Remedy[0].At.Point() || c.Point() == f.DrainAt.Point() {
			overtaken = c.At
		}
	}
	narrows := point.Kind == "" && point.Actor != model.ActorServer
	for _, e := range slices.Backward(f.Failing.Trace) {
		if narrows && e.Type == model.Held && e.Hold == 0 && e.End() >= overtaken {
			point = causal.HoldPoint(e)
		}
	}
	return append(model.Plan{{Point: point, From: f.Plan[0].From, For: model.Length(length)}}, f.Plan[1:]...)
}
