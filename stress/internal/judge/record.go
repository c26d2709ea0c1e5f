// Package judge records the results of a spec's trials, and derives verdicts and findings from them.
package judge

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

// Purpose is why a trial ran.
type Purpose string

// The purposes.
const (
	Control Purpose = "control"
	// Explore is an exploratory trial, proposed by a round.
	Explore Purpose = "look"
	// Confirm measures how often a plan fails. Its trials are chosen in advance, so they are an unbiased sample.
	Confirm Purpose = "confirm"
	// Timeout measures how long a wait lasts if its condition is never met. Its failures are deliberate and are ignored.
	Timeout Purpose = "timeout"
	// Shrink tries a subset or a variant of a failing plan.
	Shrink Purpose = "shrink"
	// Bisect tries a failing plan with one change. Each result selects the next query, so these trials prove nothing.
	Bisect Purpose = "narrow"
	// Prove measures how often a plan fails with a remedy applied. Like Confirm, it is an unbiased sample.
	Prove Purpose = "prove"
	// Diagnose requeues every object at the step where the spec would fail.
	Diagnose Purpose = "diagnose"
	// Repair tries a failing plan with one change to a controller.
	Repair Purpose = "repair"
	Margin Purpose = "margin"
)

// Jitter names the round that delays many points at once, each by a random length.
const Jitter = "jitter"

// SpecOrder names the round that runs a spec after many others, as a whole suite does.
const SpecOrder = "spec order"

// Query is a trial with its purpose.
type Query struct {
	Purpose Purpose `json:"purpose"`
	// Round is the round that proposed an exploratory trial, and Stage is that round's number.
	Round string `json:"round,omitempty"`
	Stage int    `json:"stage,omitempty"`
	// Of is the number of plans in the stage, or 0 if the stage is unbounded.
	Of int `json:"of,omitempty"`
	// About is the ID of the failure that is being followed up.
	About string `json:"about,omitempty"`
	// Remedy is the remedy that the plan's last holds implement.
	// With Diagnose, an edit without a kind marks a step at which draining helps but waiting for a postcondition does not.
	Remedy model.Remedy `json:"remedy,omitempty"`
	// Draw is the sequence number of a jitter trial.
	Draw int `json:"draw,omitempty"`
	// Origin is the key of the plan whose margin is being measured, and Delay is the delay that this trial tries.
	Origin string        `json:"-"`
	Delay  time.Duration `json:"delay,omitempty"`
	Role   Role          `json:"role,omitempty"`
	// FullTimeout marks the one run of a confirmation that shows whether an aborted wait would really have failed.
	FullTimeout bool `json:"fullTimeout,omitempty"`
	model.Trial
}

// Role says why a scenario is searched.
type Role string

// The roles. The spec's own scenario has an empty role.
const (
	// Needed runs the predecessors of a spec that fails alone. If the spec then passes, this becomes its own scenario.
	Needed Role = "needed"
	// Extra first runs specs that may leave state behind.
	Extra Role = "extra"
	// Suspects first runs a list of specs, or a part of it, to find the one that matters. Such trials confirm nothing.
	Suspects Role = "suspects"
	// Shortcut skips slow predecessors. It can show a race, and supplies the verdict until the spec has run with them.
	Shortcut Role = "shortcut"
	// Collided marks failures that a parallel trial may have caused. They confirm nothing.
	Collided Role = "crowded"
)

// Key is equal for queries whose results can be pooled.
// A confirming run counts for every failure, but any other experiment counts only for the failure that it is about.
func (q Query) Key() string {
	about := fmt.Sprint(q.About, q.LastStep, q.Origin)
	if q.Purpose == Confirm {
		about = ""
	}
	return fmt.Sprint(q.Purpose, q.Stage, about, ScenarioKey(q.Scenario), q.UnusedPlane, q.Alone, q.FullTimeout, q.IdlePeriod == model.LongIdlePeriod, len(q.Remedy), PlanKey(q.Plan))
}

// IsSpecial reports whether the query has options that give it a different key from the usual one of its purpose.
func (q Query) IsSpecial() bool {
	return q.UnusedPlane || q.Alone || q.FullTimeout || q.IdlePeriod == model.LongIdlePeriod
}

// ScenarioKey returns a string that identifies a scenario.
func ScenarioKey(s model.Scenario) string {
	return fmt.Sprintf("%q%q%t", s.After, s.HeldAfter, s.Unobserved)
}

// PlanKey returns a string that identifies a plan. It runs for every plan after every trial, so it avoids fmt.
func PlanKey(plan model.Plan) string {
	var key []byte
	for _, h := range plan {
		for _, s := range []model.Point{h.Point, h.From, h.Until.Hit} {
			for _, text := range []string{string(s.Kind), s.Actor, s.Group, s.Resource, s.Verb, string(s.When), s.Step} {
				key = append(append(key, text...), 0)
			}
			for _, n := range []int{s.Manager, s.Start, s.Nth, s.Ordinal, s.Time} {
				key = binary.AppendVarint(key, int64(n))
			}
		}
		key = binary.AppendVarint(binary.AppendVarint(key, int64(h.Patience)), int64(h.For))
		key = append(append(append(key, h.Until.State...), h.Fault...), h.Target...)
		if h.Until.State == model.StatePostcondition {
			key = append(key, h.Postcondition.String()...)
		}
	}
	return string(key)
}

// Record is the result of one trial. It summarizes what the judge needs, so that the trace can be dropped.
type Record struct {
	// Seq numbers a spec's trials in order of completion, from 1.
	Seq int `json:"seq"`
	Query
	model.Outcome
	// Fired says which holds fired. HitLimit is set if any hold ran until its time limit.
	Fired    []bool `json:"fired,omitempty"`
	HitLimit bool   `json:"hitLimit,omitempty"`
	// StepsTaken counts the steps that the test reached before it failed or ended.
	StepsTaken int `json:"stepsTaken,omitempty"`
	// Waits is the longest duration of each wait. WaitsByStep is the same by step, and is set only for Timeout trials.
	Waits       map[string]time.Duration      `json:"waits,omitempty"`
	WaitsByStep map[model.Point]time.Duration `json:"-"`
	// LastRead is the resource that the test read last before it failed.
	LastRead string `json:"lastRead,omitempty"`
	// GaveUp identifies the wait that the idle timeout aborted.
	GaveUp string `json:"gaveUp,omitempty"`
	// NoOtherActors is set if only the test was active.
	NoOtherActors bool `json:"alone,omitempty"`
	Truncated     bool `json:"truncated,omitempty"`
	// Unnamed is the source line of a write made by neither the test nor a known controller.
	Unnamed string `json:"unnamed,omitempty"`

	// final is kept for controls. Both final and nonConvergence are kept for a non-convergence failure.
	final          *causal.FinalState
	nonConvergence *nonConvergence
	packed         []byte
	// absorbed counts the earlier passes of round 3 that this record stands for too.
	absorbed int

	// These keys are cached, because they are compared whenever a trial is added.
	key, plan, scenario string
}

// Evidence holds the records of one spec's trials. No trial is ever taken out, though one record may stand for many passes.
type Evidence []Record

// Add returns the evidence with a record of one more trial.
func (s Evidence) Add(q Query, o model.Outcome) Evidence {
	o = withTiming(o)
	r := Record{
		Seq: s.Latest().Seq + 1, Query: q, Outcome: o, Waits: map[string]time.Duration{}, NoOtherActors: true,
		key: q.Key(), plan: PlanKey(q.Plan), scenario: ScenarioKey(q.Scenario),
	}
	for i := range q.Plan {
		r.Fired = append(r.Fired, o.Trace.Fired(i))
	}
	r.summarize()
	final := causal.FinalStateOf(o.Trace)
	r.Failure, r.final = s.identify(r), &final
	s.judgeConvergence(&r)
	if r.Purpose != Control && r.nonConvergence == nil {
		r.final = nil
	}
	if r.Purpose != Control && r.Purpose != Confirm {
		r.Writes = nil
	}
	if !s.needsTrace(r) {
		r.Trace, r.Log, r.Mask = nil, "", nil
	} else if r.Failure == nil && r.Purpose != Control && r.Purpose != Prove {
		r.Log = ""
	}
	s = s.absorbPasses(&r)
	s = append(s, r)
	s.numberGeneratedNames(q.Scenario)
	if r.isSeldomRead() {
		s[len(s)-1].pack()
	}
	return s
}

// identify returns a record's failure with its final ID. Panics raised at one line are one failure, whatever their text.
// A statement that checks several resources in turn gets one ID per resource, if the messages differ too.
func (s Evidence) identify(r Record) *model.Failure {
	if r.Failure == nil {
		return nil
	}
	f := *r.Failure
	other := fmt.Sprintf("x%x", sha256.Sum256([]byte(f.ID+r.LastRead)))[:len("x0123456789")]
	first := s.Failing(f.ID).First()
	panicked := s.Where(func(o Record) bool { return o.Failure != nil && f.Raised != "" && o.Failure.Raised == f.Raised }).First()
	switch {
	case panicked.Seq > 0:
		f.ID = panicked.Failure.ID
	case r.About == other, first.Seq > 0 && !f.Abrupt && first.LastRead != r.LastRead && wording(first.Failure.Says) != wording(f.Says):
		f.ID = other
	}
	return &f
}

// variable matches the parts that vary between messages of one failure: numbers, and names that may be generated.
var variable = regexp.MustCompile(`"[^"]*"|\S*[\d-]\S*`)

func wording(says string) string { return variable.ReplaceAllString(says, "") }

func (r *Record) summarize() {
	for _, e := range r.Trace {
		// If a controller is never idle, a drain may hit its limit and still have done its job.
		r.HitLimit = r.HitLimit || e.Type == model.Held && e.Ended == model.HitLimit && r.Plan[e.Hold].Until.State != model.StateDrained
		r.Truncated = r.Truncated || e.Type == model.Truncated
		r.NoOtherActors = r.NoOtherActors && (e.Actor == model.ActorTest || !e.IsHit())
		if e.Actor == model.ActorBackground && e.Wrote() && !causal.Incidental(e) {
			r.Unnamed = e.Line
		}
		if e.Type == model.Waited {
			r.Waits[e.Text] = max(r.Waits[e.Text], e.Took)
		}
		if e.IsStep() && (r.Failure == nil || e.At <= r.Failure.At) {
			r.StepsTaken++
		}
		if e.Ended == model.IdleTimedOut {
			r.GaveUp = e.Text
		}
		if r.Failure != nil && e.Type == model.Passed && e.Kind == model.KindTest && !e.IsWrite() && e.At <= r.Failure.At {
			r.LastRead = e.GroupResource()
		}
	}
	r.Truncated = r.Truncated || causal.TooLong(r.Trace)
	if r.Purpose == Timeout {
		r.WaitsByStep = waitsByStep(r.Outcome)
	}
}

// needsTrace reports whether to keep r's trace.
// Rounds and reports read only the first of each kind, so dropping the rest keeps memory flat.
func (s Evidence) needsTrace(r Record) bool {
	if r.Purpose == Confirm && !r.AllFired() {
		return true // the trace shows which injection point was renamed
	}
	if r.Failure == nil && (r.Stage > 1 || r.Purpose == Margin || r.Purpose == Timeout || r.Purpose == Shrink || r.Purpose == Repair) {
		return false
	}
	return !s.hasTracesEnough(r) && !slices.ContainsFunc(s, func(earlier Record) bool {
		return earlier.key == r.key && earlier.failureID() == r.failureID() && earlier.Passed() == r.Passed()
	})
}

func (r Record) failureID() string {
	if r.Failure == nil {
		return ""
	}
	return r.Failure.ID
}

// ReachedSpec reports whether the spec ran. If it did not, the trial says nothing about it and does not count as a pass.
func (r Record) ReachedSpec() bool {
	if r.Failure != nil {
		return !strings.Contains(r.Failure.Node, "BeforeSuite")
	}
	return r.Skipped == "" || r.Skipped == model.PastLastStep || r.Skipped == model.StuckInLastStep
}

// AllFired reports whether every hold of the plan fired.
func (r Record) AllFired() bool { return !slices.Contains(r.Fired, false) }

// Where returns the records that satisfy the predicate.
func (s Evidence) Where(is func(Record) bool) Evidence {
	return s.filter(func(r *Record) bool { return is(*r) })
}

// filter copies only the matching records, once each, because records are large and the search filters constantly.
func (s Evidence) filter(is func(*Record) bool) Evidence {
	var places []int
	for i := range s {
		if is(&s[i]) {
			places = append(places, i)
		}
	}
	some := slices.Grow(Evidence(nil), len(places))
	for _, i := range places {
		some = append(some, s[i])
	}
	return some
}

// Count counts the trials whose records satisfy the predicate.
func (s Evidence) Count(is func(Record) bool) (n int) {
	for i := range s {
		if is(s[i]) {
			n += 1 + s[i].absorbed
		}
	}
	return n
}

// In returns the records of a scenario.
func (s Evidence) In(scenario model.Scenario) Evidence {
	key := ScenarioKey(scenario)
	return s.filter(func(r *Record) bool { return r.scenario == key })
}

// ResultsOf returns the records with the same key as q.
func (s Evidence) ResultsOf(q Query) Evidence {
	key := q.Key()
	return s.filter(func(r *Record) bool { return r.key == key })
}

// For returns the records with the given purpose.
func (s Evidence) For(purpose Purpose) Evidence {
	return s.filter(func(r *Record) bool { return r.Purpose == purpose })
}

// Under returns the records that ran under the given plan.
func (s Evidence) Under(plan model.Plan) Evidence {
	key := PlanKey(plan)
	return s.filter(func(r *Record) bool { return r.plan == key })
}

// Passing returns the records that passed.
func (s Evidence) Passing() Evidence { return s.Where(Record.Passed) }

// Failing returns the records with the given failure.
func (s Evidence) Failing(id string) Evidence {
	return s.filter(func(r *Record) bool { return r.Failure != nil && r.Failure.ID == id })
}

// First returns the earliest record, or the zero Record (Seq 0) if there is none.
func (s Evidence) First() (first Record) {
	for i := range s {
		if i == 0 || s[i].Seq < first.Seq {
			first = s[i]
		}
	}
	return first
}

// Distinct returns the earliest record for each plan, in order.
func (s Evidence) Distinct() Evidence { return s.firstOfEach(func(r Record) string { return r.plan }) }

func (s Evidence) firstOfEach(key func(Record) string) Evidence {
	seen := map[string]bool{}
	inOrder := Evidence(slices.SortedFunc(slices.Values(s), func(a, b Record) int { return a.Seq - b.Seq }))
	return inOrder.Where(func(r Record) bool {
		first := !seen[key(r)]
		seen[key(r)] = true
		return first
	})
}

// Latest returns the last record added, or the zero Record (Seq 0) if there is none.
func (s Evidence) Latest() Record {
	if len(s) == 0 {
		return Record{}
	}
	return s[len(s)-1]
}
