package judge

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// OutOfBudget is the reason of a spec that is untested for lack of time.
const OutOfBudget = "out of budget"

// NeverPassed is the reason of an unconfirmed spec that may well be broken.
const NeverPassed = "it did not pass once"

const nothingBeside = "nothing runs beside it, so there was no order to try"

// Judgement is all that follows from a spec's evidence.
type Judgement struct {
	Verdict Verdict
	Reason  string
	// Findings has one entry for each failure, the unconfirmed ones too.
	Findings []Finding
	// Stages is the stages of the search that have run to their end.
	Stages []int
}

// Judge is a pure function of the evidence: it does not matter in what order the trials ran.
func Judge(s Spec) Judgement {
	own, others := s.settings()
	j := Judgement{Stages: own.CompleteStages()}
	j.Verdict, j.Reason = own.verdictIfNoFailure()
	shortcut := s.Where(func(r Record) bool { return r.Role == Shortcut })
	if verdict, reason := shortcut.verdictIfNoFailure(); j.Reason == OutOfBudget && verdict == Clean && len(shortcut.For(Control).Passing()) == len(shortcut.For(Control)) {
		j.Verdict, j.Reason, j.Stages = Clean, strings.TrimSuffix("without the specs before it in its Ordered container; "+reason, "; "), shortcut.CompleteStages()
	}
	if j.Reason == nothingBeside && slices.ContainsFunc(s, func(r Record) bool { return !r.Solitary && !r.Unobserved }) {
		j.Reason = "it has orders to try only after other specs"
	}
	found := map[string]Finding{}
	for _, setting := range append([]Spec{own}, others...) {
		for _, id := range setting.Failures() {
			f := setting.Finding(id)
			// No assertion stands behind a failure at rest, so one that is in doubt is left out.
			if setting[0].Role == Shortcut && len(f.Plan) == 0 || f.Failure.AtRest != "" && f.Verdict != Race {
				continue
			}
			if setting[0].Role == Crowded {
				f.Verdict = Unconfirmed
			}
			if known, ok := found[id]; !ok || f.saysMoreThan(known) {
				found[id] = f
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(found)) {
		f := found[id]
		j.Findings = append(j.Findings, f)
		// A suite's failure is not the spec's.
		if f.Failure.Node == "" && f.Verdict.GraverThan(j.Verdict) {
			j.Verdict, j.Reason = f.Verdict, ""
		}
	}
	if j.Verdict == Unconfirmed && len(s.Passing()) == 0 {
		j.Reason = NeverPassed
	}
	return j
}

// saysMoreThan chooses between the findings of one failure in two settings.
func (f Finding) saysMoreThan(other Finding) bool {
	return f.Verdict.GraverThan(other.Verdict) || f.Verdict == other.Verdict && f.Blame != "" && other.Blame == ""
}

// settings splits the evidence. A spec that only passes after its predecessors is not judged alone.
func (s Spec) settings() (own Spec, others []Spec) {
	own = s.Where(func(r Record) bool { return r.Role == "" })
	if needed := s.Where(func(r Record) bool { return r.Role == Needed }); len(needed.Passing()) > 0 {
		own = needed.In(needed.Passing().First().Setting)
	}
	extra := s.Where(func(r Record) bool { return r.Role == Extra || r.Role == Shortcut || r.Role == Crowded })
	for _, r := range extra.firstOfEach(func(r Record) string { return r.setting }) {
		others = append(others, extra.Where(func(o Record) bool { return o.setting == r.setting }))
	}
	return own, others
}

// CompleteStages returns the stages of which every plan has run. s is the evidence of one setting.
func (s Spec) CompleteStages() (stages []int) {
	looks := s.For(Look)
	for stage := 1; stage <= 2; stage++ {
		ran := looks.Where(func(r Record) bool { return r.Stage == stage }).Distinct()
		if len(ran) > 0 && len(ran) >= ran[0].Of {
			stages = append(stages, stage)
		}
	}
	return stages
}

func (s Spec) verdictIfNoFailure() (Verdict, string) {
	controls := s.For(Control)
	passed := controls.Passing()
	if where := s.slowAt(); where != "" {
		return Slow, where
	}
	switch {
	case len(controls) > 0 && controls.Count(func(r Record) bool { return r.Skipped != "" }) == len(controls):
		return Untested, controls.First().Skipped
	case len(passed) > 1 && passed.Count(func(r Record) bool { return r.Solitary }) == len(passed):
		return Clean, nothingBeside
	case !slices.Contains(s.CompleteStages(), 1):
		return Untested, OutOfBudget
	case !slices.ContainsFunc(s.Passing(), func(r Record) bool { return slices.Contains(r.Fired, true) }):
		return Untested, "it never passed with a hold that fired"
	}
	if idle, all := s.idlePlans(1); 2*idle > all {
		return Untested, fmt.Sprintf("%d of the %d plans of round 1 did not take effect", idle, all)
	}
	return Clean, strings.Join(s.caveats(), "; ")
}

// idlePlans counts the plans of a stage whose first hold, which is what a plan is about, never fired.
func (s Spec) idlePlans(stage int) (idle, all int) {
	looks := s.Where(func(r Record) bool { return r.Stage == stage && len(r.Plan) > 0 })
	plans := looks.Distinct()
	worked := looks.Where(func(r Record) bool { return r.Fired[0] && !s.IsSlow(r) }).Distinct()
	return len(plans) - len(worked), len(plans)
}

// caveats says what a clean verdict leaves out.
func (s Spec) caveats() (all []string) {
	for stage := 1; stage <= 2; stage++ {
		if idle, plans := s.idlePlans(stage); idle > 0 {
			all = append(all, fmt.Sprintf("%d of the %d plans of round %d did not take effect, or used up a timeout", idle, plans, stage))
		}
	}
	if slices.ContainsFunc(s, func(r Record) bool { return r.Truncated }) {
		all = append(all, "its trace was too long, and some of its orders were not tried")
	}
	if unnamed := s.For(Control).Where(func(r Record) bool { return r.Unnamed != "" }); len(unnamed) > 0 {
		all = append(all, "what writes at "+filepath.Base(unnamed.First().Unnamed)+" is no controller that unflake knows, so only its calls were held")
	}
	return all
}

// slowAt names a timeout that the machine's load has used up, or that a plan of the first stage does every time.
func (s Spec) slowAt() string {
	if late := s.Where(func(r Record) bool { return len(r.Plan) == 0 && s.IsSlow(r) }).First(); late.Failure != nil {
		return "beside other trials it uses up a timeout: " + filepath.Base(late.Failure.Line())
	}
	for _, r := range s.Where(func(r Record) bool { return r.Stage == 1 }).Distinct() {
		runs := s.Under(r.Plan).Where(func(r Record) bool { return r.Purpose != Linger })
		slow := runs.Where(s.IsSlow)
		if len(slow) < len(runs) || len(slow) < 2 {
			continue
		}
		return "a hold uses up a timeout: " + filepath.Base(slow.First().timeout())
	}
	return ""
}

// timeout names the one that a slow trial used up.
func (r Record) timeout() string {
	if r.Pressed != nil {
		return cmp.Or(r.Slow, r.Pressed.Line, "a wait")
	}
	return cmp.Or(r.Slow, "a deadline of its own")
}

// IsSlow reports whether a trial of this evidence used up a timeout.
func (s Spec) IsSlow(r Record) bool {
	return r.Slow != "" || r.Failure != nil && s.ReasonOf(r) == OutOfTime
}
