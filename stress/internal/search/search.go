// Package search proposes trials. Its rounds look for failures and its reducers follow them up.
// Both only read the evidence, and neither writes a verdict.
package search

import (
	"slices"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
)

// Priority is how soon a trial should run. Every spec's lower tiers go before any spec's higher ones, with Controls and Round1 as one.
type Priority int

// The tiers.
const (
	Confirming Priority = iota
	Controls
	Round1
	Proving
	Measuring
	Round2
	Repeating
	Round3
)

func (t Priority) String() string {
	return [...]string{"confirming", "controls", "round 1", "proving", "measuring", "round 2", "repeating", "round 3"}[t]
}

// FollowsUp reports whether the tier's trials are about a failure that has been seen.
func (t Priority) FollowsUp() bool { return t == Confirming || t == Proving || t == Measuring }

// Proposal asks for Runs more answers to a question.
type Proposal struct {
	Priority Priority
	Runs     int
	judge.Query
}

// Config is what a search knows of its spec.
type Config struct {
	Seed [2]uint64
	// Own is the specs that always run first.
	Own model.Scenario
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
	stages  map[string][]roundPlan
	classes map[string][]class
}

// New returns a spec's search.
func New(cfg Config) *Search {
	return &Search{Config: cfg, stages: map[string][]roundPlan{}, classes: map[string][]class{}}
}

// Next returns all the trials that the evidence calls for. With none, the search is over.
func (s *Search) Next(all judge.Evidence) (proposals []Proposal) {
	if s.has(PhaseProbe) {
		if s.Needed && len(all) == 0 {
			return []Proposal{{Round2, 1, judge.Query{Purpose: judge.Control}}}
		}
		return nil
	}
	// A race that one setting has confirmed is followed up there alone.
	races := map[string]bool{}
	for _, in := range s.scenarios(all) {
		in.proposals = &proposals
		in.idleTimeout = in.currentIdleTimeout()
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
	slices.SortStableFunc(proposals, func(a, b Proposal) int { return int(a.Priority - b.Priority) })
	return proposals
}

// QueryIn returns a question as it is put in a setting.
func (s *Search) QueryIn(q judge.Query, scenario model.Scenario, role judge.Role) judge.Query {
	q.Scenario, q.Role = scenario, role
	// To rest after an earlier spec would do away with the leftovers that such a trial is about.
	if s.Converge && len(scenario.HeldAfter) == 0 && (q.Purpose == judge.Control || q.Purpose == judge.Explore) {
		q.IdlePeriod = max(q.IdlePeriod, model.ShortIdlePeriod)
	}
	return q
}

// scenarioSearch is the search in one setting, at one moment.
type scenarioSearch struct {
	search   *Search
	scenario model.Scenario
	role     judge.Role
	evidence judge.Evidence
	// earliest is the lowest tier that its rounds get.
	earliest Priority
	// rounds is false for a setting that is only there for a known finding.
	rounds bool
	// idleTimeout is hopelessAfter, worked out once: that reads all the evidence, and each of hundreds of plans needs it.
	idleTimeout time.Duration
	proposals   *[]Proposal
}

// schedule proposes whatever is missing of that many answers. It returns those that are there.
func (in scenarioSearch) schedule(priority Priority, runs int, q judge.Query) (results judge.Evidence, complete bool) {
	q = in.search.QueryIn(q, in.scenario, in.role)
	results = in.evidence.ResultsOf(q)
	if missing := runs - len(results); missing > 0 {
		*in.proposals = append(*in.proposals, Proposal{priority, missing, q})
	}
	return results, len(results) >= runs
}

// scheduleControls proposes whatever is missing of that many controls.
func (in scenarioSearch) scheduleControls(priority Priority, runs int) (complete bool) {
	special := in.evidence.For(judge.Control).Count(judge.Record.IsSpecial)
	_, complete = in.schedule(priority, runs-special, judge.Query{Purpose: judge.Control})
	return complete
}

// reference is the control that plans are made from. Its Seq is 0 until one has passed.
func (in scenarioSearch) reference() judge.Record {
	return in.evidence.For(judge.Control).Passing().First()
}

// exploratory returns a trial that may take short cuts, since it confirms nothing. Timed holds need the spec's own pace.
func (in scenarioSearch) exploratory(plan model.Plan) model.Trial {
	return model.Trial{Plan: plan, Options: model.Options{FastPolling: !plan.HasTimed(), IdleTimeout: in.idleTimeout}}
}
