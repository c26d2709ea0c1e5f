package judge

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// OutOfBudget is the Reason for a spec that is untested because time ran out.
const OutOfBudget = "out of budget"

// NeverPassed is the Reason for an unconfirmed spec that may well be broken.
const NeverPassed = "it did not pass once"

const nothingBeside = "nothing runs beside it, so there was no order to try"

// Judgement is the conclusion drawn from a spec's evidence.
type Judgement struct {
	Verdict Verdict
	Reason  string
	// Findings has one entry per failure, including unconfirmed ones.
	Findings []Finding
	// Stages lists the stages of the search that are complete.
	Stages []int
}

// Judge returns the judgement on a spec. It is a pure function of the evidence, independent of the order of the trials.
func Judge(s Evidence) Judgement {
	own, others := s.scenarios()
	j := Judgement{Stages: own.CompleteStages()}
	j.Verdict, j.Reason = own.verdictIfNoFailure()
	shortcut := s.Where(func(r Record) bool { return r.Role == Shortcut })
	if verdict, reason := shortcut.verdictIfNoFailure(); j.Reason == OutOfBudget && verdict == Clean && len(shortcut.For(Control).Passing()) == len(shortcut.For(Control)) {
		j.Verdict, j.Reason, j.Stages = Clean, strings.TrimSuffix("without the specs before it in its Ordered container; "+reason, "; "), shortcut.CompleteStages()
	}
	if j.Reason == nothingBeside && slices.ContainsFunc(s, func(r Record) bool { return !r.NoOtherActors && !r.Unobserved }) {
		j.Reason = "it has orders to try only after other specs"
	}
	found := map[string]Finding{}
	note := func(f Finding) {
		if known, ok := found[f.Key()]; !ok || f.saysMoreThan(known) {
			found[f.Key()] = f
		}
	}
	for _, scenario := range append([]Evidence{own}, others...) {
		for _, id := range scenario.Failures() {
			f := scenario.Finding(id)
			if scenario[0].Role == Shortcut && (len(f.Plan) == 0 || own.RefutesShortcut(id, f.Counts)) {
				continue
			}
			// No assertion backs a non-convergence failure, so it is dropped unless it is a confirmed race.
			if f.Failure.NonConvergence != "" && f.Verdict != Race {
				continue
			}
			if scenario[0].Role == Collided {
				f.Verdict = Unconfirmed
			}
			if scenario[0].Role == Extra {
				f = own.withPolluter(f)
			}
			note(f)
			if second, has := scenario.secondCause(id); has {
				note(second)
			}
		}
	}
	for _, f := range s.afterSuspects() {
		if _, known := found[f.Key()]; !known {
			note(f)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(found)) {
		f := found[id]
		j.Findings = append(j.Findings, f)
		// A failure in a suite-level node does not affect the spec's verdict.
		if f.Failure.Node == "" && f.Verdict.GraverThan(j.Verdict) {
			if j.Verdict, j.Reason = f.Verdict, ""; f.Verdict == Slow {
				j.Reason = f.WhySlow()
			}
		}
	}
	if j.Verdict == Unconfirmed && len(s.Passing()) == 0 {
		j.Reason = NeverPassed
	}
	return j
}

// saysMoreThan reports whether f is more informative than other, a finding of the same failure in another scenario.
func (f Finding) saysMoreThan(other Finding) bool {
	if f.Verdict == Polluted && other.Verdict == Polluted {
		return len(f.After)+len(f.HeldAfter) < len(other.After)+len(other.HeldAfter)
	}
	return f.Verdict.GraverThan(other.Verdict) || f.Verdict == other.Verdict && f.Blame != "" && other.Blame == ""
}

// scenarios splits the evidence by scenario. If a spec passes only after its predecessors, that scenario is its own.
func (s Evidence) scenarios() (own Evidence, others []Evidence) {
	own = s.Where(func(r Record) bool { return r.Role == "" })
	passesAlone := len(own.Passing()) > 0
	if needed := s.Where(func(r Record) bool { return r.Role == Needed }); len(needed.Passing()) > 0 && !passesAlone {
		own = needed.In(needed.Passing().First().Scenario)
	}
	extra := s.Where(func(r Record) bool {
		return r.Role == Extra || r.Role == Shortcut || r.Role == Collided || r.Role == Needed && passesAlone
	})
	for _, r := range extra.firstOfEach(func(r Record) string { return r.scenario }) {
		others = append(others, extra.Where(func(o Record) bool { return o.scenario == r.scenario }))
	}
	return own, others
}

// CompleteStages returns the stages whose plans have all run. s must cover one scenario.
func (s Evidence) CompleteStages() (stages []int) {
	looks := s.For(Explore)
	for stage := 1; stage <= 2; stage++ {
		ran := looks.Where(func(r Record) bool { return r.Stage == stage }).Distinct()
		if len(ran) > 0 && len(ran) >= ran[0].Of {
			stages = append(stages, stage)
		}
	}
	return stages
}

func (s Evidence) verdictIfNoFailure() (Verdict, string) {
	controls := s.For(Control)
	passed := controls.Passing()
	switch {
	case len(controls) > 0 && controls.Count(func(r Record) bool { return r.Skipped != "" }) == len(controls):
		return Untested, controls.First().Skipped
	case len(passed) > 1 && passed.Count(func(r Record) bool { return r.NoOtherActors }) == len(passed):
		return Clean, nothingBeside
	case !slices.Contains(s.CompleteStages(), 1):
		return Untested, OutOfBudget
	case !slices.ContainsFunc(s.Passing(), func(r Record) bool { return slices.Contains(r.Fired, true) }):
		return Untested, "it never passed with a delay in effect"
	}
	if idle, all := s.idlePlans(1); 2*idle > all {
		return Untested, fmt.Sprintf("in %d of the %d trials of round 1, the event to be delayed did not occur", idle, all)
	}
	return Clean, strings.Join(s.caveats(), "; ")
}

// idlePlans counts the plans of a stage that never had an effect.
func (s Evidence) idlePlans(stage int) (idle, all int) {
	looks := s.Where(func(r Record) bool { return r.Stage == stage && len(r.Plan) > 0 })
	plans := looks.Distinct()
	worked := looks.Where(Record.HadEffect).Distinct()
	return len(plans) - len(worked), len(plans)
}

// caveats lists the gaps in coverage behind a clean verdict.
func (s Evidence) caveats() (all []string) {
	for stage := 1; stage <= 2; stage++ {
		if idle, plans := s.idlePlans(stage); idle > 0 {
			all = append(all, fmt.Sprintf("in %d of the %d trials of round %d, the event to be delayed did not occur", idle, plans, stage))
		}
	}
	if slices.ContainsFunc(s, func(r Record) bool { return r.Truncated }) {
		all = append(all, "its trace was too long, and some of its orders were not tried")
	}
	if unnamed := s.For(Control).Where(func(r Record) bool { return r.Unnamed != "" }); len(unnamed) > 0 {
		all = append(all, "what writes at "+filepath.Base(unnamed.First().Unnamed)+" is not a controller that unflake knows, so only its API calls were delayed")
	}
	return all
}

// HadEffect reports whether the plan's main hold fired: the first hold or, for jitter, any hold.
func (r Record) HadEffect() bool {
	return len(r.Plan) == 0 || r.Fired[0] || r.Round == Jitter && slices.Contains(r.Fired, true)
}
