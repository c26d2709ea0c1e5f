package repro

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/internal/planfile"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/gosrc/checkout"
	"github.com/unflake/unflake/stress/internal/gosrc/patch"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/report"
	"github.com/unflake/unflake/stress/internal/search"
)

// batch verifies the patches of one pass.
type batch struct {
	*fixing
	workshop *workshop
	accepted []*unit
	// behind is the races that the accepted patches have laid bare.
	behind []*race
}

// verdict is what the trials of one build say of one unit. It is accepted if why is empty.
type verdict struct {
	why    string
	behind []*race
}

// filesWith returns the package's changed files with the accepted patches, and with those of the units.
func (b *batch) filesWith(units []*unit) map[string][]byte {
	var patches []patch.Patch
	for _, u := range slices.Concat(b.accepted, units) {
		patches = append(patches, u.patches()...)
	}
	files := maps.Clone(b.workshop.files)
	maps.Copy(files, patch.Apply(b.workshop.suite.Sources, patches))
	return files
}

// tryTogether verifies the units on one build. It returns those that may be at fault.
func (b *batch) tryTogether(ctx context.Context, units []*unit) (doubtful []*unit) {
	if len(units) < 2 {
		return units
	}
	verdicts, err := b.try(ctx, units)
	if err != nil {
		return units // alone, they show whose trouble it is
	}
	doubtful = slices.DeleteFunc(slices.Clone(units), func(u *unit) bool { return verdicts[u].why == "" })
	rejected := slices.Clone(doubtful)
	for _, u := range units {
		switch {
		case slices.Contains(rejected, u):
		case slices.ContainsFunc(rejected, func(other *unit) bool { return b.shareASpec(u, other) }):
			// It may have passed only thanks to the other.
			doubtful = append(doubtful, u)
		default:
			b.accept(u, verdicts[u])
		}
	}
	return doubtful
}

func (b *batch) shareASpec(u, other *unit) bool {
	theirs := b.specsUnder(other)
	return slices.ContainsFunc(b.specsUnder(u), func(name string) bool { return slices.Contains(theirs, name) })
}

// specsUnder names the specs that run a unit's patches: its own, and those that share a node that it changes.
func (b *batch) specsUnder(u *unit) (names []string) {
	for _, spec := range b.workshop.specs {
		shares := slices.ContainsFunc(u.patches(), func(p patch.Patch) bool { return slices.Contains(spec.Nodes, p.Node) })
		if shares && !spec.Pending || slices.ContainsFunc(u.races, func(r *race) bool { return r.plan.Spec == spec.Name }) {
			names = append(names, spec.Name)
		}
	}
	return names
}

// tryAlone verifies a unit's options one after another, beside the accepted patches.
func (b *batch) tryAlone(ctx context.Context, u *unit) error {
	for ; len(u.options) > 0; u.options = u.options[1:] {
		v := verdict{why: "it overlaps another patch; hunt again once that is applied"}
		if !overlaps(u, b.accepted) {
			verdicts, err := b.try(ctx, []*unit{u})
			if err != nil {
				return err
			}
			v = verdicts[u]
		}
		if v.why == "" {
			b.accept(u, v)
			return nil
		}
		b.say("this patch was rejected, since %s\n    %s", v.why, strings.ReplaceAll(strings.TrimSpace(string(u.diff)), "\n", "\n    "))
	}
	for _, r := range u.races {
		b.decline(r, "each patch that unflake can write was rejected")
	}
	return nil
}

func (b *batch) accept(u *unit, v verdict) {
	b.accepted, b.behind = append(b.accepted, u), append(b.behind, v.behind...)
}

// attempt is a patched spec of one race, on its way through the judge.
type attempt struct {
	*subject
	unit    *unit
	mending judge.Mending
}

// try builds the units together, runs each race's plan and each affected spec, and hunts the patched specs again.
func (b *batch) try(ctx context.Context, units []*unit) (map[*unit]verdict, error) {
	verdicts := map[*unit]verdict{}
	reject := func(u *unit, why string) { verdicts[u] = verdict{why: cmp.Or(verdicts[u].why, why)} }
	for _, u := range units {
		if err := b.noteDiff(u); err != nil {
			return nil, err
		}
	}
	b.say("verifying %s", report.Count(len(units), "change"))
	suite, err := b.workshop.suite.Rebuild(ctx, build.Variant{Patched: b.filesWith(units)})
	if problem := (build.Problem{}); errors.As(err, &problem) {
		for _, u := range units {
			reject(u, "it "+problem.Cause)
		}
		return verdicts, nil
	} else if err != nil {
		return nil, err
	}

	attempts, siblings, runs := b.attemptsOn(suite, units)
	if err := b.runAll(ctx, runs); err != nil {
		return nil, err
	}
	for _, a := range attempts {
		a.mending.After = a.Evidence
		if objection := a.mending.UnderPlan(); objection != nil {
			reject(a.unit, spoken(objection))
		}
	}
	for _, a := range siblings {
		if failing := a.Evidence.FailingUnheld(); len(failing) > 0 {
			reject(a.unit, fmt.Sprintf("%q, which shares the code, fails with it\n%s", a.Spec.Name, quote(*failing[0].Failure)))
		}
	}

	attempts = slices.DeleteFunc(attempts, func(a *attempt) bool { return verdicts[a.unit].why != "" })
	if err := b.huntAgain(ctx, attempts); err != nil {
		return nil, err
	}
	for _, a := range attempts {
		a.mending.After = a.Evidence
		if objection := a.mending.AfterSearch(stillFails); objection != nil {
			reject(a.unit, spoken(objection))
		} else if v := verdicts[a.unit]; v.why == "" {
			verdicts[a.unit] = verdict{behind: append(v.behind, a.racesBehind()...)}
		}
	}
	return verdicts, nil
}

func (b *batch) noteDiff(u *unit) (err error) {
	sources := b.workshop.suite.Sources
	files := patch.Apply(sources, u.patches())
	var changes []patch.Change
	for _, path := range slices.Sorted(maps.Keys(files)) {
		changes = append(changes, patch.Change{Path: path, Old: sources.File(path).Text, New: files[path]})
	}
	u.diff, err = patch.Diff(checkout.Top(b.Dir), changes)
	return err
}

// attemptsOn returns an attempt for each race and for each other spec that runs a patch, with their first runs.
func (b *batch) attemptsOn(suite *build.Suite, units []*unit) (attempts, siblings []*attempt, runs []run) {
	isOld := isIn(b.workshop.suite)
	for _, u := range units {
		others := b.specsUnder(u)
		for _, r := range u.races {
			a := &attempt{b.workshop.subject(suite, r.plan), u, judge.Mending{
				Plan: r.plan.Holds, Recorded: model.Failure{ID: r.plan.Failure.ID}, Before: r.Counts, IsOld: isOld, MendsInTurn: true,
			}}
			// A plan that fails only at times needs as many runs as it had.
			runs = append(append(runs, slices.Repeat([]run{a.under(r.plan.Holds)}, b.Count*r.Runs/max(r.Failed, 1))...), a.control(false))
			attempts, others = append(attempts, a), slices.DeleteFunc(others, func(name string) bool { return name == r.plan.Spec })
		}
		for _, name := range others {
			a := &attempt{subject: b.workshop.subject(suite, planfile.File{Spec: name}), unit: u}
			if a.Spec.Ordered {
				a.plan.After = a.Spec.Predecessors
			}
			siblings, runs = append(siblings, a), append(runs, a.control(false))
		}
	}
	return attempts, siblings, runs
}

// huntAgain runs the rounds as far as the one that found each race, and finds the remedy of a race that lay behind it.
func (b *batch) huntAgain(ctx context.Context, attempts []*attempt) error {
	var subjects []*subject
	for _, a := range attempts {
		inRound1 := !slices.ContainsFunc(a.unit.races, func(r *race) bool { return !search.IsInRound1(r.Round) })
		a.prepareSearch(search.Config{Brief: true, OnlyRound1: inRound1})
		subjects = append(subjects, a.subject)
	}
	return b.search(ctx, subjects, func() bool { return false })
}

func (a *attempt) racesBehind() (races []*race) {
	for _, found := range judge.Judge(a.Evidence).Findings {
		r := a.raceOf(found, "")
		known := slices.ContainsFunc(a.unit.races, func(r *race) bool { return r.plan.Failure.ID == found.Failure.ID })
		if found.Verdict.IsFinding() && !known {
			races = append(races, &r)
		}
	}
	return races
}
