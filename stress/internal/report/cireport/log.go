package cireport

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// test is a Go test, with the Ginkgo suite that it may run.
type test struct {
	Case
	suite console
	// running is set from its start to its end, unless it is paused.
	running, skipped bool
}

func (t *test) read(line string) {
	line = Uncoloured(line)
	t.mention(line)
	t.suite.read(line)
}

// cases returns the suite's failed specs in place of the test, if it printed any.
func (t *test) cases() (cases []Case) {
	for _, spec := range t.suite.end(t.running && t.Failed) {
		spec.Package = cmp.Or(t.Package, spec.Package)
		cases = append(cases, spec)
	}
	if len(cases) > 0 || t.skipped || t.Name == "" {
		return cases
	}
	return []Case{t.Case}
}

// run is one package's part of a log.
type run struct {
	// tests is in the order of their start. The one with no name has the output that is nobody's.
	tests  []*test
	byName map[string]*test
	// current is the test that a console's next line belongs to.
	current string
	crash   crash
}

func (r *run) test(name string) *test {
	if r.byName[name] == nil {
		r.byName[name] = &test{Case: Case{Name: name}}
		r.tests = append(r.tests, r.byName[name])
	}
	return r.byName[name]
}

// note takes one of test2json's actions.
func (r *run) note(action, name string) {
	t := r.test(name)
	t.running = action == "run" || action == "cont" || action == "name" && t.running
	t.Failed = t.Failed || action == "fail"
	t.skipped = action == "skip"
}

// end returns the cases. With crashed, the tests that never ended have failed.
func (r *run) end(pkg string, crashed bool) (cases []Case) {
	// A console without -v has a suite's output before the line of its test, which then says nothing more.
	if i := slices.IndexFunc(r.tests, func(t *test) bool { return t.Failed && t.Lines == "" }); i >= 0 && len(r.test("").suite.end(false)) > 0 {
		r.tests[i].skipped = true
	}
	for _, name := range r.crash.tests {
		r.test(name).Failed = true
		r.test(name).mention(r.crash.Lines)
	}
	for _, t := range r.tests {
		t.Package, t.Failed = pkg, t.Failed || crashed && t.running
		cases = append(cases, t.cases()...)
	}
	return cases
}

// crash finds the tests that a panic names: as running when the time was up, or on its goroutine's stack.
type crash struct {
	Case
	tests   []string
	reading bool
	// goroutines counts those that have been printed. The first is the one that panicked.
	goroutines int
}

var (
	runningTest = regexp.MustCompile(`^\t\t(Test\S*) \([\dhms.]+\)`)
	testOnStack = regexp.MustCompile(`^(?:created by )?\S+?\.(Test[A-Z_]\w*)[.( ]`)
)

func (c *crash) read(line string) {
	c.reading = c.reading || strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ")
	if !c.reading {
		return
	}
	if strings.HasPrefix(line, "goroutine ") {
		c.goroutines++
	}
	if found := runningTest.FindStringSubmatch(line); found != nil {
		c.tests = append(c.tests, found[1])
	}
	if c.goroutines != 1 {
		return
	}
	c.mention(line)
	if found := testOnStack.FindStringSubmatch(line); found != nil && found[1] != "TestMain" {
		c.tests = append(c.tests, found[1])
	}
}

var (
	// timestamp is what GitHub, GitLab, Jenkins and kubectl put before each line.
	timestamp = regexp.MustCompile(`^([^\t]+\t[^\t]+\t)?\x{feff}?\[?(\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d([.,]\d+)?(Z|[+-]\d\d:?\d\d)?\]?( \d\d[OE]\+?)?`)
	testLine  = regexp.MustCompile(`^\s*(?:=== (RUN|PAUSE|CONT|NAME) +|--- (PASS|FAIL|SKIP): )(\S+)`)
	// summaryLine is gotestsum's, in place of go test's own.
	summaryLine = regexp.MustCompile(`^=== FAIL: (\S+) (\S+) (?:\(re-run \d+\) )?\([\d.]+s\)`)
	packageLine = regexp.MustCompile(`^(ok|FAIL)\s+(\S+)\s+(?:[\d.]+s|\(cached\))`)
)

// log is a file of lines. Those of go test -json name their package; a console's are all under "".
type log struct {
	runs   map[string]*run
	cases  []Case
	pasted pasted
	// unexplained has the packages that failed although none of their tests did, as when TestMain fails.
	unexplained []Case
}

func (l *log) run(pkg string) *run {
	if l.runs[pkg] == nil {
		l.runs[pkg] = &run{byName: map[string]*test{}}
	}
	return l.runs[pkg]
}

func (l *log) end(key, pkg string, failed bool) {
	cases := l.run(key).end(pkg, failed)
	if failed && !anyFailed(cases) {
		l.unexplained = append(l.unexplained, Case{Package: pkg, Name: strings.TrimSpace("the package " + pkg), Failed: true})
	}
	l.cases = append(l.cases, cases...)
	delete(l.runs, key)
}

func parseLog(r *bufio.Reader) ([]Case, error) {
	l := &log{runs: map[string]*run{}}
	for rest := false; ; {
		line, more, err := r.ReadLine()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if !rest {
			l.read(Uncoloured(string(line)))
		}
		rest = more
	}
	unexplained := slices.Clone(l.unexplained)
	// The job was killed. With no failure to show for that, a test hung.
	hung := !anyFailed(l.cases)
	for _, pkg := range slices.Sorted(maps.Keys(l.runs)) {
		l.end(pkg, pkg, hung && !slices.ContainsFunc(l.runs[pkg].tests, func(t *test) bool { return t.Failed || len(t.suite.failed) > 0 }))
	}
	if l.pasted.fromProw || len(l.cases) == 0 {
		return l.pasted.cases, nil
	}
	if anyFailed(l.cases) {
		return append(l.cases, unexplained...), nil
	}
	return l.cases, nil
}

func (l *log) read(line string) {
	// No stamp is longer, and the pattern would read all of a line that has none.
	const longestStamp = 160
	if head := line[:min(len(line), longestStamp)]; strings.Count(head, ":") >= 2 && !strings.HasPrefix(line, "{") {
		line = strings.TrimLeft(line[len(timestamp.FindString(head)):], " ")
	}
	var e struct{ Action, Package, Test, Output string }
	// The go command's own messages land in the same file, and a killed job leaves half a line.
	if !strings.HasPrefix(strings.TrimSpace(line), `{"`) || json.Unmarshal([]byte(line), &e) != nil || e.Action == "" {
		l.readConsole(line)
		return
	}
	switch r := l.run(e.Package); {
	case e.Action == "output":
		for line := range strings.Lines(e.Output) {
			r.test(e.Test).read(line)
			r.crash.read(line)
		}
	case e.Test != "" && slices.Contains([]string{"run", "pause", "cont", "pass", "fail", "skip"}, e.Action):
		r.note(e.Action, e.Test)
	case e.Action == "pass", e.Action == "fail":
		l.end(e.Package, e.Package, e.Action == "fail")
	}
}

func (l *log) readConsole(line string) {
	l.pasted.read(line)
	r := l.run("")
	if found := testLine.FindStringSubmatch(line); found != nil {
		r.current = found[3]
		r.note(strings.ToLower(found[1]+found[2]), r.current)
		return
	}
	if found := summaryLine.FindStringSubmatch(line); found != nil {
		r.current = found[2]
		r.note("fail", r.current)
		return
	}
	if found := packageLine.FindStringSubmatch(line); found != nil {
		l.end("", found[2], found[1] == "FAIL")
		return
	}
	// Without -v, a suite's output is not that of the test whose failure was printed before it.
	if strings.HasPrefix(line, "Running Suite: ") && !r.test(r.current).running && r.test(r.current).Lines != "" {
		r.current = ""
	}
	r.test(r.current).read(line)
	r.crash.read(line)
}
