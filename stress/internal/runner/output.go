package runner

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"sync"
	"time"

	"github.com/unflake/unflake/stress/internal/runner/failure"
)

const (
	// keptOutput is how many bytes are kept from the end of a trial's output.
	keptOutput = 4 << 20
	// maxOutput is how many bytes a trial may print before it is stopped.
	maxOutput = 1 << 30
	maxTests  = 100_000
)

var testVerdict = regexp.MustCompile(`^\s*--- (PASS|FAIL|SKIP): (\S+) \(`)

// output collects what a test process prints.
type output struct {
	flooded chan struct{}
	closed  chan struct{}

	mu          sync.Mutex
	origin      time.Time
	lines       []failure.Printed
	kept, total int
	tests       []testResult
}

type testResult struct{ name, verdict string }

func readOutput(r io.ReadCloser, origin time.Time) *output {
	o := &output{origin: origin, flooded: make(chan struct{}), closed: make(chan struct{})}
	go func() {
		defer close(o.closed)
		defer func() { _ = r.Close() }()
		lines := bufio.NewReaderSize(r, 64<<10)
		for {
			line, err := lines.ReadSlice('\n')
			if !o.add(line) || err != nil && !errors.Is(err, bufio.ErrBufferFull) {
				return
			}
		}
	}()
	return o
}

// add records one line, and reports whether to keep reading.
func (o *output) add(line []byte) bool {
	o.mu.Lock()
	if len(line) > 0 {
		o.lines = append(o.lines, failure.Printed{At: time.Since(o.origin), Text: string(line)})
	}
	// Count a fixed overhead per line, because many short lines take more memory than their text.
	const perLine = 32
	o.kept += len(line) + perLine
	o.total += len(line) + perLine
	for ; o.kept > keptOutput && len(o.lines) > 0; o.lines = o.lines[1:] {
		o.kept -= len(o.lines[0].Text) + perLine
	}
	if bytes.Contains(line, []byte("--- ")) && len(o.tests) < maxTests {
		if m := testVerdict.FindSubmatch(line); m != nil {
			o.tests = append(o.tests, testResult{string(m[2]), string(m[1])})
		}
	}
	flooded := o.total > maxOutput
	o.mu.Unlock()
	if flooded {
		close(o.flooded)
	}
	return !flooded
}

// all returns the retained lines and the Go test results.
func (o *output) all() ([]failure.Printed, []testResult) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.lines, o.tests
}
