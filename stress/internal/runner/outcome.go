package runner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/runner/failure"
)

// keptLog is how much of a trial's log its outcome keeps.
const keptLog = 256 << 10

// startFailure means that the suite failed before the spec began, and before any hold fired.
type startFailure struct{ error }

func (s startFailure) Unwrap() error { return s.error }

// planeFailure means that a control plane did not start. The trial is retried, in case the machine was at fault.
type planeFailure struct{ error }

func (p planeFailure) Unwrap() []error { return []error{p.error, trouble("")} }

// ending is how a spec ended, according to its test framework.
type ending struct {
	raw             *failure.Raw
	skipped         string
	began, finished bool
}

// outcomes derives the jobs' outcomes from the record. It stops at the last part that began.
func (r *record) outcomes(jobs []Job, request model.Request, suite *build.Suite) (outcomes []model.Outcome, err error) {
	if err := r.blocked(); err != nil {
		return nil, err
	}
	for i, asked := range request.Parts {
		if asked.Untraced {
			continue
		}
		p := part{began: r.took, ended: r.took}
		if i < len(r.parts) {
			p = r.parts[i]
		}
		job := jobs[len(outcomes)]
		o, err := r.outcome(job, p, i >= len(r.parts)-1, suite)
		// The process ended in an earlier spec, which says nothing about this one.
		if i >= len(r.parts) && o.Failure != nil && o.Failure.Node == "" && r.notes.Unstarted == "" {
			o.Skipped, o.Failure, err = model.PredecessorFailed+o.Failure.Says, nil, nil
		}
		outcomes = append(outcomes, o)
		if err != nil || i >= len(r.parts)-1 {
			return outcomes, err
		}
	}
	return outcomes, nil
}

// outcome derives the outcome of one part. A crash, hang or early exit of the process is attributed to the last part.
func (r *record) outcome(job Job, p part, last bool, suite *build.Suite) (model.Outcome, error) {
	o := model.Outcome{Trace: p.trace, Began: p.specBegan(), Took: p.ended, Log: r.log(p), OpenWatch: r.notes.OpenWatch, Controllers: r.controllers, Statements: r.reached, Writes: r.writes, Holdings: r.holdings}
	o.Second = r.origin.Truncate(time.Second).Add(time.Second).Sub(r.origin)
	end := r.ginkgoSpec(job, last)
	if job.Spec.Plain {
		end = r.goTest(job.Spec, suite)
	}
	if last && r.notes.Abandoned != "" {
		end = ending{skipped: r.notes.Abandoned, began: true}
	} else if last {
		end.raw = r.processFailure(end, job.Spec, p)
	}
	o.Failure = failure.Of(o.Trace, end.raw, suite.Sources)
	if len(job.After) > 0 {
		o.FailedSpecs = r.failedSpecs(job.Spec, suite)
	}
	r.mask(&o)
	if o.Passed() {
		o.Skipped = r.maskText(end.skipped)
	}

	_, held := p.trace.Last(model.Held)
	switch raw := end.raw; {
	case raw == nil:
	case r.notes.Unstarted != "":
		return o, planeFailure{r.cannotStart(r.notes.Unstarted)}
	case end.began || held:
	case raw.Node != "":
		return o, startFailure{r.cannotStart(fmt.Sprintf("%s failed at %s\n%s", raw.Node, raw.Line, raw.Message))}
	default:
		return o, startFailure{r.cannotStart("")}
	}
	return o, nil
}

func (r *record) log(p part) string {
	var log strings.Builder
	for _, result := range p.results {
		log.WriteString(result.Log)
	}
	for _, line := range r.lines {
		if line.At >= p.began && line.At <= p.ended {
			log.WriteString(line.Text)
		}
	}
	text := log.String()
	// Clone, because a substring would keep the whole log in memory.
	kept := strings.Clone(text[max(0, len(text)-keptLog):])
	return strings.ToValidUTF8(r.maskText(kept), "")
}

// processFailure detects crashes, hangs and early exits. It prefers a crash to the test failure that the crash caused.
func (r *record) processFailure(end ending, spec Spec, p part) *failure.Raw {
	raw, crash := end.raw, failure.Crash(r.lines)
	unplaced := raw == nil || spec.Plain && raw.Line == ""
	switch {
	case crash != nil && r.hung == 0 && (unplaced || crash.At < raw.At):
		return crash
	case raw == nil && r.hung > 0:
		return hang(p.trace, r.hung, r.took)
	case raw == nil && end.skipped == "" && !end.finished:
		return &failure.Raw{Message: "the test process ended before the spec did: " + r.exit.String(), At: r.took}
	}
	return raw
}

func (r *record) ginkgoSpec(job Job, last bool) (end ending) {
	end.began = len(r.parts) > 1 || slices.ContainsFunc(r.parts[0].trace, func(e model.Event) bool { return e.Type == model.NodeBegan })
	for _, p := range r.parts {
		for _, result := range p.results {
			ours, suites := result.Spec == job.Spec.Name, result.Spec == "" && last
			end.began = end.began || result.Spec != ""
			end.finished = end.finished || ours
			switch {
			case ours && job.Spec.followed && result.Node == "AfterAll":
				// Ignore this failure: in a full run, AfterAll comes after the later specs and may depend on them.
			case result.Failed() && slices.Contains(job.HeldAfter, result.Spec):
				end.skipped = cmp.Or(end.skipped, model.PredecessorFailed+result.Spec)
			case !ours && !suites, end.raw != nil:
			case result.Failed():
				end.raw = r.rawOf(result)
			case result.State != "passed":
				end.skipped = cmp.Or(end.skipped, strings.TrimSuffix(result.State+": "+result.Message, ": "))
			}
		}
	}
	return end
}

func (r *record) rawOf(result model.Result) *failure.Raw {
	raw := &failure.Raw{Message: result.Message, Line: result.Line, Stack: result.Stack, At: result.FailedAt.Sub(r.origin), OutOfTime: result.State == "timedout"}
	if result.Spec == "" {
		raw.Node = result.Node
	}
	return raw
}

func (r *record) goTest(spec Spec, suite *build.Suite) (end ending) {
	end.began = r.anyTestBegan()
	if i := slices.IndexFunc(r.tests, func(t testResult) bool { return t.verdict == "FAIL" && !inOneLine(t.name, spec.Name) }); i >= 0 {
		end.skipped = model.PredecessorFailed + r.tests[i].name
		return end
	}
	for _, t := range r.tests {
		end.finished = end.finished || t.name == spec.Name
		switch {
		case t.verdict == "FAIL" && end.raw == nil:
			end.raw = failure.OfGoTest(r.lines, suite.Dir, suite.Sources)
			end.raw.At = cmp.Or(end.raw.At, r.took)
		case t.verdict == "SKIP" && strings.HasPrefix(spec.Name+"/", t.name+"/"):
			end.skipped = "skipped"
		}
	}
	switch code := r.exit.ExitCode(); {
	case end.raw == nil && end.finished && code != 0 && failure.Crash(r.lines) == nil && r.hung == 0:
		end.raw = &failure.Raw{Message: "TestMain ended with " + r.exit.String(), Node: "TestMain", At: r.took}
	case !end.finished && code == 0:
		end.skipped = cmp.Or(end.skipped, "no test of that name ran")
	}
	return end
}

// inOneLine reports whether two Go tests are the same, or one is a subtest of the other.
func inOneLine(a, b string) bool {
	return strings.HasPrefix(a+"/", b+"/") || strings.HasPrefix(b+"/", a+"/")
}

func (r *record) anyTestBegan() bool {
	return len(r.tests) > 0 || slices.ContainsFunc(r.lines, func(l failure.Printed) bool { return strings.HasPrefix(l.Text, "=== RUN") })
}

func hang(trace model.Trace, limit, at time.Duration) *failure.Raw {
	raw := &failure.Raw{Hung: true, At: at, Message: fmt.Sprintf("hung: no result after %s\n\nThe goroutines are at the end of the log.", limit.Round(time.Second))}
	for _, e := range trace {
		if e.Actor == model.ActorTest {
			raw.Line = cmp.Or(e.Line, raw.Line)
		}
	}
	return raw
}
