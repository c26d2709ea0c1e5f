package search

import (
	"slices"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
)

const (
	// replays of a plan that failed nearly always are enough to see that it no longer does.
	replays = 3
	// flakyGoneAfter is how many trials bound a failure's rate below 5 %.
	flakyGoneAfter = 59
)

// Known is a finding of an earlier hunt.
type Known struct {
	ID, FailureID, Node string
	Verdict             judge.Verdict
	Plan                model.Plan
	Rest                model.Rest
	model.Setting
}

// settingOf gives a plan that has no predecessors those that the spec always runs after.
func (s *Search) settingOf(k Known) model.Setting {
	if len(k.After)+len(k.Steps) == 0 && !k.Unobserved && len(s.Own.After) <= fewPredecessors {
		return s.Own
	}
	return k.Setting
}

// recheckKnown replays the earlier findings of this setting.
func (in inquiry) recheckKnown() {
	for _, k := range in.search.Known {
		switch {
		case judge.SettingKey(in.search.settingOf(k)) != judge.SettingKey(in.setting):
		case len(k.Plan) > 0:
			in.want(Confirming, replays, judge.Question{Purpose: judge.Confirm, About: k.FailureID, Trial: model.Trial{Plan: k.Plan, Options: model.Options{Rest: k.Rest}}})
		case k.Verdict == judge.Flaky && len(in.evidence.Failing(k.FailureID)) == 0:
			in.wantControls(Repeating, flakyGoneAfter)
		}
	}
}

// Gone reports whether a known failure has not shown where it should have. A plan that no longer fits
// the spec shows nothing until the rounds have run.
func (s *Search) Gone(k Known, all judge.Spec) bool {
	if len(all.Failing(k.FailureID)) > 0 {
		return false
	}
	in := all.In(s.settingOf(k))
	passed := in.Under(k.Plan).Passing().Count(judge.Record.AllFired)
	switch {
	case k.Verdict == judge.Flaky:
		return passed >= flakyGoneAfter
	case len(k.Plan) == 0:
		return passed >= firstControls
	}
	return passed >= replays || k.Node == "" && slices.Contains(in.CompleteStages(), 2)
}
