package worker

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/unflake/unflake/internal/engine"
	"github.com/unflake/unflake/stress/internal/failure"
	"github.com/unflake/unflake/stress/internal/trial"
)

// keptLog is how much of a trial's log its outcome keeps.
const keptLog = 256 << 10

// ErrSuite marks an error that stands for every spec of the package.
var ErrSuite = errors.New("the suite cannot start")

// errPortTaken says that the suite listens on a fixed port.
const errPortTaken = trouble("a port that the suite needs is in use")

// record is all that a request left behind.
type record struct {
	origin time.Time
	took   time.Duration
	// hung is the limit that the trial ran into, if it did.
	hung time.Duration
	// exit is nil while the process lives.
	exit *os.ProcessState

	lines    []failure.Printed
	tests    []testResult
	trace    engine.Trace
	results  []engine.Result
	listings []engine.Listing
	notes    engine.Message
}

func (r *record) read(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	// The last line of a process that died may be cut off.
	for dec, m := json.NewDecoder(bufio.NewReader(f)), (engine.Message{}); dec.Decode(&m) == nil; m = (engine.Message{}) {
		switch {
		case m.Event != nil:
			r.trace = append(r.trace, *m.Event)
		case m.Result != nil:
			r.results = append(r.results, *m.Result)
		case m.Listing != nil:
			r.listings = append(r.listings, *m.Listing)
		default:
			n := &r.notes
			n.Group, n.RolledBack, n.Spent = cmp.Or(n.Group, m.Group), n.RolledBack || m.RolledBack, n.Spent || m.Spent
			n.Server, n.Refused = cmp.Or(n.Server, m.Server), cmp.Or(n.Refused, m.Refused)
			n.Trouble, n.Unstarted = cmp.Or(n.Trouble, m.Trouble), cmp.Or(n.Unstarted, m.Unstarted)
		}
	}
	slices.SortStableFunc(r.trace, func(a, b engine.Event) int { return cmp.Compare(a.At, b.At) })
	return nil
}

// blocked returns what kept the process from doing as it was asked, if anything did.
func (r *record) blocked() error {
	switch {
	case r.notes.Refused != "":
		return fmt.Errorf("%w: refused: %s", ErrSuite, r.notes.Refused)
	case r.notes.Trouble != "":
		return trouble(r.notes.Trouble)
	case r.exit != nil && !r.exit.Exited() && r.hung == 0:
		return trouble("the worker was ended by a " + r.exit.String())
	}
	return nil
}

// cannotStart quotes the end of the output, where a process says why it gave up.
func (r *record) cannotStart(why string) error {
	if why == "" {
		const lines = 25
		from := max(0, len(r.lines)-lines)
		if crash := failure.Crash(r.lines); crash != nil {
			from = slices.IndexFunc(r.lines, func(l failure.Printed) bool { return l.At >= crash.At })
		} else if r.exit != nil && r.exit.ExitCode() == 2 {
			from = 0 // a bad flag is named before the usage
		}
		why = failure.Join(r.lines[from:min(from+lines, len(r.lines))])
	}
	return fmt.Errorf("%w:\n%s", ErrSuite, strings.TrimSpace(why))
}

// outcome reads the record of a trial. dir is the package's folder.
func (r *record) outcome(spec Spec, t trial.Trial, dir string) (trial.Outcome, error) {
	if err := r.blocked(); err != nil {
		return trial.Outcome{}, err
	}
	o := trial.Outcome{Trace: r.trace, Took: r.took, Shared: r.wroteInBeforeAll()}
	for _, result := range r.results {
		o.Log += result.Log
	}
	o.Log += failure.Join(r.lines)
	o.Log = strings.ToValidUTF8(o.Log[max(0, len(o.Log)-keptLog):], "")

	read := r.ginkgoSpec
	if spec.Plain {
		read = func(spec Spec) (*failure.Raw, string, bool) { return r.goTest(spec, dir) }
	}
	raw, skipped, began := read(spec)
	if crash := failure.Crash(r.lines); crash != nil && r.hung == 0 && (r.exit != nil || strings.HasPrefix(crash.Message, "data race")) && (raw == nil || spec.Plain && raw.Line == "" || crash.At < raw.At) {
		raw = crash
	}
	if raw == nil && r.hung > 0 {
		raw = r.hang()
	}
	if raw == nil && skipped == "" && !r.finished(spec) {
		raw = &failure.Raw{Message: "the test process ended before the spec did: " + r.exit.String(), At: r.took}
	}

	held := slices.ContainsFunc(r.trace, func(e engine.Event) bool { return e.Type == engine.Held })
	switch {
	case raw == nil:
	case r.notes.Unstarted != "":
		return o, startTrouble{r.cannotStart(r.notes.Unstarted)}
	case strings.Contains(raw.Message+o.Log, "bind: address already in use"):
		return o, errPortTaken
	case !began && !held && raw.Node != "":
		return o, startTrouble{r.cannotStart(fmt.Sprintf("%s failed at %s\n%s", raw.Node, raw.Line, raw.Message))}
	case !began && !held && len(t.After) == 0:
		return o, startTrouble{r.cannotStart("")}
	}
	if failure.Judge(&o, raw); o.Passed() {
		o.Skipped = skipped
	}
	return o, nil
}

func (r *record) wroteInBeforeAll() bool {
	node := ""
	for _, e := range r.trace {
		if e.Type == engine.Stepped && strings.HasPrefix(e.Text, "[") {
			node = e.Text
		}
		if node == "[BeforeAll]" && e.Kind == engine.KindTest && e.IsWrite() {
			return true
		}
	}
	return false
}

// startTrouble is a failed start. It is tried again, in case the machine was to blame.
type startTrouble struct{ error }

func (s startTrouble) Unwrap() error { return s.error }

func failed(state string) bool { return state != "passed" && state != "skipped" && state != "pending" }

func (r *record) ginkgoSpec(spec Spec) (raw *failure.Raw, skipped string, began bool) {
	_, began = r.trace.Last(engine.Stepped)
	for _, result := range r.results {
		ours := result.Spec == spec.Name
		began = began || ours
		switch {
		case ours && spec.followed && result.Node == "AfterAll":
			// In the suite it runs after the later specs, and may lean on them.
		case failed(result.State) && (ours || result.Spec == "") && raw == nil:
			raw = &failure.Raw{Message: result.Message, Line: result.Line, Stack: result.Stack, At: result.FailedAt.Sub(r.origin)}
			if !ours {
				raw.Node = result.Node
			}
		case result.State != "passed" && !failed(result.State) && (ours || result.Spec == ""):
			skipped = cmp.Or(skipped, strings.TrimSuffix(result.State+": "+result.Message, ": "))
		}
	}
	return raw, skipped, began
}

func (r *record) goTest(spec Spec, dir string) (raw *failure.Raw, skipped string, began bool) {
	began = len(r.tests) > 0 || slices.ContainsFunc(r.lines, func(l failure.Printed) bool { return strings.HasPrefix(l.Text, "=== RUN") })
	ran := false
	for _, t := range r.tests {
		ran = ran || t.name == spec.Name
		switch {
		case t.verdict == "FAIL" && raw == nil:
			raw = failure.OfGoTest(r.lines, dir)
			raw.At = cmp.Or(raw.At, r.took)
		case t.verdict == "SKIP" && strings.HasPrefix(spec.Name+"/", t.name+"/"):
			skipped = "skipped"
		}
	}
	switch code := r.exit.ExitCode(); {
	case raw == nil && ran && code != 0 && failure.Crash(r.lines) == nil && r.hung == 0:
		raw = &failure.Raw{Message: "TestMain ended with " + r.exit.String(), Node: "TestMain", At: r.took}
	case !ran && code == 0:
		skipped = cmp.Or(skipped, "no test of that name ran")
	}
	return raw, skipped, began
}

func (r *record) finished(spec Spec) bool {
	return r.exit == nil ||
		slices.ContainsFunc(r.results, func(result engine.Result) bool { return result.Spec == spec.Name }) ||
		slices.ContainsFunc(r.tests, func(t testResult) bool { return t.name == spec.Name })
}

func (r *record) hang() *failure.Raw {
	raw := &failure.Raw{Hung: true, At: r.hung, Message: fmt.Sprintf("hung: no result after %s\n\nThe goroutines are at the end of the log.", r.hung.Round(time.Second))}
	for _, e := range r.trace {
		raw.Line = cmp.Or(e.Line, raw.Line)
	}
	return raw
}
