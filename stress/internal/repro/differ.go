package repro

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/gosrc"
	"github.com/unflake/unflake/stress/internal/gosrc/patch"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/repro/compare"
)

// counterpart returns the file in one build that corresponds to a path in another. The builds may be in different checkouts.
func counterpart(path string, of, in *build.Suite) *gosrc.File {
	return in.Sources.File(filepath.Join(in.Module.Dir, strings.TrimPrefix(path, of.Module.Dir)))
}

// isUntouched reports whether none of a failure's statements was added or edited by the change. It compares line
// ranges and not text, since a new call of a helper can have the same text as an old one.
func isUntouched(base, work *build.Suite, f model.Failure) bool {
	return f.Statement != "" && !slices.ContainsFunc(f.Lines, func(line string) bool {
		s := work.Sources.StatementAt(line)
		_, added := gosrc.EditedLines(counterpart(s.File, work, base).Text, work.Sources.File(s.File).Text)
		return strings.HasPrefix(s.File, work.Module.Dir) && added.HasAny(s.First, s.Last)
	})
}

func (c *change) checks() judge.Checks {
	checks := c.work.Suite.Checks()
	return judge.Checks{
		Before: c.base.Evidence.Checked(c.base.Suite.Checks()), Failed: c.Recorded.Lines,
		After: c.work.Evidence.Checked(checks), Always: c.work.Evidence.AlwaysChecked(checks),
	}
}

// otherWrites describes how the changed spec's writes differ from the original's.
func (c *change) otherWrites() []string {
	runs := func(records judge.Evidence) (all []compare.Run) {
		for _, r := range records.Passing() {
			all = append(all, r.Writes)
		}
		return all
	}
	original := runs(c.base.Evidence.For(judge.Control))
	if len(original) < baseControls {
		return []string{"the original passes too seldom to compare their writes"}
	}
	underPlan := runs(c.work.Evidence.For(judge.Confirm).Under(c.Plan))
	var differences []string
	// The controls leave a polluter out. With it, the original fails halfway, and a clean-up adds writes.
	if c.base.plan.Polluter != "" {
		differences = compare.Dropped(c.base.Evidence.For(judge.Confirm).First().Writes, slices.Concat(underPlan[:min(1, len(underPlan))]...))
		underPlan = nil
	}
	differences = append(differences, compare.Writes(original, runs(c.work.Evidence.For(judge.Control)), underPlan)...)
	for i, text := range differences {
		differences[i] = c.work.Latest.Mask(text)
	}
	return differences
}

// repeatedCalls describes the calls that now run more often and are not known to be read-only.
func (c *change) repeatedCalls(ctx context.Context) (differences []string, err error) {
	original, changed := versionOf(c.base), versionOf(c.work)
	for _, after := range c.work.Suite.TestFiles() {
		before := counterpart(after.Path, c.work.Suite, c.base.Suite)
		removed, added := gosrc.EditedLines(before.Text, after.Text)
		original.Edited = append(original.Edited, before.CallsOn(removed)...)
		changed.Edited = append(changed.Edited, after.CallsOn(added)...)
	}
	calls := compare.Repeated(original, changed)
	if len(calls) == 0 {
		return nil, nil
	}
	program, err := c.work.Suite.Types(ctx)
	if err != nil {
		return nil, err
	}
	for _, call := range calls {
		if !patch.IsRepeatable(program, call) {
			differences = append(differences, fmt.Sprintf("it now calls %s (%s:%d) more often, which may do more than read", call.Source, filepath.Base(call.File), call.Line))
		}
	}
	return differences, nil
}

func versionOf(s *subject) (v compare.Version) {
	for _, r := range s.Evidence.Passing() {
		v.Reached = append(v.Reached, r.Statements)
	}
	return v
}
