package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/gosrc"
	"github.com/unflake/unflake/stress/internal/judge"
)

func TestCodeScanningGetsEachOpenFindingWithALocation(t *testing.T) {
	r := Report{
		Findings: []Finding{{ID: "leak", Verdict: judge.Race}, {ID: "a", Verdict: judge.Race, FailedAt: "a_test.go:3"}, {ID: "b", Verdict: judge.Race, FailedAt: "a_test.go:3"}},
		Earlier:  []Finding{{ID: "waiting", Verdict: judge.Flaky, Status: Unchecked, FailedAt: "/elsewhere/x.go:1", SpecAt: "b_test.go:9"}, {ID: "mended", Status: Gone}},
	}
	var text bytes.Buffer
	var log sarifLog
	must(0, writeSARIF(&text, &r, Policy{}, t.TempDir()))
	must(0, json.Unmarshal(text.Bytes(), &log))
	var got []string
	for _, result := range log.Runs[0].Results {
		at := result.Locations[0].Physical
		got = append(got, fmt.Sprint(result.Fingerprints["primaryLocationLineHash"], " ", at.File.URI, " ", at.Region.StartLine))
	}
	if want := "leak:1 go.mod 1, a:1 a_test.go 3, b:1 a_test.go 3, waiting:1 b_test.go 9"; strings.Join(got, ", ") != want {
		t.Errorf("got %q", got)
	}
}

func TestNoFindingIsBeyondTheLimitOnAnnotations(t *testing.T) {
	var r Report
	for i := range 23 {
		r.Findings = append(r.Findings, Finding{Spec: fmt.Sprintf("spec %d.", i), Group: fmt.Sprint(min(i, 14))})
	}
	var text strings.Builder
	r.Annotate(&text, Policy{}, "")
	if got := text.String(); strings.Count(got, "::error ") != maxAnnotations || !strings.Contains(got, "6 more findings") || !strings.Contains(got, "spec 14.") {
		t.Errorf("got:\n%s", got)
	}
}

func TestATrimmedPathLeadsIntoTheModule(t *testing.T) {
	found := judge.Finding{Failure: model.Failure{Lines: []string{"example.com/shop/orders/a_test.go:3"}}}
	if got := Describe(found, Origin{Module: "/src/shop", ImportPath: "example.com/shop", Sources: gosrc.NewSources(nil)}).FailedAt; got != "orders/a_test.go:3" {
		t.Errorf("got %s", got)
	}
}
