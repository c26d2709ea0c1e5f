package report

import (
	"regexp"
	"strings"

	"github.com/unflake/unflake/internal/model"
)

// maxAssertion is how much of a statement is quoted. It is two lines of a terminal.
const maxAssertion = 200

// innerFailure matches Gomega's pointer to the assertion that failed inside an Eventually or a Consistently.
var innerFailure = regexp.MustCompile(`function passed to \w+ failed at (.+\.go:\d+) with`)

// assertion quotes the statement that failed, since a message such as "Expected false to be true" does not say what was checked.
func (o Origin) assertion(f model.Failure, mask func(string) string) string {
	line := f.Line()
	// In a library's helper the assertion has only its parameters' names, so the spec's call says more.
	if inner := innerFailure.FindStringSubmatch(f.Message); inner != nil && strings.Contains(inner[1], "_test.go:") {
		line = inner[1]
	}
	statement := o.Sources.StatementAt(o.OnDisk(line))
	lines := strings.Split(string(o.Sources.File(statement.File).Text), "\n")
	if f.Outside || statement.Text == "" || statement.First < 1 || statement.Last > len(lines) {
		return ""
	}
	source := strings.Join(lines[statement.First-1:statement.Last], "\n")
	if mask != nil {
		source = mask(source)
	}
	quote := []rune(strings.Join(strings.Fields(source), " "))
	if len(quote) > maxAssertion {
		return string(quote[:maxAssertion]) + "…"
	}
	return string(quote)
}
