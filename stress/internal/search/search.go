// Package search proposes trials. Its rounds look for failures and its reducers follow them up.
// Both only read the evidence, and neither writes a verdict.
package search

import (
	"slices"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
)

// Tier is how soon a trial should run. Every spec's lower tiers go before any spec's higher ones, with Controls and Round1 as one.
type Tier int

// The tiers.
const (
	Confirming Tier = iota
	Controls
	Round1
	Proving
	Measuring
	Round2
	Repeating
	Round3
)

func (t Tier) String() string {
	return [...]string{"confirming", "controls", "round 1", "proving", "measuring", "round 2", "repeating", "round 3"}[t]
}

// FollowsUp reports whether the tier's trials are about a failure that has been seen.
func (t Tier) FollowsUp() bool { return t == Confirming || t == Proving || t == Measuring }

// Proposal asks for Runs more answers to a question.
type Proposal struct {
	Tier Tier
	Runs int
	judge.Question
}

// Config is what a search knows of its spec.
type Config struct {
	Seed [2]uint64
	// Own is the specs that always run first.
	Own model.Setting
	// Ordered is set if those are its predecessors in an Ordered container.
	Ordered bool
	// Subtest is set if its predecessors always run first, and it can run without them.
	Subtest bool
	// Predecessors is the specs that it may turn out to need, and EarlierTests the Go tests before those.
	Predecessors, EarlierTests []string
	// RanBeforeInCI is the specs that may have left something behind where it failed.
	RanBeforeInCI []string
	Faults        bool
	// RaceDetector is set for a build with -race.
	RaceDetector bool
	// Converge ends each control and each look with the second reconcile.
	Converge bool
	// Phases is what the search does besides its controls and the verdict of each failure.
	Phases Phases
	// Known is replayed first.
	Known []Known
	// Part of Parts is this hunt's share of round 2.
	Part, Parts int
	// Sought, if set, names the failures that the search is for. Another finding does not end it.
	Sought func(model.Failure) bool
	// Ignore names the failures that are not worth following up.
	Ignore func(model.Failure) bool
	// IsConfirmedElsewhere reports whether another spec has the failure with that ID as a race.
	IsConfirmedElsewhere func(id string) bool
}

// Search is the search of one spec.
type Search struct {
	Config
	// Neighbours is the specs whose leftovers this one could meet.
	Neighbours []string
	Needed     bool
	// stages and classes remember what takes long to work out, and never changes.
	stages  map[string][]look
	classes map[string][]class
}

// New returns a spec's search.
func New(cfg Config) *Search {
	return &Search{Config: cfg, stages: map[string][]look{}, classes: map[string][]class{}}
}

// Next returns all the trials that the evidence calls for. With none, the search is over.
func (s *Search) Next(all judge.Spec) (proposals []Proposal) {
	if s.has(PhaseProbe) {
		if s.Needed && len(all) == 0 {
			return []Proposal{{Round2, 1, judge.Question{Purpose: judge.Control}}}
		}
		return nil
	}
	// A race that one setting has confirmed is followed up there alone.
	races := map[string]bool{}
	for _, in := range s.settings(all) {
		in.proposals = &proposals
		in.hopeless = in.hopelessAfter()
		in.runControls()
		in.recheckKnown()
		for _, id := range in.evidence.Failures() {
			if !races[id] {
				in.followUp(id)
				races[id] = in.evidence.Finding(id).Verdict == judge.Race
			}
		}
		in.runRounds()
	}
	slices.SortStableFunc(proposals, func(a, b Proposal) int { return int(a.Tier - b.Tier) })
	return proposals
}

// Asking returns a question as it is put in a setting.
func (s *Search) Asking(q judge.Question, setting model.Setting, role judge.Role) judge.Question {
	q.Setting, q.Role = setting, role
	// To rest after an earlier spec would do away with the leftovers that such a trial is about.
	if s.Converge && len(setting.Steps) == 0 && (q.Purpose == judge.Control || q.Purpose == judge.Look) {
		q.Rest = max(q.Rest, model.ShortRest)
	}
	return q
}

// inquiry is the search in one setting, at one moment.
type inquiry struct {
	search   *Search
	setting  model.Setting
	role     judge.Role
	evidence judge.Spec
	// earliest is the lowest tier that its rounds get.
	earliest Tier
	// rounds is false for a setting that is only there for a known finding.
	rounds bool
	// hopeless is hopelessAfter, worked out once: that reads all the evidence, and each of hundreds of plans needs it.
	hopeless  time.Duration
	proposals *[]Proposal
}

// want proposes whatever is missing of that many answers. It returns those that are there.
func (in inquiry) want(tier Tier, runs int, q judge.Question) (answers judge.Spec, complete bool) {
	q = in.search.Asking(q, in.setting, in.role)
	answers = in.evidence.Answering(q)
	if missing := runs - len(answers); missing > 0 {
		*in.proposals = append(*in.proposals, Proposal{tier, missing, q})
	}
	return answers, len(answers) >= runs
}

// wantControls proposes whatever is missing of that many controls.
func (in inquiry) wantControls(tier Tier, runs int) (complete bool) {
	special := in.evidence.For(judge.Control).Count(judge.Record.IsSpecial)
	_, complete = in.want(tier, runs-special, judge.Question{Purpose: judge.Control})
	return complete
}

// reference is the control that plans are made from. Its Seq is 0 until one has passed.
func (in inquiry) reference() judge.Record {
	return in.evidence.For(judge.Control).Passing().First()
}

// looking returns a trial that may take short cuts, since it confirms nothing. Timed holds need the spec's own pace.
func (in inquiry) looking(plan model.Plan) model.Trial {
	return model.Trial{Plan: plan, Options: model.Options{Looking: !plan.HasTimed(), Hopeless: in.hopeless}}
}
