package report

import (
	"path/filepath"
	"slices"
)

// AddPatch shows a verified patch on the page of the report that a plan is part of, and returns that
// page. A plan that is in no report has none, and a hunt that is under way keeps its folder.
func AddPatch(plan string, diff []byte) (page string, err error) {
	dir := filepath.Dir(filepath.Dir(plan))
	r, shown, found := findingOf(dir, plan)
	if !found {
		return "", nil
	}
	if err := checkNothingIsLost(dir); err != nil {
		return "", err
	}
	f := folderAt(dir)
	if free, err := f.lock.TryLock(); !free {
		return "", err
	}
	defer f.Close()
	e, err := readEvidence(dir, shown)
	if err != nil {
		return "", err
	}
	e.Patch = string(diff)
	if _, err := f.SaveEvidence(shown.ID, e); err != nil {
		return "", err
	}
	return filepath.Join(dir, htmlName), f.render(htmlName, &r, Policy{})
}

// findingOf returns the finding that stands for a plan's cause in the report in dir.
func findingOf(dir, plan string) (r Report, shown Finding, found bool) {
	r, _, err := Read(dir)
	hasPlan := func(f Finding) bool { return filepath.Join(dir, f.Plan) == filepath.Clean(plan) }
	for _, g := range grouped(r.Findings) {
		if hasPlan(g.Finding) || slices.ContainsFunc(g.Others, hasPlan) {
			return r, g.Finding, err == nil && findingID.MatchString(g.ID)
		}
	}
	return r, shown, false
}
