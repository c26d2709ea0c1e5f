package judge

import (
	"slices"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

// RepairRuns is how many passes show a repair. Against five failures, they happen by chance once in 56 times.
const RepairRuns = 3

// maxChanceOfRepair is more lenient than the level for a remedy, since a repair only adds advice to a confirmed race.
const maxChanceOfRepair = 0.02

// Repairs reports whether the plan's last hold, which alters a controller's behavior, removes the failure.
func (s Evidence) Repairs(plan model.Plan, failing Record) bool {
	runs := s.For(Repair).Under(plan)
	rescued := runs.Count(func(r Record) bool { return r.Rescues(failing) && r.Fired[len(plan)-1] })
	c := s.CountsOf(plan[:len(plan)-1], failing.Failure.ID)
	c.ControlFailed, c.ControlRuns = 0, rescued
	return rescued == len(runs) && rescued >= RepairRuns && c.Fisher() < maxChanceOfRepair
}

// addRepairs records which changes to the controller make the plan pass.
// A read that an experiment shows to matter replaces the one inferred from the trace.
func (s Evidence) addRepairs(f *Finding) {
	var repairs []model.Hold
	for _, r := range s.For(Repair).Distinct() {
		if r.About == f.Failure.ID && s.Repairs(r.Plan, f.Failing) {
			repairs = append(repairs, r.Plan[len(r.Plan)-1])
		}
	}
	f.WatchRepairs = slices.ContainsFunc(repairs, func(h model.Hold) bool { return h.Until.State == model.StateWatched })
	for _, missedChange := range causal.StaleReads(f.Failing.Trace, f.Failure.At) {
		mends := func(h model.Hold) bool {
			return h.Target == missedChange.Read.Line && h.Matches(missedChange.Read.Point)
		}
		if slices.ContainsFunc(repairs, mends) && (!f.WatchRepairs || missedChange.Read.Line == f.MissedChange.Read.Line) {
			f.MissedChange, f.LiveReadRepairs = missedChange, true
			return
		}
	}
}
