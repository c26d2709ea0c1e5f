// Package triage decides whether a failure in CI is a flake or a regression, and which trials that takes.
// A wrong "flake" lets a regression be merged, so every doubt ends in Unknown.
package triage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/stats"
	"github.com/unflake/unflake/stress/internal/search"
)

// Kind is the answer for one failure.
type Kind string

// The answers. Failure and Flake are for a hunt with no base to compare with.
const (
	Regression Kind = "regression"
	OldFailure Kind = "old-failure"
	Failure    Kind = "failure"
	NewFlake   Kind = "new-flake"
	OldFlake   Kind = "old-flake"
	Flake      Kind = "flake"
	Unknown    Kind = "unknown"
)

// Kinds lists every answer, the most serious first.
var Kinds = []Kind{Regression, OldFailure, Failure, NewFlake, Unknown, OldFlake, Flake}

// Base is how the base revision relates to the working tree, for one spec.
type Base int

// The relations.
const (
	NoBase Base = iota
	// Identical means that no file differs, so the trials of one stand for both.
	Identical
	// Lacking means that the base does not have the spec.
	Lacking
	Different
)

const (
	// maxRuns bounds each sample. It tells a rate of one in three from none.
	maxRuns = 20
	// cleanControls is how many controls must pass before a flake is called old. A change that fails three runs in ten
	// gets through once in 35 times.
	cleanControls = 10
	// firstOnBase runs are as many as the runner needs to learn which ports a suite listens on.
	firstOnBase = 2
	// recurrences is how often the base must have the failure. Once could be the machine.
	recurrences = 2
	// maxChanceOfRise is lenient, since a flake that is wrongly called new only fails a job that has failed anyway.
	maxChanceOfRise = 0.05
)

// Case is what is known of one failure.
type Case struct {
	// Finding is the spec's finding that bears on the failure. It has no verdict if there is none.
	Finding judge.Finding
	// SameAsCI is set if it is at the statement that failed in CI.
	SameAsCI bool
	// RanBefore is set if other specs ran before this one in CI.
	RanBefore bool
	// AlwaysAfterPolluter is set if the finding has a polluter that comes first in every order of the suite.
	AlwaysAfterPolluter bool
	Base                Base
	// Control is the spec's quickest trial with no delay.
	Control      judge.Query
	Here, OnBase judge.Evidence
}

// Result is the answer so far. If it is Unknown, the trials that it asks for may change that.
type Result struct {
	Kind Kind
	// Why is the evidence, as a clause.
	Why string
	// Here and OnBase are quotas of trials for the working tree and for the base.
	Here, OnBase []search.Proposal
}

// Decide returns the answer that the evidence supports.
func Decide(c Case) Result {
	if len(c.OnBase) > 0 && c.OnBase.Count(func(r judge.Record) bool { return r.Skipped != "" }) == len(c.OnBase) && c.lacksSpec() {
		c.Base = Lacking
	}
	f, controls := c.Finding, c.Here.For(judge.Control)
	switch {
	case f.Verdict == judge.Broken:
		return c.ofFailure()
	case len(controls) == 0:
		return c.atFirst()
	case len(controls.Passing()) == 0:
		// It is likely to be broken, so the base's controls start at once.
		why := fmt.Sprintf("it has passed in 0 of %d runs, which are too few to call it broken", len(controls))
		return Result{Kind: Unknown, Why: why, OnBase: c.ofFailure().OnBase, Here: c.aloneAtTheBasesPace(controls.First())}
	case f.Verdict == judge.Slow:
		return Result{Kind: Unknown, Why: "it fails there only if a delay uses up its timeout, which slower code would do too"}
	case f.Verdict == judge.Unconfirmed:
		return Result{Kind: Unknown, Why: fmt.Sprintf("it failed again in %d trials, but no plan was confirmed", c.Here.Trials())}
	case !f.Verdict.IsFinding() || !c.SameAsCI:
		return Result{Kind: Unknown, Why: fmt.Sprintf("none of %d trials, with and without delays, failed at a line that the log names", c.Here.Trials())}
	}
	r := c.ofFlake()
	// In CI, such a spec fails every time.
	if c.AlwaysAfterPolluter && f.Failed == f.Runs {
		r.Kind = cmp.Or(map[Kind]Kind{NewFlake: Regression, OldFlake: OldFailure, Flake: Failure}[r.Kind], Unknown)
	}
	return r
}

// atFirst starts on the base, where the spec is likely to pass soon. Until some build has passed, trials run one at a time,
// and each run of a broken spec may wait out a long timeout. The controls that show it to be broken then run side by side.
func (c Case) atFirst() Result {
	r := Result{Kind: Unknown, Why: "it was not run"}
	if c.Base == Different {
		r.OnBase = []search.Proposal{quota(firstOnBase, c.Control)}
		unused := c.Control
		unused.UnusedPlane = true
		r.Here = []search.Proposal{{Priority: search.Controls, Runs: judge.BaselineRuns, Query: c.Control}, {Priority: search.Controls, Runs: 1, Query: unused}}
	}
	return r
}

// aloneAtTheBasesPace asks for the run that shows that a spec fails with no other trial beside it. That run idles all other
// workers, and the others have waited out the timeout, so it gives up once the controllers are idle for longer than on the base.
func (c Case) aloneAtTheBasesPace(failing judge.Record) []search.Proposal {
	q := controlLike(failing)
	passing := c.OnBase.ResultsOf(q).Passing()
	if len(passing) == 0 || failing.Failure == nil || failing.Failure.Late || c.Here.FailsAlone(failing.Failure.ID) {
		return nil
	}
	q.Alone, q.IdleTimeout = true, search.IdleTimeoutOf(passing.First())
	return []search.Proposal{quota(1, q)}
}

// NeedsNoPredecessors reports whether the specs before one that never passes can be ruled out as what it lacks: it passes
// without them on the base, and it has failed in the same way in CI.
func (c Case) NeedsNoPredecessors() bool {
	return c.SameAsCI && len(c.Here.Passing()) == 0 && len(c.OnBase.ResultsOf(c.Control).Passing()) > 0
}

// lacksSpec tells a spec that the base does not run from one that an earlier spec's failure has kept from running.
func (c Case) lacksSpec() bool {
	return !slices.ContainsFunc(c.OnBase, func(r judge.Record) bool {
		return len(r.FailedSpecs) > 0 || strings.HasPrefix(r.Skipped, model.PredecessorFailed)
	})
}

func quota(runs int, q judge.Query) search.Proposal {
	return search.Proposal{Priority: search.Confirming, Runs: runs, Query: q}
}

func controlLike(r judge.Record) judge.Query {
	return judge.Query{Purpose: judge.Control, Role: r.Role, Trial: model.Trial{Scenario: r.Scenario, Options: model.Options{IdlePeriod: r.IdlePeriod}}}
}

// batches rounds a number of runs up to the next batch, so that a sample grows in steps that keep the workers busy.
func batches(done int) int { return min(maxRuns, (done/judge.Runs+1)*judge.Runs) }

// ofFailure judges a spec that never passes here.
func (c Case) ofFailure() Result {
	controls := c.Here.For(judge.Control)
	// If the spec needs its predecessors, it fails without them on the base too.
	widest := slices.MaxFunc(controls, func(a, b judge.Record) int { return len(a.After) - len(b.After) })
	if needed := controls.In(widest.Scenario); needed.Count(judge.Record.ReachedSpec) == 0 {
		widest = controls.First()
	}
	// A known race may end some runs before the statement that is broken, so every failure counts.
	failing := controls.Where(func(r judge.Record) bool { return r.Failure != nil })
	here := fmt.Sprintf("%d of %d runs fail here", len(failing), len(controls))
	switch c.Base {
	case NoBase:
		return Result{Kind: Failure, Why: here}
	case Identical:
		return Result{Kind: OldFailure, Why: here + ", and no file differs from the base"}
	case Lacking:
		return Result{Kind: Regression, Why: here + ", and the base does not have the spec"}
	case Different:
	}
	q := controlLike(widest)
	base := c.OnBase.ResultsOf(q)
	passed, failed := len(base.Passing()), base.Count(func(r judge.Record) bool { return r.Failure != nil })
	why := fmt.Sprintf("%s, and %d of %d on the base", here, failed, passed+failed)
	// A flake of the base at a statement that never fails here says nothing about this failure.
	same := base.Count(func(r judge.Record) bool { return r.Failure != nil && len(failing.Failing(r.Failure.ID)) > 0 })
	if same < failed && passed > 0 {
		why += fmt.Sprintf(", %d of them at another statement", failed-same)
	}
	switch {
	case judge.Significant(stats.Counts{Failed: len(failing), Runs: len(controls), ControlFailed: same, ControlRuns: passed + same}):
		return Result{Kind: Regression, Why: why}
	case passed == 0 && len(base) >= judge.Runs && widest.Failure != nil && len(base.Failing(widest.Failure.ID)) == len(base):
		return Result{Kind: OldFailure, Why: why}
	case passed == 0 && len(base) >= judge.Runs:
		return Result{Kind: Unknown, Why: why + ", but not in the same way"}
	case c.Finding.Verdict != judge.Broken:
		return Result{Kind: Unknown, Why: why, OnBase: []search.Proposal{quota(judge.Runs, q)}}
	}
	r := Result{Kind: Unknown, Why: why, OnBase: []search.Proposal{quota(batches(len(base)), q)}}
	// It takes more failures here to stand out from a base that has this one at times.
	if same > 0 && passed > 0 {
		r.Here = []search.Proposal{quota(batches(len(base)), q)}
	}
	return r
}

// ofFlake judges a failure that a plan, another spec or chance brings on.
func (c Case) ofFlake() Result {
	f := c.Finding
	here := fmt.Sprintf("%d of %d runs of its plan fail here", f.Failed, f.Runs)
	if c.Base == Identical {
		return Result{Kind: OldFlake, Why: here + ", and no file differs from the base"}
	}
	r := Result{Kind: Flake, Why: here}
	switch c.Base {
	case Lacking:
		r = Result{Kind: NewFlake, Why: here + ", and the base does not have the spec"}
	case Different:
		r = c.onBase(here)
	case NoBase, Identical:
	}
	// A regression that shows only after other specs can fail the statement of a known race.
	if r.Kind != Unknown && c.RanBefore && f.Verdict != judge.Polluted && !c.passesInOrder() {
		r.Kind, r.Why = Unknown, r.Why+", but it has not yet passed after the specs that ran before it in CI"
	}
	return r
}

// passesInOrder reports whether the spec has passed after the specs that ran before it in CI.
func (c Case) passesInOrder() bool {
	inOrder := c.Here.Where(func(r judge.Record) bool { return r.Round == judge.SpecOrder })
	return len(inOrder) > 0 && len(c.Here.In(inOrder.First().Scenario).Passing()) > 0
}

// onBase compares the rates of a flake here and on the base, under its plan and with no delay.
func (c Case) onBase(here string) Result {
	f, id := c.Finding, c.Finding.Failure.ID
	q := judge.Query{Purpose: judge.Confirm, About: id, Trial: model.Trial{Plan: f.Plan, Scenario: f.Scenario}}
	runs := c.OnBase.ResultsOf(q)
	counts := stats.Counts{Failed: f.Failed, Runs: f.Runs, ControlRuns: runs.Count(judge.Record.ReachedSpec)}
	counts.ControlFailed = runs.Count(func(r judge.Record) bool { return r.Failed(id) && !c.OnBase.IsSlow(r) })
	r := Result{Kind: Unknown, Why: fmt.Sprintf("%s, and %d of %d on the base", here, counts.ControlFailed, counts.ControlRuns)}
	switch {
	case counts.ControlFailed >= recurrences:
		return c.unlessWorse(r.Why)
	case len(runs.Passing()) == counts.ControlRuns && judge.Significant(counts):
		r.Kind = NewFlake
	default:
		r.OnBase = []search.Proposal{quota(batches(len(runs)), q)}
	}
	return r
}

// unlessWorse calls a flake old, unless the change has made it fail more often with no delay.
func (c Case) unlessWorse(why string) Result {
	q := controlLike(c.Here.In(c.Finding.Passing.Scenario).For(judge.Control).First())
	here, base := c.Here.ResultsOf(q), c.OnBase.ResultsOf(q)
	// Every failure counts, since the flake may have ended the run in CI before a statement that the change has broken.
	counts := stats.Counts{Failed: len(here) - len(here.Passing()), Runs: len(here), ControlFailed: len(base) - len(base.Passing()), ControlRuns: len(base)}
	switch {
	case counts.Failed == 0 && counts.Runs < cleanControls:
		return Result{Kind: Unknown, Why: why, Here: []search.Proposal{quota(cleanControls, q)}}
	case counts.Failed == 0:
		return Result{Kind: OldFlake, Why: why}
	}
	why += fmt.Sprintf("; with no delay, %d of %d fail here and %d of %d there", counts.Failed, counts.Runs, counts.ControlFailed, counts.ControlRuns)
	switch {
	case min(counts.Runs, counts.ControlRuns) < maxRuns:
		return Result{Kind: Unknown, Why: why, Here: []search.Proposal{quota(maxRuns, q)}, OnBase: []search.Proposal{quota(maxRuns, q)}}
	case counts.Fisher() < maxChanceOfRise:
		return Result{Kind: NewFlake, Why: why}
	}
	return Result{Kind: OldFlake, Why: why}
}
