// Package report is what a hunt leaves behind: its formats, and its folder.
package report

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/internal/userfile"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/causal"
	"github.com/unflake/unflake/stress/internal/judge/stats"
	"github.com/unflake/unflake/stress/internal/report/explain"
	"github.com/unflake/unflake/stress/internal/triage"
)

const (
	// Version is the version of report.json and of the evidence beside it.
	Version = 1

	jsonName = "report.json"
	htmlName = "report.html"
	maxSize  = 256 * userfile.MiB
)

// Report is report.json.
type Report struct {
	Version int     `json:"version"`
	Seed    uint64  `json:"seed"`
	Seconds float64 `json:"seconds"`
	// Started tells tonight's shards from an earlier night's.
	Started time.Time `json:"started,omitzero"`
	// Commit is the one that was hunted, and Source the address of its files, where the remote is known.
	Commit string `json:"commit,omitempty"`
	Source string `json:"source,omitempty"`
	// Changed is the revision of --changed. Such a hunt does not pass while it has left a spec out.
	Changed string `json:"changed,omitempty"`
	// NothingChanged is set if --changed selected no spec, which is no failure.
	NothingChanged bool `json:"nothingChanged,omitempty"`
	// Base is the revision of --base, and Failures the tests that failed in CI.
	Base     string    `json:"base,omitempty"`
	Failures []Failure `json:"failures,omitempty"`
	// Shard is "I/N" in a shard's report.
	Shard string `json:"shard,omitempty"`
	// Unfinished is set while the hunt runs, and if it was interrupted.
	Unfinished bool `json:"unfinished,omitempty"`
	// MoreSeconds is about how much longer the hunt needs for its unconfirmed failures.
	MoreSeconds float64 `json:"moreSeconds,omitempty"`
	// WorkerMiB is the largest that a test process with its plane has been.
	WorkerMiB int64 `json:"workerMiB,omitempty"`
	// PlanesReplaced of those that were started could not be shown clean after a trial.
	PlanesStarted  int `json:"planesStarted,omitempty"`
	PlanesReplaced int `json:"planesReplaced,omitempty"`

	Specs    []Spec    `json:"specs"`
	Findings []Finding `json:"findings"`
	// Remarks are the failures that were not confirmed, or are slow.
	Remarks []Finding `json:"remarks,omitempty"`
	// Earlier is the previous report's findings that this hunt did not find.
	Earlier  []Finding `json:"earlier,omitempty"`
	Problems []Problem `json:"problems,omitempty"`
	// Notes say what was left out or slowed the hunt down. They fail nothing.
	Notes []Problem `json:"notes,omitempty"`
}

// Spec is the verdict on one spec.
type Spec struct {
	Package string        `json:"package"`
	Name    string        `json:"name"`
	Labels  []string      `json:"labels"`
	Verdict judge.Verdict `json:"verdict"`
	Reason  string        `json:"reason,omitempty"`
	Trials  int           `json:"trials"`
	// Polluter is the spec after or beside which a polluted one fails.
	Polluter string `json:"polluter,omitempty"`
	// ControlMs is how long its quickest control took, in this hunt or else an earlier one. It balances the next shards.
	ControlMs int64 `json:"controlMs,omitempty"`
	// Rounds is those that ran to their end, and StartOrders how many random ones were tried.
	Rounds      []int `json:"rounds,omitempty"`
	StartOrders int   `json:"startOrders,omitempty"`
	// JitterFailed of JitterRuns trials with random delays failed.
	JitterFailed int `json:"jitterFailed"`
	JitterRuns   int `json:"jitterRuns"`
	// SitesHeld of Points were held in this hunt.
	Points     int `json:"sites"`
	PointsHeld int `json:"sitesHeld"`
	// EarlierTrials and Held, by site, run on through the chain of previous reports.
	EarlierTrials int            `json:"earlierTrials,omitempty"`
	Held          map[string]int `json:"held,omitempty"`
	// Acted is the files of its module, other than tests, that made calls or reads in its trials.
	Acted []string `json:"acted,omitempty"`
}

// Status is how a finding stands against the previous report.
type Status string

// The statuses.
const (
	New        Status = "new"
	StillThere Status = "still there"
	Gone       Status = "gone"
	Unchecked  Status = "unchecked"
)

// Finding is a failure with its counts, plan and explanation.
type Finding struct {
	ID      string `json:"id"`
	Package string `json:"package"`
	// Spec is empty if the failure is in Node, a suite-level node.
	Spec    string        `json:"spec"`
	Node    string        `json:"node,omitempty"`
	Verdict judge.Verdict `json:"verdict"`
	Status  Status        `json:"status,omitempty"`
	// Worse says how it has got worse than in the previous report.
	Worse   string `json:"worse,omitempty"`
	Summary string `json:"summary"`
	// SpecAt is the spec's own line, from the top of the checkout.
	SpecAt string `json:"specAt,omitempty"`
	// At is the failure's line with its file's name, FailedAt that from the top of the module, and Says its message in short.
	At        string `json:"at,omitempty"`
	FailedAt  string `json:"failedAt,omitempty"`
	Says      string `json:"says,omitempty"`
	FailsWhen string `json:"failsWhen,omitempty"`
	// Assertion is the source of the statement that fails, in one line.
	Assertion string `json:"assertion,omitempty"`
	// Story is what happens in a failing run.
	Story []explain.Line `json:"story,omitempty"`
	// Changed is the cause in words, Try the remedy, and Also what else the experiments have shown.
	Changed string  `json:"changed,omitempty"`
	Try     string  `json:"try,omitempty"`
	Also    string  `json:"also,omitempty"`
	Remedy  *Remedy `json:"remedy,omitempty"`
	// Proved says that an experiment has shown the cause. Reversed counts its runs with the remedy.
	Proved         bool        `json:"proved"`
	ReversedFailed int         `json:"reversedFailed,omitempty"`
	ReversedRuns   int         `json:"reversedRuns,omitempty"`
	Blame          judge.Blame `json:"blame,omitempty"`
	BlameWhy       string      `json:"blameWhy,omitempty"`
	// NoPatch is why fix cannot write the remedy, where that is known beforehand.
	NoPatch string `json:"noPatch,omitempty"`
	// Group is the same for findings with one remedy or one controller's bug.
	Group string `json:"group,omitempty"`
	// Round is the one that first had the failure.
	Round string `json:"round,omitempty"`
	// Plan and Evidence are files, relative to the report.
	Plan     string `json:"plan,omitempty"`
	Evidence string `json:"evidence,omitempty"`
	stats.Counts
	// JitterFailed of JitterRuns trials with random delays had this failure.
	JitterFailed int `json:"jitterFailed,omitempty"`
	JitterRuns   int `json:"jitterRuns,omitempty"`
	// TimeoutMs is how long the wait of a slow spec lasts when nothing comes.
	TimeoutMs            int64 `json:"timeoutMs,omitempty"`
	MarginMs             int64 `json:"marginMs,omitempty"`
	TrialsToFirstFailure int   `json:"trialsToFirstFailure,omitempty"`
	// Seconds is when, from the end of the build, it was confirmed.
	Seconds float64 `json:"seconds,omitempty"`
	Fault   bool    `json:"fault,omitempty"`
	// After is the specs that must run first.
	After []string `json:"after,omitempty"`
	// Polluter is the one of those that makes a polluted spec fail, and Leaves the kind of thing that it leaves behind.
	Polluter string              `json:"polluter,omitempty"`
	Leaves   causal.LeftoverKind `json:"leaves,omitempty"`
	// SameAsCI says, under --from, whether this is the failure in that file.
	SameAsCI *bool `json:"sameAsCI,omitempty"`
	// Triage says whether that failure is a flake.
	Triage triage.Kind `json:"triage,omitempty"`
	// Suppressed is the reason why the finding does not fail the job.
	Suppressed string `json:"suppressed,omitempty"`
}

// Remedy is a proved change to a test's timing. Its lines are from the top of the module.
type Remedy struct {
	model.Edit
	// Line is that of the step before which it applies.
	Line string `json:"at"`
	// Then is the further changes that it needs.
	Then []model.Edit `json:"then,omitempty"`
	// Workaround marks one that may hide something, and Reason says what.
	Workaround bool   `json:"workaround"`
	Reason     string `json:"reason,omitempty"`
}

// Edits returns all its changes.
func (r *Remedy) Edits() model.Remedy { return append(model.Remedy{r.Edit}, r.Then...) }

// IsPatchable reports whether fix can be expected to write the finding's remedy.
func (f Finding) IsPatchable() bool {
	return f.Remedy != nil && f.Remedy.Kind != model.RemedyTransient && f.NoPatch == ""
}

// longStall is the margin from which a race needs a machine that all but stands still.
const longStall = time.Second

// NeedsLongStall reports whether the race is unlikely to bite.
func (f Finding) NeedsLongStall() bool {
	return f.Verdict == judge.Race && f.MarginMs > longStall.Milliseconds()
}

// Problem is something that kept specs from being hunted.
type Problem struct {
	Package string `json:"package,omitempty"`
	Cause   string `json:"cause"`
}

func (p Problem) String() string { return strings.TrimPrefix(p.Package+": "+p.Cause, ": ") }

// FindingID is the same wherever the failure's lines move and whichever plan brings it on.
func FindingID(pkg, spec, failureID string) string {
	sum := sha256.Sum256([]byte(pkg + "\x00" + spec + "\x00" + failureID))
	// The letter keeps YAML from reading an id as a number.
	return fmt.Sprintf("f%x", sum[:6])[:12]
}

var findingID = regexp.MustCompile(`^f[0-9a-f]{11}$`)

// Read reads a report, or the one in a folder. It returns the folder too.
func Read(path string) (r Report, dir string, err error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, jsonName)
	}
	text, err := userfile.Read(path, maxSize)
	if err != nil {
		return r, "", err
	}
	if r, err = parse(text); err != nil {
		return r, "", fmt.Errorf("%s: %w", path, err)
	}
	return r, filepath.Dir(path), nil
}

func parse(text []byte) (Report, error) {
	var r Report
	err := json.Unmarshal(text, &r)
	// A newer version may well not fit, and then that is the cause to name.
	if err != nil && r.Version <= Version {
		return r, fmt.Errorf("not an unflake report: %w", err)
	}
	if err := userfile.CheckVersion(r.Version, Version); err != nil {
		return r, err
	}
	if r.Specs == nil {
		return r, errors.New(`not an unflake report: it has no "specs"`)
	}
	migrateGroups(text, &r)
	for _, s := range r.Specs {
		if !slices.Contains(judge.Verdicts, s.Verdict) {
			return r, fmt.Errorf("spec %q has the verdict %q, which is none of %v", s.Name, s.Verdict, judge.Verdicts)
		}
	}
	for _, f := range slices.Concat(r.Findings, r.Remarks, r.Earlier) {
		if !slices.Contains(judge.Verdicts, f.Verdict) {
			return r, fmt.Errorf("finding %s has the verdict %q, which is none of %v", f.ID, f.Verdict, judge.Verdicts)
		}
		for _, file := range []string{f.Plan, f.Evidence} {
			if file != "" && !filepath.IsLocal(file) {
				return r, fmt.Errorf("finding %s names %q, which is outside the report's folder", f.ID, file)
			}
		}
	}
	return r, nil
}

// migrateGroups reads the field causeId, by which the first releases grouped their findings.
func migrateGroups(text []byte, r *Report) {
	var old struct{ Findings, Earlier []struct{ CauseID string } }
	_ = json.Unmarshal(text, &old) // it has been read as a report already
	for i, f := range old.Findings {
		r.Findings[i].Group = cmp.Or(r.Findings[i].Group, f.CauseID)
	}
	for i, f := range old.Earlier {
		r.Earlier[i].Group = cmp.Or(r.Earlier[i].Group, f.CauseID)
	}
}

// likelihood is the share of runs that fail on a machine with random delays, or with none if that is more.
func (f Finding) likelihood() float64 {
	if f.Verdict == judge.Polluted {
		return float64(f.Failed) / float64(max(f.Runs, 1))
	}
	return max(float64(f.JitterFailed)/float64(max(f.JitterRuns, 1)), float64(f.ControlFailed)/float64(max(f.ControlRuns, 1)))
}

// sort leads with the controllers' bugs. Among those and among the rest, the likeliest goes first, and then the smallest margin.
func (r *Report) sort() {
	class := func(f Finding) int { return slices.Index([]bool{f.Blame == judge.BlameController, true}, true) }
	urgency := func(f Finding) int64 {
		switch {
		case f.Verdict != judge.Race:
			return 0
		case f.MarginMs == 0:
			return math.MaxInt64
		}
		return f.MarginMs
	}
	for _, list := range [][]Finding{r.Findings, r.Remarks, r.Earlier} {
		slices.SortFunc(list, func(a, b Finding) int {
			return cmp.Or(class(a)-class(b), cmp.Compare(b.likelihood(), a.likelihood()), cmp.Compare(urgency(a), urgency(b)), cmp.Compare(a.Package, b.Package), cmp.Compare(a.Spec, b.Spec), cmp.Compare(a.ID, b.ID))
		})
	}
}
