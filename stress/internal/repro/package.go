package repro

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/internal/planfile"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/gosrc"
	"github.com/unflake/unflake/stress/internal/gosrc/checkout"
	"github.com/unflake/unflake/stress/internal/gosrc/patch"
	"github.com/unflake/unflake/stress/internal/report"
	"github.com/unflake/unflake/stress/internal/report/explain"
	"github.com/unflake/unflake/stress/internal/runner"
	"github.com/unflake/unflake/stress/internal/search/schedule"
)

// maxPasses is how many successive races are fixed in one spec. Each pass costs two builds.
const maxPasses = 3

// patchedPackage is the state of one package while it is being fixed.
type patchedPackage struct {
	// suite is built with the patches accepted so far, and files has the patched sources.
	suite *build.Suite
	files map[string][]byte
	specs []runner.Spec
	// originals returns the races' specs on that suite, by their keys, once their first controls have run.
	// No other trial may start until it has returned.
	originals func() map[string]*subject
}

func (w *patchedPackage) subject(suite *build.Suite, plan planfile.File) *subject {
	i := slices.IndexFunc(w.specs, func(s runner.Spec) bool { return s.Name == plan.Spec })
	return &subject{schedule.Target{Suite: suite, Spec: w.specs[i]}, plan}
}

// patchPackage builds the races' package and patches it. An error names the package.
func (f *fixing) patchPackage(ctx context.Context, races []*race) error {
	w := &patchedPackage{files: map[string][]byte{}}
	var err error
	if w.suite, err = f.build(ctx, races[0].plan, marked(nil)); err != nil {
		return err
	}
	if _, err := patch.Diff(checkout.Top(f.Dir), []patch.Change{{Path: w.suite.Dir}}); err != nil {
		for _, r := range slices.DeleteFunc(races, func(r *race) bool { return r.Remedy == nil }) {
			f.decline(r, err.Error())
		}
		return nil
	}
	if err := f.patchSpecs(ctx, w, races); err != nil {
		return fmt.Errorf("%s: %w", w.suite.ImportPath, err)
	}
	return nil
}

// patchSpecs patches the races, and then the further races that those patches expose.
func (f *fixing) patchSpecs(ctx context.Context, w *patchedPackage, races []*race) (err error) {
	if races, err = f.listSpecs(ctx, w, races); err != nil {
		return err
	}
	for _, r := range races {
		f.dropUnquotable(w.suite, r)
	}
	if races, err = f.findRemedies(ctx, w, races); err != nil {
		return err
	}
	defer f.keep(w, w.suite.Sources)
	for pass := 0; pass < maxPasses && len(races) > 0; pass++ {
		if races, err = f.patchOnce(ctx, w, races); err != nil {
			return err
		}
	}
	for _, r := range races {
		f.decline(r, "fix stops after three successive races in one spec; apply these patches, and hunt again")
	}
	return nil
}

// keep adds the accepted patches to the result, even if a later pass could not run.
func (f *fixing) keep(w *patchedPackage, original *gosrc.Sources) {
	for path, text := range w.files {
		f.files[path] = patch.Change{Path: path, Old: original.File(path).Text, New: text}
	}
}

// listSpecs returns the races whose specs are still there.
func (f *fixing) listSpecs(ctx context.Context, w *patchedPackage, races []*race) (left []*race, err error) {
	var names []string
	for _, r := range races {
		names = append(append(names, r.plan.Spec), r.plan.HeldAfter...)
	}
	if w.specs, err = f.pool.ListFor(ctx, w.suite, names); err != nil {
		return nil, err
	}
	for _, r := range races {
		if slices.ContainsFunc(w.specs, func(s runner.Spec) bool { return s.Name == r.plan.Spec }) {
			left = append(left, r)
		} else {
			f.say("no patch for %s: %s has no such spec any more", report.OneLine(r.plan.Spec), w.suite.ImportPath)
		}
	}
	return left, nil
}

// patchOnce patches the races, and returns the further races that the patches expose.
func (f *fixing) patchOnce(ctx context.Context, w *patchedPackage, races []*race) (behind []*race, err error) {
	defer f.startOriginals(ctx, w, races)()
	program, err := w.suite.Types(ctx)
	if err != nil {
		return nil, err
	}
	if err := f.probe(ctx, w, program, races); err != nil {
		return nil, err
	}
	b := &batch{fixing: f, pkg: w}
	together, apart := withoutOverlaps(f.groupsOf(program, races))
	for _, u := range append(b.tryTogether(ctx, together), apart...) {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err := b.tryAlone(ctx, u); err != nil {
			f.troubles = errors.Join(f.troubles, fmt.Errorf("the patch for %s could not be verified: %w", u.races[0].title(), err))
		}
	}
	if len(b.accepted) == 0 {
		return nil, nil
	}
	f.patched = append(f.patched, b.accepted...)
	w.files = b.filesWith(nil)
	if behind = f.worthTrying(b.behind); len(behind) > 0 {
		if w.suite, err = w.suite.Rebuild(ctx, marked(w.files)); err != nil {
			return nil, err
		}
		// The patches have moved the specs' lines.
		return f.listSpecs(ctx, w, behind)
	}
	return nil, nil
}

// startOriginals runs the first controls of the races' specs in the background. That also starts the control planes
// while the patches are being built, which leaves a CPU idle.
func (f *fixing) startOriginals(ctx context.Context, w *patchedPackage, races []*race) (stop func()) {
	originals := map[string]*subject{}
	var runs []run
	for _, r := range races {
		if s := w.subject(w.suite, r.plan); originals[s.key()] == nil {
			originals[s.key()], runs = s, append(runs, s.firstControls()...)
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	// After an error the controls run again with each patch, which shows whose spec cannot run.
	running.Go(func() { _ = f.runAll(ctx, runs) })
	w.originals = func() map[string]*subject {
		running.Wait()
		return originals
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// probe runs the specs to learn which variables hold the objects that the remedies wait for.
func (f *fixing) probe(ctx context.Context, w *patchedPackage, program *gosrc.Program, races []*race) error {
	var waits []model.Edit
	var waiting []*race
	for _, r := range races {
		if edits := slices.DeleteFunc(r.Remedy.Edits(), func(edit model.Edit) bool { return edit.Kind != model.RemedyWait }); len(edits) > 0 {
			waits, waiting = append(waits, edits...), append(waiting, r)
		}
	}
	if len(waits) == 0 {
		return nil
	}
	f.say("looking at the variables of %s", report.Count(len(waiting), "spec"))
	probed, err := w.suite.Rebuild(ctx, build.Variant{Patched: w.files, Marks: patch.Probes(program, waits)})
	if err != nil {
		return err
	}
	w.originals()
	var runs []run
	for _, r := range waiting {
		runs = append(runs, w.subject(probed, r.plan).control(false))
	}
	if err := f.runAll(ctx, runs); err != nil {
		return err
	}
	for i, r := range waiting {
		r.holdings, r.trace = runs[i].Latest.Holdings, runs[i].Latest.Trace
	}
	return nil
}

// withoutOverlaps separates out the groups whose patches overlap those of an earlier group.
func withoutOverlaps(groups []*patchGroup) (together, apart []*patchGroup) {
	for _, u := range groups {
		if overlaps(u, together) {
			apart = append(apart, u)
		} else {
			together = append(together, u)
		}
	}
	return together, apart
}

func overlaps(u *patchGroup, others []*patchGroup) bool {
	all := u.patches()
	for _, other := range others {
		all = slices.Concat(all, other.patches())
	}
	return slices.ContainsFunc(u.patches(), func(p patch.Patch) bool { return slices.ContainsFunc(all, p.Overlaps) })
}

// dropUnquotable removes the values that must not be quoted from a remedy. Reports of earlier releases may quote any value.
func (f *fixing) dropUnquotable(suite *build.Suite, r *race) {
	if r.Remedy == nil {
		return
	}
	for _, edit := range r.Remedy.Edits() {
		for i, postcondition := range edit.Postconditions {
			if edit.Postconditions[i].Change = f.pool.Quotable(suite, postcondition.Change); edit.Postconditions[i] != postcondition {
				r.Try, r.Changed = explain.Edit(edit), ""
			}
		}
	}
}
