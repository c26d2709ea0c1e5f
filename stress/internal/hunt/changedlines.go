package hunt

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/cover"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/gosrc"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/report"
	"github.com/unflake/unflake/stress/internal/runner"
	"github.com/unflake/unflake/stress/internal/search"
	"github.com/unflake/unflake/stress/internal/triage"
)

// findChangedLines runs each regression once with coverage, to show which of the changed lines it runs.
func (h *hunt) findChangedLines(ctx context.Context, targets []*target, scratch string) {
	covered := map[*build.Suite]*build.Suite{}
	profile := filepath.Join(scratch, "cover.out")
	for _, t := range targets {
		if t.triage.Kind != triage.Regression {
			continue
		}
		ran := map[string]gosrc.Lines{}
		// Coverage leaves out test files, but the trace has their statements.
		for _, e := range t.finding.Failing.Trace {
			if e.IsStep() {
				s := t.Suite.Sources.StatementAt(e.Line)
				addLines(ran, s.File, s.First, s.Last)
			}
		}
		if err := h.addCoverage(ctx, t, covered, profile, ran); err != nil && ctx.Err() == nil {
			h.note(t.Suite.ImportPath, "it is not known which changed lines its regressions run: "+report.OneLine(err.Error()))
		}
		t.changedLines = h.changedAmong(ran, t.Suite.Sources)
	}
}

func addLines(lines map[string]gosrc.Lines, file string, first, last int) {
	if lines[file] == nil {
		lines[file] = gosrc.Lines{}
	}
	for line := first; line <= last; line++ {
		lines[file][line] = true
	}
}

// addCoverage adds the lines that a spec runs in the changed packages. covered caches the builds, which write to profile.
func (h *hunt) addCoverage(ctx context.Context, t *target, covered map[*build.Suite]*build.Suite, profile string, ran map[string]gosrc.Lines) (err error) {
	var packages []string
	for _, file := range t.Suite.OwnFiles() {
		if _, differs := h.base.Differing[file]; differs && !strings.HasSuffix(file, "_test.go") {
			packages = append(packages, path.Join(t.Suite.Module.Path, path.Dir(inModule(t.Suite.Package, file))))
		}
	}
	if len(packages) == 0 {
		return nil
	}
	if covered[t.Suite] == nil {
		suite, err := t.Suite.Rebuild(ctx, build.Variant{Cover: packages})
		if err != nil {
			return err
		}
		suite.Flags.Test = append(slices.Clone(suite.Flags.Test), "-test.coverprofile="+profile)
		covered[t.Suite] = suite
	}
	slot, err := h.pool.Acquire(ctx)
	if err != nil {
		return err
	}
	// The spec is known to fail, so its wait need not run out.
	trial := model.Trial{Scenario: t.finding.Scenario, Options: model.Options{IdleTimeout: search.IdleTimeoutOf(judge.Record{})}}
	if _, err := slot.Run(ctx, covered[t.Suite], runner.Job{Spec: t.Spec, Trial: trial}); err != nil {
		return err
	}
	files, err := cover.ParseProfiles(profile)
	for _, file := range files {
		for _, block := range file.Blocks {
			if block.Count > 0 {
				addLines(ran, filepath.Join(t.Suite.Module.Dir, inModule(t.Suite.Package, file.FileName)), block.StartLine, block.EndLine)
			}
		}
	}
	return errors.Join(err, os.Remove(profile))
}

// changedAmong returns the lines that differ from the base and have run, as ranges.
func (h *hunt) changedAmong(ran map[string]gosrc.Lines, sources *gosrc.Sources) (ranges []string) {
	for _, file := range slices.Sorted(maps.Keys(ran)) {
		old, differs := h.base.Differing[file]
		if !differs {
			continue
		}
		changed := gosrc.TouchedLines(old, sources.File(file).Text)
		maps.DeleteFunc(changed, func(line int, _ bool) bool { return !ran[file][line] })
		for _, first := range slices.Sorted(maps.Keys(changed)) {
			if changed[first-1] {
				continue
			}
			last := first
			for changed[last+1] {
				last++
			}
			place := fmt.Sprintf("%s:%d", shortPath(h.ledger.top, file), first)
			if last > first {
				place += fmt.Sprint("-", last)
			}
			ranges = append(ranges, place)
		}
	}
	return ranges
}
