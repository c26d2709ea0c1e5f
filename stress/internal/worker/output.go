package worker

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"sync"
	"time"

	"github.com/unflake/unflake/internal/engine"
	"github.com/unflake/unflake/stress/internal/failure"
)

const (
	// keptOutput is how much of a trial's last output is kept.
	keptOutput = 4 << 20
	// maxOutput is how much a trial may print before its worker is replaced.
	maxOutput = 1 << 30
	maxTests  = 100_000
)

var testVerdict = regexp.MustCompile(`^\s*--- (PASS|FAIL|SKIP): (\S+) \(`)

// output collects what a test process prints, and the signals among it.
type output struct {
	booted  func()
	done    chan struct{}
	flooded chan struct{}
	closed  chan struct{}

	mu          sync.Mutex
	origin      time.Time
	lines       []failure.Printed
	kept, total int
	tests       []testResult
}

type testResult struct{ name, verdict string }

func readOutput(r io.ReadCloser, origin time.Time, booted func()) *output {
	o := &output{booted: booted, origin: origin, done: make(chan struct{}, 1), flooded: make(chan struct{}), closed: make(chan struct{})}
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

// add takes one line, and reports whether to go on.
func (o *output) add(line []byte) bool {
	line, booted := bytes.CutSuffix(line, []byte(engine.SignalBooted))
	line, done := bytes.CutSuffix(line, []byte(engine.SignalDone))
	o.mu.Lock()
	if len(line) > 0 {
		o.lines = append(o.lines, failure.Printed{At: time.Since(o.origin), Text: string(line)})
	}
	// Many short lines cost more than their bytes.
	const perLine = 32
	o.kept, o.total = o.kept+len(line)+perLine, o.total+len(line)+perLine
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
	switch {
	case flooded:
		close(o.flooded)
	case booted:
		o.booted()
	case done:
		o.done <- struct{}{}
	}
	return !flooded
}

// take returns what was printed, and begins anew with times that count from origin.
func (o *output) take(origin time.Time) ([]failure.Printed, []testResult) {
	o.mu.Lock()
	defer o.mu.Unlock()
	lines, tests := o.lines, o.tests
	o.origin, o.lines, o.tests, o.kept, o.total = origin, nil, nil, 0, 0
	return lines, tests
}
