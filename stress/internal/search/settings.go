package search

import (
	"slices"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
)

// fewPredecessors cost less than a second search. A spec with more is first searched without them.
const fewPredecessors = 2

// settings returns the settings to search in: the spec's own, and others as the evidence calls for them.
func (s *Search) settings(all judge.Spec) (inquiries []inquiry) {
	add := func(setting model.Setting, role judge.Role, earliest Tier, rounds bool) inquiry {
		in := inquiry{search: s, setting: setting, role: role, evidence: all.In(setting), earliest: earliest, rounds: rounds}
		if !slices.ContainsFunc(inquiries, func(o inquiry) bool { return judge.SettingKey(o.setting) == judge.SettingKey(setting) }) {
			inquiries = append(inquiries, in)
		}
		return in
	}

	earliest := Confirming
	if s.Ordered && len(s.Own.After) > fewPredecessors && !add(model.Setting{}, judge.Shortcut, Confirming, true).failsAlone() {
		earliest = Repeating
	}
	own := add(s.Own, "", earliest, true)
	for _, after := range [][]string{s.Predecessors, slices.Concat(s.EarlierTests, s.Predecessors)} {
		if len(after) == 0 || len(s.Own.After)+len(s.Own.Steps) > 0 || !own.failsAlone() {
			continue
		}
		// It must not be called broken before it has run after them.
		needed := add(model.Setting{After: after}, judge.Needed, Confirming, true)
		if needed.reference().Seq > 0 || len(needed.evidence.For(judge.Control)) < firstControls {
			own, inquiries = needed, []inquiry{needed}
		}
	}
	if s.RaceDetector {
		unobserved := own.setting
		unobserved.Unobserved = true
		add(unobserved, judge.Extra, Confirming, false)
	}
	if own.doneWithRound1() {
		for _, setting := range s.extraSettings(own) {
			add(setting, judge.Extra, Round2, true)
		}
	}
	for _, k := range s.Known {
		add(s.settingOf(k), judge.Extra, Confirming, false)
	}
	return inquiries
}

// extraSettings returns the settings in which other specs could matter.
func (s *Search) extraSettings(own inquiry) (settings []model.Setting) {
	if len(s.RanBeforeInCI) > 0 {
		settings = append(settings, model.Setting{After: s.RanBeforeInCI})
	}
	if n := len(own.setting.After); n > 0 && len(own.setting.Steps) == 0 && usesWhatItDidNotMake(own.reference().Trace) {
		settings = append(settings, model.Setting{After: own.setting.After[:n-1], Steps: own.setting.After[n-1:]})
	}
	if s.Subtest && len(own.setting.After) == 0 && usesWhatItDidNotMake(own.reference().Trace) {
		settings = append(settings, model.Setting{Steps: s.Predecessors})
	}
	for _, neighbour := range s.Neighbours {
		settings = append(settings, model.Setting{Steps: []string{neighbour}})
	}
	return settings
}

func (in inquiry) failsAlone() bool {
	controls := in.evidence.For(judge.Control)
	return len(controls) >= firstControls && controls.Count(func(r judge.Record) bool { return r.Failure != nil }) == len(controls)
}

func (in inquiry) doneWithRound1() bool {
	alone := in.reference().Solitary && len(in.evidence.For(judge.Control)) >= firstControls
	return alone || slices.Contains(in.evidence.CompleteStages(), 1)
}

// usesWhatItDidNotMake reports whether the test touches an object that is older than the spec.
func usesWhatItDidNotMake(trace model.Trace) bool {
	made := map[string]bool{}
	for _, e := range trace {
		if e.Created() {
			made[e.GroupResource()+"/"+e.Namespace+"/"+e.Name] = true
		}
	}
	return slices.ContainsFunc(trace, func(e model.Event) bool {
		older := !made[e.GroupResource()+"/"+e.Namespace+"/"+e.Name] && !made["namespaces//"+e.Namespace]
		return e.Type == model.Passed && e.Kind == model.KindTest && older
	})
}
