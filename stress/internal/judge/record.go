// Package judge is what a spec's trials have shown, and the judge who reads it.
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
	// Explore is a trial of a round.
	Explore Purpose = "look"
	// Confirm counts how often a plan fails. Its trials were decided on beforehand, so they are a fair sample.
	Confirm Purpose = "confirm"
	// Timeout measures how long a wait lasts when nothing comes. Its failures are our own doing.
	Timeout Purpose = "timeout"
	// Shrink tries a part of a failing plan, or another form of it.
	Shrink Purpose = "shrink"
	// Bisect tries a failing plan with one change. Its answers choose the next question, so they prove nothing.
	Bisect Purpose = "narrow"
	// Prove counts how often a plan fails with a remedy. It is a fair sample, as Confirm is.
	Prove Purpose = "prove"
	// Diagnose makes the second reconcile where the spec would fail.
	Diagnose Purpose = "diagnose"
	// Repair tries a failing plan with one change to a controller.
	Repair Purpose = "repair"
	Margin Purpose = "margin"
)

// Jitter names the round that delays many points at once, each by a random length.
const Jitter = "jitter"

// Query is a trial with its purpose.
type Query struct {
	Purpose Purpose `json:"purpose"`
	// Round is the round that proposed a look, and Stage that one's number.
	Round string `json:"round,omitempty"`
	Stage int    `json:"stage,omitempty"`
	// Of is how many plans the stage has, if it has an end.
	Of int `json:"of,omitempty"`
	// About is the ID of the failure that is being followed up.
	About string `json:"about,omitempty"`
	// Remedy is what the last holds of the plan try. Beside Diagnose, an aid with no kind is a step
	// at which settling helps and no fact does.
	Remedy model.Remedy `json:"remedy,omitempty"`
	// Draw numbers a trial of jitter.
	Draw int `json:"draw,omitempty"`
	// Delay is the length that a trial for the margin tries, in place of the plan with the key Origin.
	Origin string        `json:"-"`
	Delay  time.Duration `json:"delay,omitempty"`
	Role   Role          `json:"role,omitempty"`
	model.Trial
}

// Role says what a setting is for.
type Role string

// The roles. The spec's own setting has none.
const (
	// Needed has the predecessors of a spec that fails alone. If it passes there, that is its own.
	Needed Role = "needed"
	// Extra has specs that may leave something behind.
	Extra Role = "extra"
	// Shortcut lacks predecessors that take long. It can show a race, and stands in until the spec has run with them.
	Shortcut Role = "shortcut"
	// Collided has the failures that another trial may have caused. They confirm nothing.
	Collided Role = "crowded"
)

// Key is the same for questions whose answers add up. A whole run of a plan answers for any failure, and an experiment only for its own.
func (q Query) Key() string {
	about := fmt.Sprint(q.About, q.LastStep, q.Origin)
	if q.Purpose == Confirm {
		about = ""
	}
	return fmt.Sprint(q.Purpose, q.Stage, about, ScenarioKey(q.Scenario), q.UnusedPlane, q.Alone, q.IdlePeriod == model.LongIdlePeriod, len(q.Remedy), PlanKey(q.Plan))
}

// IsSpecial reports whether a trial is run in another way than its kind usually is, and so answers a question of its own.
func (q Query) IsSpecial() bool {
	return q.UnusedPlane || q.Alone || q.IdlePeriod == model.LongIdlePeriod
}

// ScenarioKey tells settings apart.
func ScenarioKey(s model.Scenario) string {
	return fmt.Sprintf("%q%q%t", s.After, s.HeldAfter, s.Unobserved)
}

// PlanKey tells plans apart. It is made for each plan after each trial, so it avoids fmt.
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

// Record is one trial. It has all that the judge needs, so the trace can go.
type Record struct {
	// Seq counts a spec's trials as they end, from 1.
	Seq int `json:"seq"`
	Query
	model.Outcome
	// Fired says which holds did, and HitLimit that one ended at its limit.
	Fired    []bool `json:"fired,omitempty"`
	HitLimit bool   `json:"hitLimit,omitempty"`
	// StepsTaken counts the steps that the test came to before it failed or ended.
	StepsTaken int `json:"stepsTaken,omitempty"`
	// Waits is the longest that each wait lasted. A trial that measures a timeout has those by their steps too.
	Waits       map[string]time.Duration      `json:"waits,omitempty"`
	WaitsByStep map[model.Point]time.Duration `json:"-"`
	// LastRead is the resource that the test read last before it failed.
	LastRead string `json:"lastRead,omitempty"`
	// GaveUp is the wait that was cut short.
	GaveUp string `json:"gaveUp,omitempty"`
	// NoOtherActors is set if no other actor did anything.
	NoOtherActors bool `json:"alone,omitempty"`
	Truncated     bool `json:"truncated,omitempty"`
	// Unnamed is the line of a write that is neither the test's nor a known controller's.
	Unnamed string `json:"unnamed,omitempty"`

	// final is kept for a control, and both for a failure at rest.
	final          *causal.FinalState
	nonConvergence *nonConvergence
	packed         []byte

	// These are made once, since they are compared for every trial that is added.
	key, plan, scenario string
}

// Evidence is the evidence on one spec. Nothing is ever taken out.
type Evidence []Record

// Add returns the evidence with another trial.
func (s Evidence) Add(q Query, o model.Outcome) Evidence {
	o = withTiming(o)
	r := Record{
		Seq: len(s) + 1, Query: q, Outcome: o, Waits: map[string]time.Duration{}, NoOtherActors: true,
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
	s = append(s, r)
	s.numberGeneratedNames(q.Scenario)
	if r.isSeldomRead() {
		s[len(s)-1].pack()
	}
	return s
}

// identify settles the ID of a record's failure. Panics that one line raised are one failure, whatever their text.
// A statement that checks several resources in turn has a failure for each, if its message differs too.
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

// variable matches what differs between two messages of one failure: numbers, and names that may be generated.
var variable = regexp.MustCompile(`"[^"]*"|\S*[\d-]\S*`)

func wording(says string) string { return variable.ReplaceAllString(says, "") }

func (r *Record) summarize() {
	for _, e := range r.Trace {
		// Beside a controller that never rests, settling may end at its limit and still have done its job.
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

// needsTrace keeps memory flat: rounds and explanations read only the first trace of each kind.
func (s Evidence) needsTrace(r Record) bool {
	if r.Purpose == Confirm && !r.AllFired() {
		return true // it shows which site was renamed
	}
	if r.Failure == nil && (r.Stage > 1 || r.Purpose == Margin || r.Purpose == Timeout || r.Purpose == Shrink || r.Purpose == Repair) {
		return false
	}
	return !slices.ContainsFunc(s, func(earlier Record) bool {
		return earlier.key == r.key && earlier.failureID() == r.failureID() && earlier.Passed() == r.Passed()
	})
}

func (r Record) failureID() string {
	if r.Failure == nil {
		return ""
	}
	return r.Failure.ID
}

// ReachedSpec reports whether the spec ran. A trial in which it did not says nothing of it, and is no pass.
func (r Record) ReachedSpec() bool {
	if r.Failure != nil {
		return !strings.Contains(r.Failure.Node, "BeforeSuite")
	}
	return r.Skipped == "" || r.Skipped == model.PastLastStep || r.Skipped == model.StuckInLastStep
}

// AllFired reports whether every hold of the plan did.
func (r Record) AllFired() bool { return !slices.Contains(r.Fired, false) }

// Where returns the records that are so.
func (s Evidence) Where(is func(Record) bool) Evidence {
	return s.filter(func(r *Record) bool { return is(*r) })
}

// filter copies only the records that it keeps, and those once. They are large, and the search filters all the time.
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

// Count counts the records that are so.
func (s Evidence) Count(is func(Record) bool) (n int) {
	for i := range s {
		if is(s[i]) {
			n++
		}
	}
	return n
}

// In returns the records of a setting.
func (s Evidence) In(scenario model.Scenario) Evidence {
	key := ScenarioKey(scenario)
	return s.filter(func(r *Record) bool { return r.scenario == key })
}

// ResultsOf returns the records that answer a question.
func (s Evidence) ResultsOf(q Query) Evidence {
	key := q.Key()
	return s.filter(func(r *Record) bool { return r.key == key })
}

// For returns the records with a purpose.
func (s Evidence) For(purpose Purpose) Evidence {
	return s.filter(func(r *Record) bool { return r.Purpose == purpose })
}

// Under returns the records with a plan.
func (s Evidence) Under(plan model.Plan) Evidence {
	key := PlanKey(plan)
	return s.filter(func(r *Record) bool { return r.plan == key })
}

// Passing returns the records that passed.
func (s Evidence) Passing() Evidence { return s.Where(Record.Passed) }

// Failing returns the records with a failure.
func (s Evidence) Failing(id string) Evidence {
	return s.filter(func(r *Record) bool { return r.Failure != nil && r.Failure.ID == id })
}

// First returns the earliest record, and one with Seq 0 if there is none.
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

// Latest returns the record that was added last, and one with Seq 0 if there is none.
func (s Evidence) Latest() Record {
	if len(s) == 0 {
		return Record{}
	}
	return s[len(s)-1]
}
