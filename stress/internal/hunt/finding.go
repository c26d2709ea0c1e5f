package hunt

import (
	"path/filepath"
	"slices"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/internal/planfile"
	"github.com/unflake/unflake/stress/internal/build/gocmd"
	"github.com/unflake/unflake/stress/internal/gosrc/checkout"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/report"
	"github.com/unflake/unflake/stress/internal/report/cireport"
)

// describe explains what the judge found, and saves its plan and evidence.
func (l *ledger) describe(t *target, found judge.Finding) (f report.Finding, err error) {
	origin, failure := report.Origin{Module: t.Suite.Module.Dir, ImportPath: t.Suite.Module.Path, Sources: t.Suite.Sources}, found.Failure
	f = report.Describe(found, origin)
	f.ID, f.Package = idOf(t, found), t.Suite.ImportPath
	if failure.Node == "" {
		f.Spec, f.SpecAt = t.Spec.Name, shortPath(l.top, origin.OnDisk(t.Spec.At))
	}
	if len(t.ci) > 0 {
		same := t.failedSoInCI(failure)
		f.SameAsCI = &same
	}
	if f.Plan, err = l.folder.SavePlan(l.planOf(t, found, f)); err != nil {
		return f, err
	}
	f.Evidence, err = l.folder.SaveEvidence(f.ID, report.EvidenceOf(found, origin))
	return f, err
}

func (l *ledger) planOf(t *target, found judge.Finding, f report.Finding) planfile.File {
	module, _ := filepath.Rel(checkout.Top(t.Suite.Home), gocmd.Root(t.Suite.Home))
	if module == "." || !filepath.IsLocal(module) {
		module = ""
	}
	var flags []string
	for _, flag := range t.Suite.Flags.Given {
		flags = append(flags, l.pool.MaskFlag(t.Suite, flag))
	}
	return planfile.File{
		Package: f.Package, Module: filepath.ToSlash(module), Spec: t.Spec.Name, After: found.After, HeldAfter: found.HeldAfter, Polluter: found.Polluter,
		Flags: flags, Leaks: l.leaks, Converge: found.Failure.NonConvergence != "", Holds: found.Plan,
		Failure:  planfile.Failure{ID: found.Failure.ID, At: f.At, Says: f.Says},
		MarginMs: f.MarginMs, Commit: l.head.Commit, APIServer: l.pool.Server(t.Suite),
	}
}

func (t *target) failedSoInCI(f model.Failure) bool {
	return slices.ContainsFunc(t.ci, func(c cireport.Case) bool { return c.Mentions(f.Lines) })
}
