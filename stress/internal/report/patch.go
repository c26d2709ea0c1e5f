package report

import (
	"errors"
	"path/filepath"
)

// AddPatches shows verified patches, by the ids of their findings, in the report in dir. It returns the
// page, or "" if a hunt that is under way has the folder.
func AddPatches(dir string, diffs map[string][]byte) (page string, err error) {
	if err := checkNothingIsLost(dir); err != nil {
		return "", err
	}
	f := folderAt(dir)
	if free, err := f.lock.TryLock(); !free {
		return "", err
	}
	defer f.Close()
	r, _, err := Read(dir)
	if err != nil {
		return "", err
	}
	for _, g := range grouped(r.Findings) {
		var diff []byte
		for _, member := range append(g.Others, g.Finding) {
			if diffs[member.ID] != nil {
				diff = diffs[member.ID]
			}
		}
		if diff == nil || !findingID.MatchString(g.ID) {
			continue
		}
		e, err := readEvidence(dir, g.Finding)
		if err != nil {
			return "", err
		}
		e.Patch = string(diff)
		if _, err := f.SaveEvidence(g.ID, e); err != nil {
			return "", err
		}
	}
	return filepath.Join(dir, htmlName), errors.Join(f.render(htmlName, &r, Policy{}), f.render(sarifName, &r, Policy{}))
}

// FindingOf returns the finding that has a plan, and the folder of its report. That is "" for a plan that is in none.
func FindingOf(plan string) (f Finding, dir string) {
	dir = filepath.Dir(filepath.Dir(plan))
	r, _, _ := Read(dir) // then it has no findings
	for _, f := range r.Findings {
		if filepath.Join(dir, f.Plan) == filepath.Clean(plan) {
			return f, dir
		}
	}
	return Finding{}, ""
}
