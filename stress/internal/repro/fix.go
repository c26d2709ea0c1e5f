package repro

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/internal/planfile"
	"github.com/unflake/unflake/stress/internal/gosrc/checkout"
	"github.com/unflake/unflake/stress/internal/gosrc/patch"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/report"
	"github.com/unflake/unflake/stress/internal/search"
)

// These limit the search for remedies. A race in Kueue takes under a minute, but one whose plan fails rarely and
// slowly would delay all other patches.
const remedyTime, remedyTimeEach = 5 * time.Minute, 20 * time.Second

// FixOptions says what fix does with its patches.
type FixOptions struct{ Write, Workarounds bool }

// race is a finding that fix was given, or that showed after another was patched.
type race struct {
	report.Finding
	plan planfile.File
	// planPath is empty for a race that is in no report.
	planPath string
	// unproved is set if the race has no remedy and is not blamed on a controller. The hunt may have run out of time.
	unproved bool
	// verifiedRuns is how often the patched spec runs under the plan.
	verifiedRuns int
	// holdings says which objects the variables held at the steps that need a wait, and trace is the trace of that probe.
	holdings []model.Holding
	trace    model.Trace
}

// title names the race in messages, and distinguishes a newly exposed race from the patched one in the same spec.
func (r *race) title() string {
	if r.planPath == "" {
		return fmt.Sprintf("a further failure, at %s, of %s", r.At, report.OneLine(r.plan.Spec))
	}
	return report.OneLine(r.plan.Spec)
}

// fixing is one run of fix.
type fixing struct {
	*session
	FixOptions
	// files has the files patched so far, and patched the groups whose patches they contain.
	files   map[string]patch.Change
	patched []*patchGroup
	// seen lists the findings considered so far. If one's remedy is a workaround, so is every remedy with the same edit.
	seen []report.Finding
	// reasons maps each reason for declining to the first race that it was given for.
	reasons map[string]string
	// troubles collects build and run errors. Patches take minutes to verify, so one error must not discard the others.
	troubles error
}

// Fix prints one diff with the verified patches for the findings of a report or of one plan, and reports whether
// there is any patch. All other output goes to the log.
func Fix(ctx context.Context, o Options, fo FixOptions) (fixed bool, err error) {
	races, dir, err := readRaces(o)
	if err != nil {
		return false, err
	}
	out := o.Out
	o.Out, o.comparing = o.Log, true
	leaks := slices.ContainsFunc(races, func(r *race) bool { return r.plan.Leaks })
	s, err := open(o, leaks)
	if err != nil {
		return false, err
	}
	defer s.close()
	f := &fixing{session: s, FixOptions: fo, files: map[string]patch.Change{}, reasons: map[string]string{}}
	races = f.worthTrying(races)
	for len(races) > 0 {
		first := races[0].plan
		elsewhere := func(r *race) bool { return r.plan.Package != first.Package || !slices.Equal(r.plan.Flags, first.Flags) }
		err := f.patchPackage(ctx, slices.DeleteFunc(slices.Clone(races), elsewhere))
		if ctx.Err() != nil {
			return false, ctx.Err()
		}
		f.troubles = errors.Join(f.troubles, err)
		races = slices.DeleteFunc(races, func(r *race) bool { return !elsewhere(r) })
	}
	switch {
	case len(f.patched) == 0 && f.troubles != nil:
		return false, f.troubles
	case len(f.patched) == 0:
		s.say("no patch")
		return false, nil
	case f.troubles != nil:
		s.say("some races were left out: %v", f.troubles)
	}
	return true, f.deliver(out, dir)
}

// readRaces reads a report's folder, or one plan. dir is the folder of the report, if there is one.
func readRaces(o Options) (races []*race, dir string, err error) {
	if info, err := os.Stat(o.Plan); filepath.Base(o.Plan) != "report.json" && (err != nil || !info.IsDir()) {
		plan, err := readPlan(o.Plan, o.Flags)
		finding, dir := report.FindingOf(o.Plan)
		unproved := finding.Remedy == nil && finding.Blame != judge.BlameController
		return []*race{{Finding: finding, plan: plan, planPath: o.Plan, unproved: unproved}}, dir, err
	}
	r, dir, err := report.Read(o.Plan)
	if err != nil {
		return nil, "", err
	}
	for _, finding := range r.Findings {
		if finding.Plan == "" {
			continue
		}
		path := filepath.Join(dir, finding.Plan)
		plan, err := readPlan(path, o.Flags)
		if err != nil {
			return nil, "", err
		}
		unproved := finding.Remedy == nil && finding.Verdict == judge.Race && finding.Blame != judge.BlameController
		races = append(races, &race{Finding: finding, plan: plan, planPath: path, unproved: unproved})
	}
	return races, dir, nil
}

// worthTrying drops the races that cannot be patched whatever their code looks like, and prints the reasons.
func (f *fixing) worthTrying(races []*race) []*race {
	for _, r := range races {
		f.seen = append(f.seen, r.Finding)
	}
	for _, r := range races {
		r.ShareWorkaround(f.seen)
	}
	return slices.DeleteFunc(races, func(r *race) bool {
		why := f.whyNone(r)
		if why != "" {
			f.decline(r, report.OneLine(why))
		}
		return why != ""
	})
}

func (f *fixing) whyNone(r *race) string {
	switch {
	case r.unproved:
		return ""
	case r.Verdict == "":
		return "the plan does not reproduce its failure here"
	case r.Blame == judge.BlameController:
		return "the controller is to blame: " + r.BlameWhy
	case r.Remedy == nil && r.Verdict == judge.Polluted:
		return fmt.Sprintf("%q is to blame: %s", r.Polluter, r.Changed)
	case r.Remedy == nil && r.Verdict == judge.Race:
		return strings.TrimSuffix("no wait, poll, retry or move makes it pass; "+cmp.Or(r.Changed, r.Also), "; ")
	case r.Remedy == nil:
		return fmt.Sprintf("its verdict is %s, and no remedy was proved", r.Verdict)
	case !r.IsPatchable():
		return cmp.Or(r.NoPatch, r.Try)
	case r.Remedy.Workaround && !f.Workarounds:
		return fmt.Sprintf("there is only a workaround, which --workarounds writes: %s; it may hide that %s", r.Try, r.Remedy.Reason)
	}
	return ""
}

// findRemedies searches for a remedy for each unproved race. It starts from the race's plan and runs no rounds.
func (f *fixing) findRemedies(ctx context.Context, w *patchedPackage, races []*race) ([]*race, error) {
	subjects := map[*race]*subject{}
	for _, r := range races {
		if !r.unproved {
			continue
		}
		s := w.subject(w.suite, r.plan)
		s.prepareSearch(search.Config{
			Phases: search.RemedyOnly(), Known: []search.Known{{FailureID: r.plan.Failure.ID, Plan: r.plan.Holds, Scenario: s.plan.Scenario()}},
			Ignore: func(failure model.Failure) bool { return r.plan.Failure.ID != "" && failure.ID != r.plan.Failure.ID },
		})
		subjects[r] = s
	}
	if len(subjects) == 0 {
		return races, nil
	}
	f.say("finding the remedy of %s", report.Count(len(subjects), "race"))
	budget := remedyTime + time.Duration(len(subjects))*remedyTimeEach
	limited, cancel := context.WithTimeout(ctx, budget)
	defer cancel()
	if err := f.search(limited, slices.Collect(maps.Values(subjects)), func() bool { return false }); errors.Is(err, context.DeadlineExceeded) {
		f.say("that was stopped after %s; a hunt of one spec, with --focus, goes on for as long as it takes", budget)
	} else if err != nil {
		return nil, err
	}
	for r, s := range subjects {
		id := r.ID
		r.unproved = false
		// Discard the report's finding only if the search finished. An interrupted search has not disproved it.
		if s.TrialsWanted() == 0 {
			r.Finding = report.Finding{}
		}
		for _, found := range judge.Judge(s.Evidence).Findings {
			if found.Key() == cmp.Or(r.plan.Failure.ID, found.Key()) && r.Remedy == nil {
				*r = s.raceOf(found, r.planPath)
			}
		}
		r.ID = id
	}
	return f.worthTrying(races), nil
}

// raceOf converts a finding of the subject's search to a race to fix.
func (s *subject) raceOf(found judge.Finding, planPath string) race {
	r := race{Finding: report.Describe(found, report.Origin{Module: s.Suite.Module.Dir, ImportPath: s.Suite.Module.Path, Sources: s.Suite.Sources}), plan: s.plan, planPath: planPath}
	r.Package = s.Suite.ImportPath
	r.plan.Holds, r.plan.Failure = found.Plan, planfile.Failure{ID: found.Failure.ID, At: r.At, Says: r.Says}
	return r
}

// deliver writes the files if it was asked to, and prints the diff and its description.
func (f *fixing) deliver(out io.Writer, dir string) error {
	changes := slices.SortedFunc(maps.Values(f.files), func(a, b patch.Change) int { return strings.Compare(a.Path, b.Path) })
	diff, err := patch.Diff(checkout.Top(f.Dir), changes)
	if err != nil {
		return err
	}
	if _, err := out.Write(diff); err != nil {
		return err
	}
	diffs := map[string][]byte{}
	for _, u := range f.patched {
		f.say("\n%s", u.description())
		for _, r := range u.races {
			diffs[r.ID] = u.diff
		}
	}
	if dir != "" {
		f.showInReport(dir, diffs)
	}
	if !f.Write {
		f.say("no file was changed; add --write to apply the patch")
		return nil
	}
	if err := patch.Write(changes); err != nil {
		return err
	}
	f.say("the patch is written to %s", report.Count(len(changes), "file"))
	return nil
}

// showInReport adds the patches to the report. It only logs an error, since the patches are still valid.
func (f *fixing) showInReport(dir string, diffs map[string][]byte) {
	if page, err := report.AddPatches(dir, diffs); err != nil {
		f.say("\nthe patches could not be added to their report: %v", err)
	} else if page != "" {
		f.say("\n%s shows the patches", page)
	}
}
