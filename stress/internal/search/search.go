// Package search proposes trials. Its rounds look for failures, and its reducers follow them up.
// Both only read the evidence; verdicts come from package judge.
package search

import (
	"cmp"
	"slices"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
)

// Priority is how soon a trial should run. Lower values go first across all specs. Controls and Round1 rank equally.
type Priority int

// The priorities, most urgent first.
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

// FollowsUp reports whether trials of this priority follow up a failure that has already occurred.
func (t Priority) FollowsUp() bool { return t == Confirming || t == Proving || t == Measuring }

// Proposal asks for Runs more trials of a query.
type Proposal struct {
	Priority Priority
	Runs     int
	judge.Query
	// turn orders the proposals of round 2, in which a spec's scenarios take turns. One that may meet another spec's
	// leftovers is a better bet than the last plans of its own.
	turn int
}

// Config describes a spec and how to search it.
type Config struct {
	Seed [2]uint64
	// Own is the spec's own scenario: the specs that always run before it.
	Own model.Scenario
	// Ordered is set if the specs in Own are its predecessors in an Ordered container.
	Ordered bool
	// Subtest is set for a Go subtest whose predecessors normally run first, but which can run without them.
	Subtest bool
	// Predecessors lists the specs that this one may depend on, and EarlierTests the Go tests that run before those.
	Predecessors, EarlierTests []string
	Faults                     bool
	// Recorded is the trace of the failure in CI, if there is one.
	Recorded model.Trace
	// RaceDetector is set for a build with -race.
	RaceDetector bool
	// Converge ends each control and exploratory trial with a resync, to check that the controllers converge.
	Converge bool
	// Phases selects the work beyond running controls and reaching a verdict on each failure.
	Phases Phases
	// Known lists earlier findings, which are replayed first.
	Known []Known
	// Part and Parts select this hunt's shard of round 2.
	Part, Parts int
	// Sought, if set, selects the failures to search for. Other findings do not end the search.
	Sought func(model.Failure) bool
	// Ignore selects the failures that are not worth following up.
	Ignore func(model.Failure) bool
	// IsConfirmedElsewhere reports whether another spec has confirmed the failure as a race.
	IsConfirmedElsewhere func(id string) bool
}

// Search is the search of one spec.
type Search struct {
	Config
	// Neighbours lists the specs whose leftover objects could affect this one.
	Neighbours []string
	// RanBefore lists the specs that preceded this one in the failing CI run, and may have left state behind.
	RanBefore []string
	// Quotas lists trials that the caller wants besides. Their Runs include those that have run.
	Quotas []Proposal
	// onlyQuotas is set if the search proposes nothing itself.
	onlyQuotas bool
	// stages and classes cache results that are expensive to compute and never change.
	stages  map[string][]roundPlan
	classes map[string][]class
}

// New returns a spec's search.
func New(cfg Config) *Search {
	return &Search{Config: cfg, stages: map[string][]roundPlan{}, classes: map[string][]class{}}
}

// OnlyQuotas returns a search that proposes its Quotas and nothing else.
func OnlyQuotas() *Search { return &Search{onlyQuotas: true} }

// End makes the search propose nothing more but its Quotas.
func (s *Search) End() { s.onlyQuotas = true }

// Next returns all the trials that the evidence calls for. The search is over when it returns none.
func (s *Search) Next(all judge.Evidence) (proposals []Proposal) {
	for _, quota := range s.Quotas {
		if quota.Runs -= len(all.ResultsOf(quota.Query)); quota.Runs > 0 {
			proposals = append(proposals, quota)
		}
	}
	if s.onlyQuotas {
		return proposals
	}
	// Once a scenario confirms a race, later scenarios do not follow it up.
	races := map[string]bool{}
	for _, in := range s.scenarios(all, &proposals) {
		in.idleTimeout, in.turn = in.currentIdleTimeout(), in.trialsInRound2()
		in.runControls()
		in.recheckKnown()
		for _, id := range in.evidence.Failures() {
			if !races[id] {
				in.followUp(id)
				races[id] = in.isRace(id) && !in.isRefutedInOrder(all, id)
			}
		}
		in.runRounds()
	}
	slices.SortStableFunc(proposals, func(a, b Proposal) int { return cmp.Or(int(a.Priority-b.Priority), a.turn-b.turn) })
	return proposals
}

// QueryIn returns q adapted to run in a scenario.
func (s *Search) QueryIn(q judge.Query, scenario model.Scenario, role judge.Role) judge.Query {
	q.Scenario, q.Role = scenario, role
	// Waiting for idleness after an earlier spec would remove the leftovers that a HeldAfter trial is meant to test.
	if s.Converge && len(scenario.HeldAfter) == 0 && (q.Purpose == judge.Control || q.Purpose == judge.Explore) {
		q.IdlePeriod = max(q.IdlePeriod, model.ShortIdlePeriod)
	}
	return q
}

// scenarioSearch is the search in one scenario, during one call of Next.
type scenarioSearch struct {
	search   *Search
	scenario model.Scenario
	role     judge.Role
	evidence judge.Evidence
	// earliest is the most urgent priority that this scenario's rounds may have.
	earliest Priority
	// rounds is false for a scenario that only replays a known finding or runs the race detector.
	rounds bool
	// idleTimeout caches currentIdleTimeout, which scans all the evidence and is needed for hundreds of plans.
	idleTimeout time.Duration
	// turn caches trialsInRound2.
	turn      int
	proposals *[]Proposal
}

// schedule proposes trials until q has the given number of results. It returns the results so far.
func (in scenarioSearch) schedule(priority Priority, runs int, q judge.Query) (results judge.Evidence, complete bool) {
	q = in.search.QueryIn(q, in.scenario, in.role)
	results = in.evidence.ResultsOf(q)
	if missing := runs - len(results); missing > 0 {
		in.propose(priority, missing, q)
	}
	return results, len(results) >= runs
}

func (in scenarioSearch) propose(priority Priority, runs int, q judge.Query) {
	p := Proposal{Priority: priority, Runs: runs, Query: q}
	if priority == Round2 {
		p.turn = in.turn
	}
	*in.proposals = append(*in.proposals, p)
}

// scheduleControls proposes controls until there are the given number, and reports whether they have all run.
func (in scenarioSearch) scheduleControls(priority Priority, runs int) (complete bool) {
	special := in.evidence.For(judge.Control).Count(judge.Record.IsSpecial)
	q := judge.Query{Purpose: judge.Control}
	// A spec that passes at times need not wait out its timeout whenever it fails.
	if in.reference().Seq > 0 && slices.ContainsFunc(in.evidence.For(judge.Control), func(r judge.Record) bool { return r.Failure != nil && !r.Failure.Late }) {
		q.IdleTimeout = in.idleTimeout
	}
	_, complete = in.schedule(priority, runs-special, q)
	return complete
}

// reference returns the first passing control, from which plans are derived. Its Seq is 0 if none has passed.
func (in scenarioSearch) reference() judge.Record {
	return in.evidence.For(judge.Control).Passing().First()
}

// exploratory returns a trial with fast polling and the idle timeout, which are safe because it confirms nothing.
// A plan with timed holds keeps the spec's own poll interval.
func (in scenarioSearch) exploratory(plan model.Plan) model.Trial {
	return model.Trial{Plan: plan, Options: model.Options{FastPolling: !plan.HasTimed(), IdleTimeout: in.idleTimeout}}
}
