package hunt

import (
	"fmt"
	"math"
	"slices"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/report/cireport"
	"github.com/unflake/unflake/stress/internal/search"
	"github.com/unflake/unflake/stress/internal/search/schedule"
)

// A trial runs one spec alone, so it cannot show what specs do to each other. For that, the specs of a suite run in one
// process, in a random order and in its reverse. Between them, those two put each spec after each other one.

// suiteRun is one such process. Its target is the last of its specs.
type suiteRun struct {
	schedule.Target
	// specs is in the order of running, and hunted has those of them that are hunted.
	specs, hunted []*target
	started       bool
}

// orderOf returns the flags that give Ginkgo's order: that of the failed CI job, or else one drawn from the hunt's seed.
func (h *hunt) orderOf(suite *build.Suite) []string {
	for _, c := range h.casesOf(suite.Package) {
		if c.Seed != 0 {
			return []string{fmt.Sprint("-ginkgo.seed=", c.Seed), fmt.Sprint("-ginkgo.randomize-all=", c.RandomizeAll)}
		}
	}
	return []string{fmt.Sprint("-ginkgo.seed=", h.Seed%math.MaxInt32+1)} // Ginkgo takes 0 to mean the time
}

// suiteRunsFor returns the runs that put the hunted specs after each other. With a budget, one more has the suite's other specs before them.
func (h *hunt) suiteRunsFor(hunted []*target) (runs []*suiteRun) {
	if h.Quick || slices.ContainsFunc(h.ci, func(c cireport.Case) bool { return c.Seed != 0 || !c.Failed }) {
		return nil // the order of the CI job is tried instead
	}
	for _, together := range h.processes() {
		isHunted := func(t *target) bool { return slices.Contains(hunted, t) }
		ours := slices.DeleteFunc(slices.Clone(together), func(t *target) bool { return !isHunted(t) })
		if len(ours) == 0 {
			continue
		}
		orders := [][]*target{ours}
		if reversed := reverseUnits(ours); !ours[0].Spec.Plain && !slices.Equal(reversed, ours) {
			orders = append(orders, reversed)
		}
		if all := withUnitsLast(together, isHunted); h.Budget > 0 && len(all) > len(ours) {
			orders = append(orders, all)
		}
		for _, order := range orders {
			runs = append(runs, &suiteRun{Target: schedule.Target{Suite: ours[0].Suite, Search: search.OnlyQuotas()}, specs: order, hunted: ours})
		}
	}
	return runs
}

// processes groups the listed specs that one process can run: a package's Go tests, or the specs of one Ginkgo suite.
func (h *hunt) processes() (all [][]*target) {
	for _, t := range h.listed {
		i := slices.IndexFunc(all, func(specs []*target) bool { return sharesAProcess(specs[0], t) })
		switch {
		case t.Spec.Pending:
		case i < 0:
			all = append(all, []*target{t})
		default:
			all[i] = append(all[i], t)
		}
	}
	for _, specs := range all {
		slices.SortStableFunc(specs, func(a, b *target) int { return a.Spec.Place - b.Spec.Place })
	}
	return all
}

func sharesAProcess(a, b *target) bool {
	return a.Suite == b.Suite && a.Spec.Plain == b.Spec.Plain && (a.Spec.Plain || a.Spec.Test == b.Spec.Test)
}

// units splits an order into the parts that Ginkgo shuffles.
func units(order []*target) (all [][]*target) {
	for i, t := range order {
		if i == 0 || t.Spec.Unit == 0 || t.Spec.Unit != order[i-1].Spec.Unit {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], t)
	}
	return all
}

func reverseUnits(order []*target) []*target {
	all := units(order)
	slices.Reverse(all)
	return slices.Concat(all...)
}

// withUnitsLast moves the units that have a hunted spec to the end, and leaves out what follows the last such spec.
func withUnitsLast(order []*target, isHunted func(*target) bool) []*target {
	var others, ours []*target
	for _, unit := range units(order) {
		if slices.ContainsFunc(unit, isHunted) {
			ours = append(ours, unit...)
		} else {
			others = append(others, unit...)
		}
	}
	for !isHunted(ours[len(ours)-1]) {
		ours = ours[:len(ours)-1]
	}
	return append(others, ours...)
}

// startSuiteRuns lets a suite's runs begin once each of its hunted specs has a verdict. That shows which to leave out:
// those that do not pass alone, and those that change files which other trials read.
func (h *hunt) startSuiteRuns(runs []*suiteRun) {
	for _, run := range runs {
		ours := run.hunted
		if run.started || slices.ContainsFunc(ours, func(t *target) bool { return h.ledger.specOf(t).Reason == judge.OutOfBudget }) {
			continue
		}
		run.started = true
		priority := search.Round2
		if len(ours) < len(run.specs) {
			priority = search.Repeating // it takes far longer than the rounds, which find more
			if !slices.ContainsFunc(ours, func(t *target) bool { return !h.ledger.specOf(t).Verdict.IsFinding() }) {
				continue
			}
		}
		var kept []*target
		for _, t := range run.specs {
			if !slices.Contains(ours, t) || t.passesHarmlesslyAfter(namesOf(kept)) {
				kept = append(kept, t)
			}
		}
		run.specs = kept
		if last := len(run.specs) - 1; last > 0 {
			run.Spec = run.specs[last].Spec
			trial := model.Trial{Scenario: model.Scenario{After: namesOf(run.specs[:last])}}
			run.Search.Quotas = []search.Proposal{{Priority: priority, Runs: 1, Query: judge.Query{Purpose: judge.Explore, Round: judge.SpecOrder, Trial: trial}}}
			run.Reconsider()
		}
	}
}

// passesHarmlesslyAfter reports whether the spec has passed with no predecessors but these, and changes no file.
func (t *target) passesHarmlesslyAfter(earlier []string) bool {
	passes := slices.ContainsFunc(t.Evidence.For(judge.Control).Passing(), func(r judge.Record) bool {
		return !slices.ContainsFunc(r.After, func(name string) bool { return !slices.Contains(earlier, name) })
	})
	return passes && t.Err == nil && !slices.ContainsFunc(t.Evidence, func(r judge.Record) bool { return r.WroteFiles })
}

func namesOf(targets []*target) (names []string) {
	for _, t := range targets {
		names = append(names, t.Spec.Name)
	}
	return names
}

// endSuiteRun adds each failure of a run to the evidence of its spec, whose search then looks for the polluter.
func (h *hunt) endSuiteRun(run *suiteRun) error {
	failed := run.Latest.FailedSpecs
	if run.Err != nil || len(failed) == 0 && !run.Latest.Passed() {
		h.note(run.Suite.ImportPath, "its specs could not all be run in one process, so one that fails only after another may be missed")
	}
	for i, t := range run.specs {
		if failed[t.Spec.Name] == nil || !slices.Contains(run.hunted, t) {
			continue
		}
		before := namesOf(run.specs[:i])
		// A parallel Go test runs beside those that are defined after it.
		if t.Spec.Plain {
			before = slices.DeleteFunc(namesOf(run.specs), func(name string) bool { return failed[name] != nil })
		}
		q := judge.Query{Purpose: judge.Explore, Round: judge.SpecOrder, Role: judge.Suspects, Trial: model.Trial{Scenario: model.Scenario{After: before}}}
		t.Add(q, model.Outcome{Failure: failed[t.Spec.Name], Beside: run.Latest.Beside, Took: run.Latest.Took})
		if err := h.ledger.record(t); err != nil {
			return err
		}
		h.triage(t)
	}
	return nil
}

// tryOrdersOfCI gives each search the specs that ran before its own in CI, once all have had their first controls.
// Until a spec has passed, it runs with the checkout locked, and those controls would wait for a whole suite.
func tryOrdersOfCI(hunted []*target) {
	if slices.ContainsFunc(hunted, func(t *target) bool { return len(t.Evidence) < 2 && t.Err == nil }) {
		return
	}
	for _, t := range hunted {
		if len(t.Search.RanBefore) < len(t.ranBeforeInCI) {
			t.Search.RanBefore = t.ranBeforeInCI
			t.Reconsider()
		}
	}
}
