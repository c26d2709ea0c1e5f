package hunt

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/unflake/unflake/stress/internal/runner/secrets"

	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/report"
	"github.com/unflake/unflake/stress/internal/search"
	"github.com/unflake/unflake/stress/internal/search/schedule"
	"github.com/unflake/unflake/stress/internal/triage"
)

// baseTargetOf returns the target that runs a spec on the base, or nil if that takes no trials.
func (h *hunt) baseTargetOf(t *target) *schedule.Target {
	suite := h.base.suites[t.Suite].suite
	if suite == nil {
		return nil
	}
	return &schedule.Target{Suite: suite, Spec: t.Spec, Search: search.OnlyQuotas()}
}

// bearing returns the finding of a spec that bears most on its failure in CI: one that always fails it, or else the
// gravest at that statement.
func (t *target) bearing(findings []judge.Finding) (best judge.Finding) {
	for _, f := range findings {
		bears := f.Failure.Node == "" && (f.Verdict == judge.Broken || t.failedSoInCI(f.Failure))
		moreOften := f.Verdict == judge.Broken && best.Verdict == judge.Broken && f.Failed > best.Failed
		if bears && (best.Verdict == "" || f.Verdict.GraverThan(best.Verdict) || moreOften) {
			best = f
		}
	}
	return best
}

// triage decides a spec's failure in CI anew, and asks for the trials that are still needed.
func (h *hunt) triage(t *target) {
	if len(t.ci) == 0 {
		return
	}
	base := h.base.suites[t.Suite]
	c := triage.Case{Finding: t.finding, SameAsCI: t.failedSoInCI(t.finding.Failure), RanBefore: len(t.ranBeforeInCI) > 0, Base: base.relation, Here: t.Evidence}
	c.Control = t.Search.FirstControl()
	c.AlwaysAfterPolluter = (t.Spec.Plain || t.Spec.Unit != 0) && slices.Contains(slices.Concat(t.Spec.EarlierTests, t.Spec.Predecessors), t.finding.Polluter)
	if t.onBase != nil {
		c.OnBase, base.err = t.onBase.Evidence, t.onBase.Err
	}
	failsByItself := c.NeedsNoPredecessors()
	if failsByItself {
		t.Search.Predecessors, t.Search.EarlierTests = nil, nil
	}
	earlier := t.triage.Kind
	t.triage = triage.Decide(c)
	// The other ways in which a broken spec fails would each cost runs alone, and change nothing about the answer.
	if t.triage.Kind == triage.Regression && failsByItself && t.finding.Verdict == judge.Broken {
		t.Search.End()
		t.Reconsider()
	}
	// The search for a remedy goes on, and whoever reads the job's log need not wait for it.
	if kind := t.triage.Kind; kind != earlier && kind != triage.Unknown {
		h.ledger.announce(fmt.Sprintf("%s: %s: %s", kind, t.Spec.Name, h.ledger.head.Answer(kind)))
	}
	if t.triage.Kind == triage.Unknown && len(t.triage.OnBase) > 0 && base.err != nil {
		t.triage.Why = fmt.Sprintf("it fails here again, but the base cannot be run; if it needs files that git ignores, make them with --prepare (%s)",
			report.OneLine(h.mask(base.err.Error())))
	}
	if t.onBase != nil {
		t.onBase.Search.Quotas = t.triage.OnBase
		t.onBase.Reconsider()
	}
	if len(t.Search.Quotas)+len(t.triage.Here) > 0 {
		t.Search.Quotas = t.triage.Here
		t.Reconsider()
	}
}

// failures returns the answer for each test that failed in CI. If one names several specs, the most serious answer stands,
// so it is an old flake only if all of them are.
func (h *hunt) failures() (all []report.Failure) {
	rank := func(t *target) int { return slices.Index(triage.Kinds, cmp.Or(t.triage.Kind, triage.Unknown)) }
	for _, c := range h.ci {
		if !c.Failed {
			continue
		}
		specs := slices.DeleteFunc(slices.Clone(h.listed), func(t *target) bool { return !slices.Contains(t.ci, c) })
		f := report.Failure{Package: c.Package, Spec: h.mask(bare(cmp.Or(c.Name, c.Lines))), Triage: triage.Unknown, Why: "no envtest spec that could be run has its name"}
		if len(specs) == 0 && h.matched[c] {
			continue
		}
		if len(specs) > 0 {
			f = h.failureOf(slices.MinFunc(specs, func(a, b *target) int { return rank(a) - rank(b) }))
		}
		// A log may name a failure twice.
		if !slices.ContainsFunc(all, func(other report.Failure) bool { return other.Package == f.Package && other.Spec == f.Spec }) {
			all = append(all, f)
		}
	}
	return all
}

func (h *hunt) failureOf(t *target) report.Failure {
	f := report.Failure{
		Package: t.Suite.ImportPath, Spec: t.Spec.Name, Triage: cmp.Or(t.triage.Kind, triage.Unknown), Why: cmp.Or(t.triage.Why, "it was not run"),
		ChangedLines: t.changedLines, StopsOthers: t.Spec.StopsOthers || slices.Contains(t.Suite.Flags.Test, "-test.failfast") || slices.Contains(t.Suite.Flags.Test, "-test.failfast=true"),
	}
	if t.finding.Verdict != "" {
		f.Finding = idOf(t, t.finding)
	}
	return f
}

// mask hides the job's credentials in text that no trial has printed.
func (h *hunt) mask(text string) string {
	credentials := secrets.Credentials(os.Environ(), h.Flags.Build)
	return credentials.Mask(text)
}
