// Package search finds the holds that fail a spec. It does no I/O: it asks for
// trials and gets outcomes.
package search

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/unflake/unflake/internal/engine"
	"github.com/unflake/unflake/stress/internal/stats"
	"github.com/unflake/unflake/stress/internal/trial"
)

// Verdict is what a hunt says of a spec or a failure.
type Verdict string

// The verdicts.
const (
	Race        Verdict = "race"
	Flaky       Verdict = "flaky"
	Broken      Verdict = "broken"
	Slow        Verdict = "slow"
	Unconfirmed Verdict = "unconfirmed"
	Clean       Verdict = "clean"
	Untested    Verdict = "untested"
)

// Verdicts is every verdict, the gravest first.
var Verdicts = []Verdict{Broken, Race, Flaky, Unconfirmed, Slow, Clean, Untested}

// IsFinding reports whether the verdict is a confirmed failure.
func (v Verdict) IsFinding() bool { return v == Race || v == Flaky || v == Broken }

// Finding is a failure with its evidence. It is only a remark while it is Unconfirmed.
type Finding struct {
	Verdict Verdict
	Failure trial.Failure
	Plan    engine.Plan
	After   []string
	stats.Counts
	Margin time.Duration
	// TrialsToFirstFailure counts the trials with holds.
	TrialsToFirstFailure int
	Failing, Passing     trial.Outcome
}

// Config is what a search needs.
type Config struct {
	// Run runs a trial. It is called from many goroutines.
	Run func(context.Context, trial.Trial) (trial.Outcome, error)
	// Width is how many probes to have under way.
	Width func() int
	// Found is called with each finding, and again whenever more is known of it.
	Found func(Finding)
	Seed  [2]uint64
	// Before is the specs that this one may lean on.
	Before []string
	// Earlier is the specs that may have left something behind, if it is clean alone.
	Earlier []string
	// After is the specs that always run first.
	After  []string
	Faults bool
	// Known is replayed first.
	Known []Known
	// History is how often earlier hunts held each site.
	History map[string]int
	// Part of Parts is this hunt's share of the sites.
	Part, Parts int
	// Ignore names the failures that are not worth pursuing.
	Ignore func(trial.Failure) bool
}

// Search is the search of one spec. Its methods are for one goroutine.
type Search struct {
	cfg   Config
	rand  *rand.Rand
	sites catalogue

	learned bool
	// reason is why the search cannot go on.
	reason string
	after  []string
	// freshOnly is set for a spec that cannot run twice in one cluster.
	freshOnly  bool
	reference  trial.Outcome
	probes     int
	draws      int
	pairsTried int
	slowAt     string
	freshHeld  int
	findings   map[string]Finding
	pursued    map[string]int
	// replayPassed has the known failures that were replayed.
	replayPassed map[string]bool

	mu      sync.Mutex
	trials  int
	pending sync.WaitGroup
}

// New returns a search that has run no trial.
func New(cfg Config) *Search {
	return &Search{
		cfg: cfg, rand: rand.New(rand.NewPCG(cfg.Seed[0], cfg.Seed[1])), after: cfg.After,
		findings: map[string]Finding{}, pursued: map[string]int{}, replayPassed: map[string]bool{},
	}
}

// Run searches while more says so. A failure is followed up until ctx ends.
// Run can be called again later.
func (s *Search) Run(ctx context.Context, more func() bool) error {
	defer s.pending.Wait()
	if !s.learned {
		if err := s.recheck(ctx); err != nil {
			return err
		}
		if err := s.learn(ctx); err != nil {
			return err
		}
		s.learned = true
	}
	if err := s.probe(ctx, func() bool { return more() && !s.Done() && !s.dueEarlier() }); err != nil || !s.dueEarlier() {
		return err
	}
	s.after, s.cfg.Earlier, s.freshOnly, s.learned = s.cfg.Earlier, nil, true, false
	s.reference = trial.Outcome{}
	s.sites.restart()
	return s.Run(ctx, more)
}

// dueEarlier reports whether the spec has proved clean alone, and has yet to run after others.
func (s *Search) dueEarlier() bool {
	return len(s.cfg.Earlier) > 0 && !s.Verdict().IsFinding() && s.sites.passes() >= 1
}

// Covered reports whether every site has been held, with a short hold and a long one.
func (s *Search) Covered() bool {
	return s.learned && s.sites.passes() >= 2 && s.pairsTried >= s.sites.aimedPairs()
}

// Done reports whether more trials would be wasted: the spec cannot be held, or it
// has a finding and its other sites have had their turn.
func (s *Search) Done() bool {
	return s.reason != "" || s.learned && (len(s.sites.all) == 0 || s.Verdict().IsFinding() && s.sites.passes() >= 1)
}

// Summary is what a search has shown so far.
type Summary struct {
	Verdict Verdict
	Reason  string
	Trials  int
	// Held is how often each site was held, 0 included.
	Held map[string]int
	// Gone is the known failures that are no more.
	Gone map[string]bool
}

// Trials is how many trials have ended.
func (s *Search) Trials() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.trials
}

// Summary returns the state of the search.
func (s *Search) Summary() Summary {
	s.mu.Lock()
	defer s.mu.Unlock()
	sum := Summary{Verdict: s.Verdict(), Trials: s.trials, Held: map[string]int{}, Gone: s.gone()}
	for _, t := range s.sites.all {
		sum.Held[t.name()] += t.held
	}
	switch {
	case sum.Verdict == Slow:
		sum.Reason = "even a short hold uses up a timeout: " + s.slowAt
	case sum.Verdict != Untested:
	case s.reason != "":
		sum.Reason = s.reason
	case s.learned && (len(s.sites.all) == 0 || s.Covered()):
		sum.Reason = "no hold ever fired: the spec passes no site"
	default:
		sum.Reason = "out of budget"
	}
	return sum
}

// Verdict is the spec's verdict so far. A suite's failure is not the spec's.
func (s *Search) Verdict() Verdict {
	for _, v := range []Verdict{Broken, Race, Flaky, Unconfirmed} {
		for _, f := range s.findings {
			if f.Verdict == v && f.Failure.Node == "" {
				return v
			}
		}
	}
	switch {
	case s.slowAt != "":
		return Slow
	case s.reason != "" || s.freshHeld == 0:
		return Untested
	}
	return Clean
}

func (s *Search) report(f Finding) {
	f.After = s.after
	if f.Passing.Trace == nil {
		f.Passing = s.reference
	}
	s.findings[f.Failure.ID] = f
	if s.cfg.Found != nil {
		s.cfg.Found(f)
	}
}
