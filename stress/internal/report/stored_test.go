package report

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/unflake/unflake/internal/planfile"
	"github.com/unflake/unflake/stress/internal/judge"
)

// Each folder of testdata/stored is what the release of that name wrote for one race.
func TestWhatEachReleaseStoredOpensWhole(t *testing.T) {
	for _, release := range must(os.ReadDir("testdata/stored")) {
		dir := filepath.Join("testdata", "stored", release.Name())
		folder := must(OpenFolder(t.TempDir()))
		r := must(folder.Merge([]string{dir}))
		must(0, folder.Write(&r, Policy{}))
		folder.Close()
		f := r.Findings[0]
		plan, evidence := must(planfile.Read(filepath.Join(folder.Dir, f.Plan))), must(readEvidence(folder.Dir, f))
		if f.ID != FindingID(plan.Package, plan.Spec, plan.Failure.ID) || len(plan.Holds) == 0 || len(evidence.Failing.Trace) == 0 || len(r.Problems) > 0 {
			t.Errorf("%s: got %+v with the plan %+v, and the problems %v", dir, f, plan, r.Problems)
		}
		if stored := must(os.ReadFile(filepath.Join(dir, jsonName))); strings.Contains(string(stored), "causeId") && f.Group == "" {
			t.Errorf("%s: the finding has lost its group", dir)
		}
		if page := string(must(os.ReadFile(filepath.Join(folder.Dir, htmlName)))); !strings.Contains(page, f.At) || !strings.Contains(page, `class="lane"`) {
			t.Errorf("%s: the page lacks the finding", dir)
		}
		if err := fitsSchema(dir); err != nil {
			t.Errorf("%s: %v", dir, err)
		}
	}
}

func TestStoredTrialsKeepTheirMeaning(t *testing.T) {
	failed := 0
	for line := range strings.Lines(string(must(os.ReadFile("testdata/stored/d79e6c5/" + trialsName)))) {
		var r judge.Record
		if err := json.Unmarshal([]byte(line), &r); err != nil || r.Seq == 0 || r.Purpose == "" || r.Took == 0 {
			t.Fatalf("got %+v, %v", r, err)
		}
		if r.Failure != nil && r.Purpose == judge.Confirm && r.AllFired() {
			failed++
		}
	}
	if failed < judge.Runs {
		t.Errorf("only %d runs confirm the race", failed)
	}
}
