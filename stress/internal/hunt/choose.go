package hunt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/nearest"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/causal"
	"github.com/unflake/unflake/stress/internal/report"
	"github.com/unflake/unflake/stress/internal/report/cireport"
	"github.com/unflake/unflake/stress/internal/runner"
	"github.com/unflake/unflake/stress/internal/search/schedule"
	"github.com/unflake/unflake/stress/internal/triage"
)

// target is a spec to hunt.
type target struct {
	schedule.Target
	// ci is its failures in the file of --from.
	ci            []cireport.Case
	ranBeforeInCI []string
	// finding is the one that bears on those failures, and triage the answer so far. onBase may be nil.
	finding      judge.Finding
	triage       triage.Result
	onBase       *schedule.Target
	changedLines []string
	// part of parts is this shard's share of its orders.
	part, parts int
	// points has those that its trials have passed, and says which were held.
	points map[string]bool
	// place counts the specs of its package in the order of their definition.
	place int
	reach reach
	// probe marks a spec that is not hunted, and runs once to show what it leaves behind.
	probe bool
	// footprint is nil until a control has passed.
	footprint *causal.Footprint
}

// choose lists the suites' specs, and returns those that are this hunt's.
func (h *hunt) choose(ctx context.Context, suites []*build.Suite) ([]*target, error) {
	var chosen []*target
	var listed []string
	problems := 0
	for _, suite := range suites {
		specs, err := h.pool.List(ctx, suite, runner.Selection{Run: cmp.Or(h.Run, h.failedTestsOf(suite)), LabelFilter: h.LabelFilter, PreferGinkgo: h.prefersGinkgo(), Order: h.orderOf(suite)})
		if ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			problems++
			h.problem(suite.ImportPath, whyUnstarted(suite, err))
			continue
		}
		specs = selectedBy(h.RunInCI, specs)
		var all []string
		for _, spec := range specs {
			all = append(all, spec.Name)
		}
		listed = append(listed, all...)
		chosen = append(chosen, h.narrow(suite, specs, newNames(all))...)
	}
	if len(chosen) == 0 && problems < len(suites) && h.Changed == "" && !h.Lenient {
		return nil, h.nothingMatches(listed)
	}
	h.nameUnmatched()
	return shard(chosen, h.Shard, h.previous.cost), nil
}

// prefersGinkgo reports whether plain tests can be left out, to save running them for a listing.
func (h *hunt) prefersGinkgo() bool {
	goTest := regexp.MustCompile(`(^|[\s^(|])Test[A-Z_]`)
	if h.From != "" {
		return !slices.ContainsFunc(h.ci, func(c cireport.Case) bool { return c.Failed && goTest.MatchString(c.Name) })
	}
	return len(h.Focus) > 0 && !slices.ContainsFunc(h.Focus, goTest.MatchString)
}

func (h *hunt) narrow(suite *build.Suite, specs []runner.Spec, n names) []*target {
	all := make([]*target, len(specs))
	for i, spec := range specs {
		all[i] = &target{Target: schedule.Target{Suite: suite, Spec: spec}, points: map[string]bool{}, place: i}
	}
	focused := map[*target]bool{}
	for _, text := range h.Focus {
		for _, i := range n.focus(text) {
			focused[all[i]] = true
		}
	}
	h.assignCases(suite.Package, all, n)
	h.listed = append(h.listed, all...)
	asked := h.askedForByCode(suite, all)
	return slices.DeleteFunc(all, func(t *target) bool {
		return len(h.Focus) > 0 && !focused[t] || h.From != "" && len(t.ci) == 0 || !asked[t.place]
	})
}

func (h *hunt) nothingMatches(listed []string) error {
	want, text := strings.Join(h.Focus, " "), "no spec matches"
	for _, flag := range [][2]string{{"--focus", want}, {"--label-filter", h.LabelFilter}, {"--run", h.Run}, {"the failures in", h.From}} {
		if flag[1] != "" {
			text += " " + flag[0] + " " + report.ShellWord(flag[1])
		}
	}
	if len(h.code.atLines) > 0 {
		text += " at that line"
	}
	if _, err := regexp.Compile(want); err != nil {
		text += fmt.Sprintf(" as text, and it is no pattern: %v", err)
	}
	if i := slices.IndexFunc(h.ci, func(c cireport.Case) bool { return c.Failed }); i >= 0 {
		text += fmt.Sprintf(", such as %q", h.ci[i].Name)
		want = cmp.Or(want, h.ci[i].Name)
	}
	if want != "" && len(listed) > 0 {
		text += "\nthe nearest specs are:"
		for _, name := range nearest.Names(bare(want), listed, 3) {
			text += "\n  " + report.OneLine(name)
		}
	}
	return errors.New(text)
}
