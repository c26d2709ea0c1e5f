package gotest

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/unflake/unflake/stress/internal/report/cireport"
)

// signs is what go test and ginkgo print, also under -json, when more is wrong than the failed specs show, or when specs
// have not run. Ginkgo puts a reason such as an interruption or a time limit behind "FAIL! - ".
var signs = []string{
	"WARNING: DATA RACE", "[build failed]", "[setup failed]", "*** Test killed", "Failed to compile ", "Ginkgo timed out", "FAIL! - ", "[ABORTED]", "Detected Programmatic Focus",
}

var (
	// crash begins a line. A controller's log may have the word further in, when it has recovered from a panic.
	crash       = regexp.MustCompile(`^(?:\{.*"Output":"|\s*)(panic|fatal error): `)
	suiteBegins = regexp.MustCompile(`Random Seed: |\[\d+\] .* - \d+/\d+ specs`)
	suiteEnds   = regexp.MustCompile(`SUCCESS!|FAIL!`)
)

// Trouble is what a command's output shows besides its failed tests.
type Trouble struct {
	// Sign is the first text that shows trouble, or "".
	Sign string
	// Unfinished counts the Ginkgo suites that began and printed no result, as after os.Exit.
	Unfinished int
	// FailedSuites counts the suites that ginkgo lists as failed.
	FailedSuites int
	listing      bool
}

func (t *Trouble) read(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // it is only read
	for lines := bufio.NewReader(file); err == nil; {
		var line string
		line, err = lines.ReadString('\n')
		t.note(cireport.Uncoloured(line))
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (t *Trouble) note(line string) {
	if i := slices.IndexFunc(signs, func(sign string) bool { return strings.Contains(line, sign) }); i >= 0 {
		t.Sign = cmp.Or(t.Sign, strings.TrimSpace(signs[i]))
	}
	if found := crash.FindStringSubmatch(line); found != nil {
		t.Sign = cmp.Or(t.Sign, found[1])
	}
	if suiteBegins.MatchString(line) {
		t.Unfinished++
	}
	if suiteEnds.MatchString(line) {
		t.Unfinished--
	}
	t.listing = t.listing && strings.HasPrefix(line, " ")
	if t.listing {
		t.FailedSuites++
	}
	t.listing = t.listing || strings.HasPrefix(line, "There were failures detected in the following suites:")
}
