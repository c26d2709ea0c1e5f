package repro

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/unflake/unflake/internal/planfile"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/search"
)

// sibling is a spec that runs a group's patch but has none of its races.
type sibling struct {
	patchGroup *patchGroup
	// base and work are the spec without the patch and with it, under the plan of the group's first race.
	base, work *subject
}

func (b *batch) siblingsOf(u *patchGroup, patched *build.Suite) (all []sibling) {
	for _, name := range slices.DeleteFunc(b.specsUnder(u), u.has) {
		plan := planfile.File{Spec: name, Holds: u.races[0].plan.Holds}
		if spec := b.pkg.subject(patched, plan).Spec; spec.Ordered {
			plan.After = spec.Predecessors
		}
		all = append(all, sibling{u, b.pkg.subject(b.pkg.suite, plan), b.pkg.subject(patched, plan)})
	}
	return all
}

// siblingsOn returns the siblings of the groups, and the runs that harmToOthers needs of them.
func (b *batch) siblingsOn(patched *build.Suite, groups []*patchGroup) (siblings []sibling, runs []run) {
	for _, u := range groups {
		for _, s := range b.siblingsOf(u, patched) {
			siblings, runs = append(siblings, s), append(runs, s.work.control(false))
			if !b.Workarounds {
				runs = append(runs, s.base.under(s.base.plan.Holds))
			}
		}
	}
	return siblings, runs
}

// harmToOthers returns a reason to reject each group whose patch breaks another spec or hides a controller's bug from it.
func (b *batch) harmToOthers(ctx context.Context, patched *build.Suite, groups []*patchGroup, siblings []sibling) (map[*patchGroup]string, error) {
	if err := b.examineOriginals(ctx, siblings); err != nil {
		return nil, err
	}
	harm := map[*patchGroup]string{}
	for _, s := range siblings {
		harm[s.patchGroup] = cmp.Or(harm[s.patchGroup], s.harm())
	}
	for _, u := range groups {
		why, err := b.harmToSuccessors(ctx, patched, u.races[0].Polluter)
		if err != nil {
			return nil, err
		}
		harm[u] = cmp.Or(harm[u], why)
	}
	return harm, nil
}

// harmToSuccessors returns a reason to reject a clean-up if a spec that always follows the polluter needs what that leaves.
func (b *batch) harmToSuccessors(ctx context.Context, patched *build.Suite, polluter string) (why string, err error) {
	var last planfile.File
	for _, spec := range b.pkg.specs {
		if slices.Contains(spec.Predecessors, polluter) && !spec.Pending {
			last = planfile.File{Spec: spec.Name, After: spec.Predecessors}
		}
	}
	if last.Spec == "" {
		return "", nil
	}
	base, work := b.pkg.subject(b.pkg.suite, last), b.pkg.subject(patched, last)
	if err := b.runAll(ctx, []run{base.control(false), work.control(false)}); err != nil {
		return "", err
	}
	for _, name := range slices.Sorted(maps.Keys(work.Latest.FailedSpecs)) {
		if base.Latest.FailedSpecs[name] == nil {
			return fmt.Sprintf("%q, which runs later, fails with it\n%s", name, quote(*work.Latest.FailedSpecs[name])), nil
		}
	}
	return "", nil
}

// examineOriginals follows up on failing siblings. One that fails with the patch is rerun without it, to see whether
// it was already broken. One that fails unpatched under the plan is searched, to see whether a controller is to
// blame.
func (b *batch) examineOriginals(ctx context.Context, siblings []sibling) error {
	var runs []run
	var racy []*subject
	for _, s := range siblings {
		if len(s.work.Evidence.FailingUnheld()) > 0 {
			runs = append(runs, s.base.firstControls()...)
		} else if s.base.Latest.Failure != nil {
			s.base.prepareSearch(search.Config{Phases: search.RemedyOnly()})
			racy = append(racy, s.base)
		}
	}
	if err := b.runAll(ctx, runs); err != nil || len(racy) == 0 {
		return err
	}
	return b.search(ctx, racy, func() bool { return false })
}

func (s sibling) harm() string {
	if failing := s.work.Evidence.FailingUnheld(); len(failing) > 0 {
		if failure := failing[0].Failure; len(s.base.Evidence.For(judge.Control).Failing(failure.ID)) == 0 {
			return fmt.Sprintf("%q, which shares the code, fails with it\n%s", s.work.Spec.Name, quote(*failure))
		}
		return ""
	}
	for _, f := range judge.Judge(s.base.Evidence).Findings {
		if f.IsWorkaround() || f.Blame == judge.BlameController {
			return fmt.Sprintf("%q shares the code, and there it may hide a controller's bug; --workarounds writes it", s.work.Spec.Name)
		}
	}
	return ""
}
