package hunt

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/unflake/unflake/stress/internal/report"
	"github.com/unflake/unflake/stress/internal/search"
	"github.com/unflake/unflake/stress/internal/trial"
)

// ledger is the report as it grows. A finding is on disk before the hunt goes on.
type ledger struct {
	hunt   *hunt
	folder *report.Folder
	commit string

	mu       sync.Mutex
	began    time.Time
	specs    []report.Spec
	index    map[specKey]int
	findings map[string]report.Finding
	gone     map[string]bool
	problems []report.Problem
	// news is what progress has yet to show.
	news []string
}

func newLedger(h *hunt, folder *report.Folder, commit string) *ledger {
	return &ledger{hunt: h, folder: folder, commit: commit, index: map[specKey]int{}, findings: map[string]report.Finding{}, gone: map[string]bool{}}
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

func (l *ledger) add(t *target) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := report.Spec{
		Package: t.suite.ImportPath, Name: t.Name, Labels: append([]string{}, t.Labels...), Verdict: search.Untested, Reason: "out of budget",
		EarlierTrials: l.hunt.previous.trials(t), Held: l.hunt.previous.specs[keyOf(t)].Held,
	}
	if t.Pending {
		s.Reason = "pending"
	}
	l.index[keyOf(t)], l.specs = len(l.specs), append(l.specs, s)
}

// update takes a spec's verdict from its search, which must be the caller's or at rest.
// trouble is why the search cannot go on, if it cannot.
func (l *ledger) update(t *target, trouble string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := &l.specs[l.index[keyOf(t)]]
	if t.search != nil {
		sum := t.search.Summary()
		s.Verdict, s.Reason, s.Trials, s.Sites, s.SitesHeld = sum.Verdict, sum.Reason, sum.Trials, len(sum.Held), 0
		s.Held = map[string]int{}
		maps.Copy(s.Held, l.hunt.previous.specs[keyOf(t)].Held)
		for site, n := range sum.Held {
			if n > 0 {
				s.Held[site] += n
				s.SitesHeld++
			}
		}
		for _, k := range l.hunt.previous.known(t) {
			l.gone[idOf(t, trial.Failure{ID: k.FailureID, Node: k.Node})] = sum.Gone[k.FailureID]
		}
	}
	if s.Reason = cmp.Or(trouble, s.Reason); trouble != "" && s.Verdict == search.Clean {
		s.Verdict = search.Untested
	}
}

func idOf(t *target, f trial.Failure) string {
	if f.Node != "" {
		return report.FindingID(t.suite.ImportPath, "", f.ID)
	}
	return report.FindingID(t.suite.ImportPath, t.Name, f.ID)
}

// has reports whether a failure is a finding already.
func (l *ledger) has(t *target, f trial.Failure) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.findings[idOf(t, f)].Verdict.IsFinding()
}

// record stores a finding or a remark, or drops a remark that has come to nothing.
func (l *ledger) record(t *target, found search.Finding) error {
	l.update(t, "")
	l.mu.Lock()
	defer l.mu.Unlock()
	id := idOf(t, found.Failure)
	old := l.findings[id]
	if old.Verdict.IsFinding() && !found.Verdict.IsFinding() {
		return nil // another spec has confirmed this failure of the suite
	}
	if found.Verdict == search.Clean {
		l.folder.Withdraw(old.Plan)
		delete(l.findings, id)
		return nil
	}
	f, err := l.describe(t, found)
	if err != nil {
		return err
	}
	if f.Verdict.IsFinding() {
		f.Seconds = cmp.Or(old.Seconds, l.seconds())
		if old.Verdict != f.Verdict {
			l.news = append(l.news, string(f.Verdict)+": "+f.Title())
		}
	}
	l.findings[id] = f
	r := l.snapshot(true)
	return l.folder.WriteJSON(&r)
}

// snapshot returns the report so far. The caller holds the lock.
func (l *ledger) snapshot(unfinished bool) report.Report {
	h := l.hunt
	r := report.Report{
		Seed: h.Seed, Seconds: l.seconds(), Shard: h.Shard.String(), Unfinished: unfinished,
		WorkerMiB: h.pool.Stats().Memory >> 20, Specs: slices.Clone(l.specs), Problems: l.problems,
	}
	for _, f := range l.findings {
		if !f.Verdict.IsFinding() {
			r.Remarks = append(r.Remarks, f)
			continue
		}
		if _, known := h.previous.findings[f.ID]; known {
			f.Status = report.StillThere
		} else if h.Previous != "" {
			f.Status = report.New
		}
		r.Findings = append(r.Findings, f)
	}
	for id, f := range h.previous.findings {
		now, seen := l.findings[id]
		if f.Status = report.Unchecked; l.gone[id] && !seen {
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

// finish writes the report in every format.
func (l *ledger) finish(interrupted bool) (report.Report, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	h, r := l.hunt, l.snapshot(interrupted)
	for _, note := range h.Policy.Suppress(r.Findings, time.Now()) {
		h.say("%s", note)
	}
	err := l.folder.Write(&r, h.Policy)
	return r, err
}
