package repro

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/gosrc/checkout"
	"github.com/unflake/unflake/stress/internal/gosrc/patch"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/report"
	"github.com/unflake/unflake/stress/internal/search"
	"github.com/unflake/unflake/stress/internal/selection"
)

// batch verifies the patches of one pass.
type batch struct {
	*fixing
	pkg      *patchedPackage
	accepted []*patchGroup
	// behind lists the races that showed only after the accepted patches were applied.
	behind []*race
}

// verdict is the result of verifying one patch group on one build. The group is accepted if why is empty.
type verdict struct {
	why    string
	behind []*race
	// builds is set if the patch compiles, and so may be worth adapting.
	builds bool
}

// filesWith returns the package's changed files, with the accepted patches and those of groups applied.
func (b *batch) filesWith(groups []*patchGroup) map[string][]byte {
	var patches []patch.Patch
	for _, u := range slices.Concat(b.accepted, groups) {
		patches = append(patches, u.patches()...)
	}
	files := maps.Clone(b.pkg.files)
	maps.Copy(files, patch.Apply(b.pkg.suite.Sources, patches))
	return files
}

// tryTogether verifies several patch groups on one build. It returns the groups that must be verified alone.
func (b *batch) tryTogether(ctx context.Context, groups []*patchGroup) (doubtful []*patchGroup) {
	if len(groups) < 2 {
		return groups
	}
	verdicts, err := b.try(ctx, groups)
	if err != nil {
		return groups // verifying each alone shows which one caused the error
	}
	doubtful = slices.DeleteFunc(slices.Clone(groups), func(u *patchGroup) bool { return verdicts[u].why == "" })
	rejected := slices.Clone(doubtful)
	for _, u := range groups {
		switch {
		case slices.Contains(rejected, u):
		case slices.ContainsFunc(rejected, func(other *patchGroup) bool { return b.shareASpec(u, other) }):
			// It may have passed only because of the rejected group's patch.
			doubtful = append(doubtful, u)
		default:
			b.accept(u, verdicts[u])
		}
	}
	return doubtful
}

func (b *batch) shareASpec(u, other *patchGroup) bool {
	theirs := b.specsUnder(other)
	return slices.ContainsFunc(b.specsUnder(u), func(name string) bool { return slices.Contains(theirs, name) })
}

// specsUnder names the specs that run a group's patches: its own specs, and those that share the patched code.
func (b *batch) specsUnder(u *patchGroup) (names []string) {
	var places []string
	for _, p := range u.patches() {
		places = append(places, p.Line)
	}
	listed := make([]selection.Spec, len(b.pkg.specs))
	for i, spec := range b.pkg.specs {
		listed[i] = selection.Spec{Name: spec.Name, Nodes: spec.Nodes}
	}
	for i, shares := range selection.Running(b.pkg.suite.TestFiles(), places).Of(listed) {
		if spec := b.pkg.specs[i]; shares && !spec.Pending || u.has(spec.Name) {
			names = append(names, spec.Name)
		}
	}
	return names
}

// tryAlone verifies a group's options in order, on top of the accepted patches, until one is accepted.
func (b *batch) tryAlone(ctx context.Context, u *patchGroup) error {
	var reasons []string
	for ; len(u.options) > 0; u.options = u.options[1:] {
		v := verdict{why: "it overlaps another patch; hunt again once that is applied"}
		if !overlaps(u, b.accepted) {
			verdicts, err := b.try(ctx, []*patchGroup{u})
			if err != nil {
				return err
			}
			v = verdicts[u]
		}
		switch {
		case v.why == "":
			b.accept(u, v)
			return nil
		case slices.Contains(reasons, v.why):
		case v.builds:
			b.say("this patch was rejected, since %s\n    %s", v.why, strings.ReplaceAll(strings.TrimSpace(string(u.diff)), "\n", "\n    "))
		default:
			b.say("a patch was rejected, since %s", v.why)
		}
		reasons = append(reasons, v.why)
	}
	for _, r := range u.races {
		b.decline(r, "each patch that unflake can write for "+filepath.Base(r.Remedy.Line)+" was rejected")
	}
	return nil
}

func (b *batch) accept(u *patchGroup, v verdict) {
	b.accepted, b.behind = append(b.accepted, u), append(b.behind, v.behind...)
}

// attempt is the change to the spec of one race.
type attempt struct {
	*change
	patchGroup *patchGroup
}

// try builds the groups together, and checks the change to each race's spec and to every other spec that runs a patch.
func (b *batch) try(ctx context.Context, groups []*patchGroup) (map[*patchGroup]verdict, error) {
	verdicts := map[*patchGroup]verdict{}
	for _, u := range groups {
		if err := b.noteDiff(u); err != nil {
			return nil, err
		}
	}
	b.say("verifying %s", report.Count(len(groups), "change"))
	suite, err := b.pkg.suite.Rebuild(ctx, marked(b.filesWith(groups)))
	if problem := (build.Problem{}); errors.As(err, &problem) {
		for _, u := range groups {
			verdicts[u] = verdict{why: "it " + problem.Cause}
		}
		return verdicts, nil
	} else if err != nil {
		return nil, err
	}
	originals := b.pkg.originals()
	attempts := b.attemptsOn(suite, groups, originals)
	siblings, runs := b.siblingsOn(suite, groups)
	for _, a := range attempts {
		if len(a.base.Evidence) == 0 {
			runs = append(runs, a.base.firstControls()...)
		}
		runs = slices.Concat(runs, a.singleRuns(false), slices.Repeat([]run{a.work.under(a.Plan)}, a.runs))
	}
	if err := b.runAll(ctx, runs); err != nil {
		return nil, err
	}
	harm, err := b.harmToOthers(ctx, suite, groups, siblings)
	if err != nil {
		return nil, err
	}
	attempts = slices.DeleteFunc(attempts, func(a *attempt) bool { return harm[a.patchGroup] != "" })
	var changes []*change
	for _, a := range attempts {
		changes = append(changes, a.change)
	}
	if err := b.session.accept(ctx, changes); err != nil {
		return nil, err
	}
	for _, u := range groups {
		verdicts[u] = verdict{why: harm[u], builds: true}
	}
	for _, a := range attempts {
		originals[a.base.key()] = a.base
		if v := verdicts[a.patchGroup]; v.why == "" && a.objection != nil {
			verdicts[a.patchGroup] = verdict{why: spoken(a.objection), builds: true}
		} else if v.why == "" {
			verdicts[a.patchGroup] = verdict{behind: append(v.behind, a.racesBehind()...)}
		}
	}
	return verdicts, nil
}

func (b *batch) noteDiff(u *patchGroup) (err error) {
	sources := b.pkg.suite.Sources
	files := patch.Apply(sources, u.patches())
	var changes []patch.Change
	for _, path := range slices.Sorted(maps.Keys(files)) {
		changes = append(changes, patch.Change{Path: path, Old: sources.File(path).Text, New: files[path]})
	}
	u.diff, err = patch.Diff(checkout.Top(b.Dir), changes)
	return err
}

// attemptsOn returns an attempt for each race of the groups.
func (b *batch) attemptsOn(suite *build.Suite, groups []*patchGroup, originals map[string]*subject) (attempts []*attempt) {
	w := b.pkg
	for _, u := range groups {
		phases := search.RemedyOnly().With(search.PhaseRound1)
		if slices.ContainsFunc(u.races, func(r *race) bool { return !search.IsInRound1(r.Round) }) {
			phases = phases.With(search.PhaseRound2)
		}
		for _, r := range u.races {
			// The less often a plan fails, the more runs it takes to show that the failure is gone.
			c := newChange(w.subject(w.suite, r.plan), w.subject(suite, r.plan), judge.RunsToShowAFix(r.Counts, b.Count*r.Runs/max(r.Failed, 1)))
			r.verifiedRuns = c.runs
			c.base.Evidence = slices.Clone(originals[c.base.key()].Evidence)
			c.Recorded = model.Failure{ID: r.plan.Failure.ID, Lines: []string{filepath.Join(w.suite.Module.Dir, r.FailedAt)}}
			c.Before, c.FixesLaterRaces, c.search = r.Counts, true, search.Config{Phases: phases}
			attempts = append(attempts, &attempt{c, u})
		}
	}
	return attempts
}

// racesBehind returns the findings in the patched spec that are not among its group's races.
func (a *attempt) racesBehind() (races []*race) {
	for _, found := range judge.Judge(a.work.Evidence).Findings {
		r := a.work.raceOf(found, "")
		known := slices.ContainsFunc(a.patchGroup.races, func(r *race) bool { return r.plan.Failure.ID == found.Failure.ID })
		if found.Verdict.IsFinding() && !known {
			races = append(races, &r)
		}
	}
	return races
}
