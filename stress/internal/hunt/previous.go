package hunt

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/unflake/unflake/internal/planfile"
	"github.com/unflake/unflake/stress/internal/report"
	"github.com/unflake/unflake/stress/internal/search"
)

type specKey struct{ pkg, name string }

func keyOf(t *target) specKey { return specKey{t.Suite.ImportPath, t.Spec.Name} }

// previous is the last report, if there is one.
type previous struct {
	dir      string
	specs    map[specKey]report.Spec
	findings map[string]report.Finding
	// plans is by the spec that they run, which a suite's finding does not name.
	plans map[specKey][]search.Known
}

func readPrevious(path string, converge bool) (p previous, err error) {
	if path == "" {
		return p, nil
	}
	var r report.Report
	if r, p.dir, err = report.Read(path); err != nil {
		return p, err
	}
	p.specs, p.findings, p.plans = map[specKey]report.Spec{}, map[string]report.Finding{}, map[specKey][]search.Known{}
	for _, s := range r.Specs {
		p.specs[specKey{s.Package, s.Name}] = s
	}
	for _, f := range slices.Concat(r.Findings, r.Earlier) {
		if f.Status == report.Gone {
			continue
		}
		if p.findings[f.ID] = f; f.Plan == "" {
			continue
		}
		plan, err := planfile.Read(filepath.Join(p.dir, f.Plan))
		if err != nil {
			return p, fmt.Errorf("%s: keep a report's folder whole, since its plans are replayed: %w", path, err)
		}
		// Its replays would pass, and show nothing.
		if plan.Converge && !converge {
			continue
		}
		key := specKey{plan.Package, plan.Spec}
		p.plans[key] = append(p.plans[key], search.Known{
			ID: f.ID, FailureID: plan.Failure.ID, Plan: plan.Holds, Node: f.Node, Verdict: f.Verdict, IdlePeriod: plan.IdlePeriod(),
			Scenario: plan.Scenario(),
		})
	}
	return p, nil
}

func (p previous) known(t *target) []search.Known { return p.plans[keyOf(t)] }

// hasActed reports whether a file made calls in any spec.
func (p previous) hasActed(file string) bool {
	for _, s := range p.specs {
		if slices.Contains(s.Acted, file) {
			return true
		}
	}
	return false
}

func (p previous) trials(t *target) int {
	s := p.specs[keyOf(t)]
	return s.EarlierTrials + s.Trials
}

// cost is how long a trial of a spec takes. A new spec counts as one of a second, which is typical.
func (p previous) cost(t *target) int64 { return cmp.Or(p.specs[keyOf(t)].ControlMs, 1000) }

// copyTo puts the findings' files into the new report's folder. They stay in each report
// until they are gone, so that no later hunt calls them new.
func (p previous) copyTo(folder *report.Folder) error {
	for id, f := range p.findings {
		if err := folder.Adopt(p.dir, &f); err != nil {
			return err
		}
		p.findings[id] = f
	}
	return nil
}
