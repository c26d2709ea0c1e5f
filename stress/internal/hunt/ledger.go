package hunt

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/report"
	"github.com/unflake/unflake/stress/internal/runner"
	"github.com/unflake/unflake/stress/internal/search"
)

// ledger is the report as it grows. A finding is on disk before the hunt goes on.
type ledger struct {
	// head is the fields of the report that no trial changes.
	head     report.Report
	policy   report.Policy
	previous previous
	pool     *runner.Pool
	folder   *report.Folder
	// top is the top of the checkout.
	top string
	// leaks is set if trials check for leaked goroutines, so that a replay must too.
	leaks bool

	mu       sync.Mutex
	began    time.Time
	specs    []report.Spec
	index    map[specKey]int
	entries  map[string]entry
	gone     map[string]bool
	problems []report.Problem
	notes    []report.Problem
	// phase is what the hunt is doing, and news what progress has yet to show.
	phase string
	news  []string
	// announced keeps a finding from being news again when a further trial has put it in doubt for a moment.
	announced []string
}

// entry is a finding or a remark, with the spec whose evidence it is from.
type entry struct {
	report.Finding
	from *target
	// failureID is the same in each spec that has the failure.
	failureID string
	// state changes whenever there is more to say.
	state string
}

// begin marks the end of the build.
func (l *ledger) begin() { l.began = time.Now() }

func (l *ledger) seconds() float64 {
	if l.began.IsZero() {
		return 0
	}
	return math.Round(10*time.Since(l.began).Seconds()) / 10
}

func (l *ledger) problem(pkg, cause string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.problems = append(l.problems, report.Problem{Package: pkg, Cause: cause})
}

func (l *ledger) note(pkg, text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if note := (report.Problem{Package: pkg, Cause: text}); !slices.Contains(l.notes, note) {
		l.notes = append(l.notes, note)
	}
}

func (l *ledger) add(t *target) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := report.Spec{
		Package: t.Suite.ImportPath, Name: t.Spec.Name, Labels: append([]string{}, t.Spec.Labels...), Verdict: judge.Untested, Reason: judge.OutOfBudget,
		EarlierTrials: l.previous.trials(t), Held: maps.Clone(l.previous.specs[keyOf(t)].Held),
		Acted: l.previous.specs[keyOf(t)].Acted, ControlMs: l.previous.specs[keyOf(t)].ControlMs,
	}
	if t.Spec.Pending {
		s.Reason = "pending"
	}
	l.index[keyOf(t)] = len(l.specs)
	l.specs = append(l.specs, s)
}

// giveUp notes why a spec's trials cannot run.
func (l *ledger) giveUp(t *target, why string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := &l.specs[l.index[keyOf(t)]]
	s.Reason = why
	if s.Verdict == judge.Clean {
		s.Verdict = judge.Untested
	}
}

// record takes in a spec's latest trial.
func (l *ledger) record(t *target) error {
	if err := l.folder.LogTrial(t.Suite.ImportPath, t.Spec.Name, t.Evidence.Latest()); err != nil {
		return err
	}
	l.mu.Lock()
	s := &l.specs[l.index[keyOf(t)]]
	t.countPoints(s)
	t.noteActed(s)
	l.mu.Unlock()
	return l.judge(t)
}

// judge takes in what the judge now says of a spec.
func (l *ledger) judge(t *target) error {
	judged := judge.Judge(t.Evidence)
	if len(t.ci) > 0 {
		t.finding = t.bearing(judged.Findings)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	s := &l.specs[l.index[keyOf(t)]]
	s.Verdict, s.Reason, s.Rounds = judged.Verdict, judged.Reason, judged.Stages
	s.Trials, s.Polluter = t.Evidence.Trials(), ""
	for _, f := range judged.Findings {
		s.Polluter = cmp.Or(s.Polluter, f.Polluter)
	}
	if controls := t.Evidence.For(judge.Control); len(controls) > 0 {
		s.ControlMs = slices.MinFunc(controls, func(a, b judge.Record) int { return cmp.Compare(a.Took, b.Took) }).Took.Milliseconds()
	}
	s.StartOrders = t.Evidence.Count(func(r judge.Record) bool { return r.Round == search.StartOrders })
	jitter := t.Evidence.Where(func(r judge.Record) bool { return r.Round == judge.Jitter && r.ReachedSpec() })
	s.JitterRuns, s.JitterFailed = jitter.Trials(), jitter.Count(func(r judge.Record) bool { return r.Failure != nil && !t.Evidence.IsSlow(r) })
	for _, k := range t.Search.Known {
		l.gone[k.ID] = t.Search.Gone(k, t.Evidence)
	}
	changed, err := l.updateEntries(t, judged.Findings)
	if err != nil || !changed {
		return err
	}
	r := l.snapshot(true)
	return l.folder.WriteJSON(&r)
}

// updateEntries makes the spec's entries those that the judge has now.
func (l *ledger) updateEntries(t *target, findings []judge.Finding) (changed bool, err error) {
	current := map[string]bool{}
	for _, found := range findings {
		id := idOf(t, found)
		current[id] = true
		old, known := l.entries[id]
		state := fmt.Sprint(found.Verdict, found.Failing.Seq, found.Passing.Seq, found.Remedy, found.Blame, found.MissedWakeUp, found.Margin, found.Counts, found.RemedyRuns, found.IsWorkaround(), found.LiveReadRepairs, found.WatchRepairs, found.DrainAt, found.Tried)
		// Its share of the jitter changes with each trial, and is not worth saving the evidence again.
		if known && old.from == t {
			old.JitterFailed, old.JitterRuns = found.JitterFailed, found.JitterRuns
			l.entries[id] = old
		}
		// Several specs can have one failure of the suite.
		if old.state == state || known && old.from != t && !found.Verdict.GraverThan(old.Verdict) {
			continue
		}
		f, err := l.describe(t, found)
		if err != nil {
			return changed, err
		}
		if f.Verdict.IsFinding() {
			f.Seconds = cmp.Or(old.Seconds, l.seconds())
		}
		if key := id + string(f.Verdict); f.Verdict.IsFinding() && !slices.Contains(l.announced, key) {
			l.announced = append(l.announced, key)
			l.news = append(l.news, "found "+string(f.Verdict)+": "+f.Title())
		}
		l.entries[id] = entry{f, t, found.Failure.ID, state}
		if old.Plan != f.Plan {
			l.folder.Withdraw(old.Plan)
		}
		changed = true
	}
	// A remark goes when an experiment has shown that we gave up a wait too soon.
	for id, old := range l.entries {
		if old.from == t && !current[id] {
			l.folder.Withdraw(old.Plan)
			delete(l.entries, id)
			changed = true
		}
	}
	return changed, nil
}

func idOf(t *target, f judge.Finding) string {
	if f.Failure.Node != "" {
		return report.FindingID(t.Suite.ImportPath, "", f.Key())
	}
	return report.FindingID(t.Suite.ImportPath, t.Spec.Name, f.Key())
}

func (l *ledger) specOf(t *target) report.Spec {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.specs[l.index[keyOf(t)]]
}

// unconfirmedOf counts a spec's failures that have no verdict.
func (l *ledger) unconfirmedOf(t *target) (n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.entries {
		if e.from == t && e.Verdict == judge.Unconfirmed {
			n++
		}
	}
	return n
}

func (l *ledger) needs(more time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.head.MoreSeconds = more.Seconds()
}

// isAnothers reports whether a failure of the suite is being followed up with another spec.
func (l *ledger) isAnothers(t *target, f model.Failure) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	e, known := l.entries[idOf(t, judge.Finding{Failure: f})]
	return known && e.from != t
}

func (l *ledger) isConfirmedElsewhere(t *target, failureID string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.entries {
		if e.from != t && e.Verdict == judge.Race && e.failureID == failureID {
			return true
		}
	}
	return false
}

// snapshot returns the report so far. The caller holds the lock.
func (l *ledger) snapshot(unfinished bool) report.Report {
	stats := l.pool.Stats()
	r := l.head
	r.Seconds, r.Unfinished = l.seconds(), unfinished
	r.WorkerMiB, r.PlanesStarted, r.PlanesReplaced = stats.Memory>>20, stats.Planes.Started, stats.Planes.Replaced
	r.Specs, r.Problems, r.Notes = slices.Clone(l.specs), l.problems, l.notes
	for _, e := range l.entries {
		f := e.Finding
		if i := slices.IndexFunc(r.Failures, func(failure report.Failure) bool { return failure.Finding == f.ID }); i >= 0 {
			f.Triage = r.Failures[i].Triage
		}
		if !f.Verdict.IsFinding() {
			r.Remarks = append(r.Remarks, f)
			continue
		}
		if earlier, known := l.previous.findings[f.ID]; known {
			f.CompareWith(earlier)
		} else if l.previous.specs != nil {
			f.Status = report.New
		}
		r.Findings = append(r.Findings, f)
	}
	for id, f := range l.previous.findings {
		now, seen := l.entries[id]
		f.Status = report.Unchecked
		if l.gone[id] && !seen {
			f.Status = report.Gone
		}
		if !now.Verdict.IsFinding() {
			r.Earlier = append(r.Earlier, f)
		}
	}
	return r
}

// checkpoint keeps report.json current, for a hunt that is killed.
func (l *ledger) checkpoint() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := l.snapshot(true)
	return l.folder.WriteJSON(&r)
}

// finish writes the report in every format. It returns notes on suppressions too.
func (l *ledger) finish(interrupted bool) (r report.Report, notes []string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	r = l.snapshot(interrupted)
	notes = l.policy.Suppress(r.Findings, time.Now())
	err = l.folder.Write(&r, l.policy)
	return r, notes, err
}
