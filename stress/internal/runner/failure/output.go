package failure

import (
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/gosrc"
)

// Printed is a line of a test process's output.
type Printed struct {
	At   time.Duration
	Text string
}

// Join returns the lines as one text.
func Join(lines []Printed) string {
	var b strings.Builder
	for _, l := range lines {
		b.WriteString(l.Text)
	}
	return b.String()
}

// Crash finds a data race, a panic or a fatal error in the output.
func Crash(lines []Printed) *Raw {
	for i, l := range lines {
		switch {
		case strings.HasPrefix(l.Text, "WARNING: DATA RACE"):
			report, _, _ := strings.Cut(Join(lines[i:]), "==================")
			return &Raw{Message: model.DataRace + "\n\n" + report, Line: racingLine(report), At: l.At, Outside: !strings.Contains(accesses(report), "_test.go:")}
		case strings.HasPrefix(l.Text, "panic: "), strings.HasPrefix(l.Text, "fatal error: "):
			all := Join(lines[i:])
			_, stacks, _ := strings.Cut(all, "\ngoroutine ")
			stack, _, _ := strings.Cut(stacks, "\n\n")
			head, _, _ := strings.Cut(strings.TrimSpace(l.Text), " [recovered")
			return &Raw{Message: head + "\n\n" + all, Stack: stack, At: l.At, Outside: !startedByTest.MatchString(stack)}
		}
	}
	return nil
}

// startedByTest matches the stack of the test's goroutine, or of one whose function is in a test file.
var startedByTest = regexp.MustCompile(`testing\.tRunner|ginkgo/v2/internal\.|_test\.go:\d+.*\ncreated by `)

// accesses returns the stacks of a data race's two accesses, without those that say who started their goroutines.
func accesses(report string) string {
	stacks, _, _ := strings.Cut(report, "\nGoroutine ")
	return stacks
}

var racingAccess = regexp.MustCompile(`(?m)^(?:Previous )?(?i:read|write) at .*\n(?:  runtime\..*\n.*\n)*.*\n\s+(.*\.go:\d+)`)

// racingLine is the same whichever of the two accesses came first.
func racingLine(report string) (line string) {
	for _, m := range racingAccess.FindAllStringSubmatch(report, 2) {
		if line == "" || m[1] < line {
			line = m[1]
		}
	}
	return line
}

var (
	logged  = regexp.MustCompile(`^( {4,})(\S.*?\.go:\d+): ?(.*)`)
	logs    = regexp.MustCompile(`^\S+ \. Logf? \(|(?i:log\w*) (\( .* \) )?\. (Info|Error|Print|V )`)
	asserts = regexp.MustCompile(`\. (Fatalf?|Errorf?|Fail\w*) \(|Expect|Should|Eventually|Consistently|^(require|assert) \.`)
)

// OfGoTest finds the failure in a Go test's verbose output. That marks errors no
// differently from logs, so the source of each line decides. dir is the package's.
func OfGoTest(lines []Printed, dir string, sources *gosrc.Sources) *Raw {
	fallback := &Raw{Message: "the test failed without a message"}
	for i, l := range lines {
		m := logged.FindStringSubmatch(l.Text)
		if m == nil {
			continue
		}
		raw := &Raw{Message: m[3], Line: m[2], At: l.At}
		if !filepath.IsAbs(raw.Line) {
			raw.Line = filepath.Join(dir, filepath.Base(raw.Line))
		}
		for _, more := range lines[i+1:] {
			text, continued := strings.CutPrefix(strings.TrimSuffix(more.Text, "\n"), m[1]+"    ")
			if !continued {
				break
			}
			raw.Message += "\n" + text
		}
		raw.Message = strings.TrimSpace(raw.Message)
		source := sources.StatementAt(raw.Line).Text
		switch {
		case logs.MatchString(source):
		// Package testing only reports what followed from a failure.
		case asserts.MatchString(source) && !strings.Contains(raw.Line, "/testing/testing.go:"):
			return raw
		case !strings.HasPrefix(raw.Message, "controller logs") && (strings.Contains(raw.Line, "_test.go:") || fallback.Line == ""):
			fallback = raw
		}
	}
	return fallback
}
