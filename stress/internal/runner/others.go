package runner

import (
	"regexp"
	"strings"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/runner/failure"
)

// failedSpecs returns the failure of each spec that failed in the process.
func (r *record) failedSpecs(spec Spec, suite *build.Suite) map[string]*model.Failure {
	failed := map[string]*model.Failure{}
	for _, p := range r.parts {
		for _, result := range p.results {
			if result.Spec != "" && result.Failed() && failed[result.Spec] == nil {
				failed[result.Spec] = failure.Of(nil, r.rawOf(result), suite.Sources)
			}
		}
	}
	for _, t := range r.tests {
		if spec.Plain && t.verdict == "FAIL" {
			failed[t.name] = failure.Of(nil, failure.OfGoTest(r.printedBy(t.name), suite.Dir, suite.Sources), suite.Sources)
		}
	}
	return failed
}

// testHeading is how go test -v says whose output follows.
var testHeading = regexp.MustCompile(`^=== (?:RUN|CONT|NAME) +(\S*)`)

// printedBy returns the output of a Go test and its subtests.
func (r *record) printedBy(test string) (lines []failure.Printed) {
	current := ""
	for _, line := range r.lines {
		if heading := testHeading.FindStringSubmatch(line.Text); heading != nil {
			current = heading[1]
		} else if strings.HasPrefix(current+"/", test+"/") {
			lines = append(lines, line)
		}
	}
	return lines
}
