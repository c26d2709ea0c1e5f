package hunt

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/engine"
	"github.com/unflake/unflake/internal/planfile"
	"github.com/unflake/unflake/stress/internal/checkout"
	"github.com/unflake/unflake/stress/internal/cireport"
	"github.com/unflake/unflake/stress/internal/explain"
	"github.com/unflake/unflake/stress/internal/packages"
	"github.com/unflake/unflake/stress/internal/report"
	"github.com/unflake/unflake/stress/internal/search"
)

// describe explains what the search found, and saves its plan and evidence.
func (l *ledger) describe(t *target, found search.Finding) (f report.Finding, err error) {
	failure := found.Failure
	f = report.Finding{
		ID: idOf(t, failure), Package: t.suite.ImportPath, Node: failure.Node, Verdict: found.Verdict, Says: failure.Says,
		Counts: found.Counts, MarginMs: found.Margin.Milliseconds(), TrialsToFirstFailure: found.TrialsToFirstFailure, After: found.After,
		Fault: slices.ContainsFunc(found.Plan, func(h engine.Hold) bool { return h.Fault != "" }),
	}
	if failure.Node == "" {
		f.Spec = t.Name
	}
	if failure.Line() != "" {
		f.At = filepath.Base(failure.Line())
	}
	if len(t.ci) > 0 {
		same := slices.ContainsFunc(t.ci, func(c cireport.Case) bool { return c.Mentions(failure.Lines) })
		f.SameAsCI = &same
	}
	x := explain.Compare(found.Passing.Trace, found.Failing.Trace, failure, found.Margin)
	f.Summary = strings.TrimSpace(f.At + " " + f.Says)
	if found.Verdict.IsFinding() {
		f.Changed, f.Try = x.Changed, x.Try
	}
	if found.Verdict == search.Race {
		if f.FailsWhen = explain.FailsWhen(found.Plan, false); found.Margin > 0 {
			f.FailsWhen = explain.FailsWhen(search.Scale(found.Plan, found.Margin), true)
		}
		f.Summary = "fails when " + f.FailsWhen + ": " + f.Summary
	}

	module, _ := filepath.Rel(checkout.Top(t.suite.Home), packages.Root(t.suite.Home))
	if module == "." || !filepath.IsLocal(module) {
		module = ""
	}
	if f.Plan, err = l.savePlan(f.ID, planfile.File{
		Package: f.Package, Module: filepath.ToSlash(module), Spec: t.Name, After: found.After, Flags: t.suite.Flags.Given, Leaks: l.hunt.Leaks,
		Holds: found.Plan, Failure: planfile.Failure{ID: failure.ID, At: f.At, Says: f.Says},
		MarginMs: f.MarginMs, Commit: l.commit, APIServer: t.runner.Server(),
	}); err != nil {
		return f, err
	}
	f.Evidence, err = l.folder.SaveEvidence(f.ID, report.Evidence{
		Message: failure.Message,
		Failing: report.Run{Trace: found.Failing.Trace, Log: found.Failing.Log, Swapped: x.Failing, FailedAt: failure.At},
		Passing: report.Run{Trace: found.Passing.Trace, Log: found.Passing.Log, Swapped: x.Passing},
	})
	return f, err
}

// savePlan stores a finding's plan in place of the draft that this hunt had for it.
func (l *ledger) savePlan(id string, plan planfile.File) (string, error) {
	name, err := l.folder.SavePlan(plan)
	if draft := l.findings[id].Plan; err == nil && draft != name {
		l.folder.Withdraw(draft)
	}
	return name, err
}
