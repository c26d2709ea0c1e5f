package judge

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
)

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
	if j.Reason == nothingBeside && slices.ContainsFunc(s, func(r Record) bool { return !r.Alone }) {
		j.Reason = "it has orders to try only after other specs"
	}
	found := map[string]Finding{}
	for _, setting := range append([]Spec{own}, others...) {
		for _, id := range setting.Failures() {
			f := setting.Finding(id)
			if setting[0].Role == Shortcut && len(f.Plan) == 0 {
				continue
			}
			if known, ok := found[id]; !ok || f.Verdict.GraverThan(known.Verdict) {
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
	return j
}

// settings splits the evidence. A spec that only passes after its predecessors is not judged alone.
func (s Spec) settings() (own Spec, others []Spec) {
	own = s.Where(func(r Record) bool { return r.Role == "" })
	if needed := s.Where(func(r Record) bool { return r.Role == Needed }); len(needed.Passing()) > 0 {
		own = needed
	}
	extra := s.Where(func(r Record) bool { return r.Role == Extra || r.Role == Shortcut })
	for _, r := range extra.firstOfEach(func(r Record) string { return r.setting }) {
		others = append(others, extra.In(r.Setting))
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
	case len(passed) > 1 && passed.Count(func(r Record) bool { return r.Alone }) == len(passed):
		return Clean, nothingBeside
	case !slices.Contains(s.CompleteStages(), 1):
		return Untested, "out of budget"
	case !slices.ContainsFunc(s.Passing(), func(r Record) bool { return slices.Contains(r.Fired, true) }):
		return Untested, "it never passed with a hold that fired"
	case slices.ContainsFunc(s, func(r Record) bool { return r.Truncated }):
		return Clean, "its trace was too long, and later orders were not tried"
	}
	if unnamed := passed.Where(func(r Record) bool { return r.Unnamed != "" }); len(unnamed) > 0 {
		return Clean, "what writes at " + filepath.Base(unnamed.First().Unnamed) + " is no controller that unflake knows, so only its calls were held"
	}
	return Clean, ""
}

// slowAt names a timeout that is used up every time under a plan of the first stage, or under none.
func (s Spec) slowAt() string {
	for _, r := range s.Where(func(r Record) bool { return r.Purpose == Control || r.Stage == 1 }).Distinct() {
		runs := s.Under(r.Plan).Where(func(r Record) bool { return r.Purpose != Linger })
		slow := runs.Where(s.IsSlow)
		if len(slow) < len(runs) || len(slow) < 2 {
			continue
		}
		where := slow.First().Slow
		if where == "" {
			where = cmp.Or(slow.First().Pressed.Line, "a wait")
		}
		if len(r.Plan) == 0 {
			return "even with no hold it uses up a timeout: " + filepath.Base(where)
		}
		return "a hold uses up a timeout: " + filepath.Base(where)
	}
	return ""
}

// IsSlow reports whether a trial of this evidence used up a timeout.
func (s Spec) IsSlow(r Record) bool {
	return r.Slow != "" || r.Failure != nil && s.ReasonOf(r) == OutOfTime
}
