package runner

import (
	"cmp"
	"sync"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/gosrc/checkout"
	"github.com/unflake/unflake/stress/internal/runner/plane"
	"github.com/unflake/unflake/stress/internal/runner/worktree"
)

// firstLimit is the hang timeout for a spec whose duration is not yet known.
const firstLimit = 5 * time.Minute

// history is what the pool has learned from a suite's trials about how to run it.
type history struct {
	suite      *build.Suite
	disclosure *disclosure
	*commons

	mu      sync.Mutex
	started bool
	server  string
	// settings identifies the configuration of the suite's control planes.
	settings string
	reuse    reuse
	// lengths is each spec's longest passing duration with no hold, including process startup.
	lengths        map[string]time.Duration
	longestTimeout time.Duration
}

// commons is what all builds of one package share, because they run in the same folder and listen on the same ports.
type commons struct {
	files   *worktree.Guard
	sharing sharing
}

func (p *Pool) historyOf(suite *build.Suite) *history {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.suites[suite] == nil {
		if p.commons[suite.Dir] == nil {
			p.commons[suite.Dir] = &commons{files: worktree.New(cmp.Or(checkout.Find(suite.Dir), suite.Module.Dir))}
		}
		p.suites[suite] = &history{suite: suite, disclosure: disclosureOf(suite), commons: p.commons[suite.Dir], lengths: map[string]time.Duration{}}
	}
	return p.suites[suite]
}

// Server returns the version of the API server that a suite's trials ran against.
func (p *Pool) Server(suite *build.Suite) string {
	h := p.historyOf(suite)
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.server
}

// PlanesOf returns how many control planes, in use or idle, have the suite's configuration.
func (p *Pool) PlanesOf(suite *build.Suite) int {
	h := p.historyOf(suite)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.settings == "" {
		return 0
	}
	return p.planes.Count(h.settings)
}

// NeedsTurn reports whether a job may modify the checkout. Such jobs run one at a time.
func (p *Pool) NeedsTurn(suite *build.Suite, job Job) bool {
	h := p.historyOf(suite)
	return h.files.NeedsTurn(job.renamed(h.disclosure.realName).specsAndPlan()...)
}

// IsLockedOut reports whether a trial is waiting for the lock on its checkout.
func (p *Pool) IsLockedOut() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.commons {
		if c.files.IsWaiting() {
			return true
		}
	}
	return false
}

func (h *history) learn(jobs []Job, outcomes []model.Outcome, loan *plane.Loan) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.started = true
	h.server = cmp.Or(loan.Version(), h.server)
	h.reuse.note(h.settings, loan, outcomes[0])
	h.settings = cmp.Or(loan.Settings(), h.settings)
	for i, o := range outcomes {
		if name := jobs[i].Spec.Name; o.Passed() && len(jobs[i].Plan) == 0 {
			h.lengths[name] = max(h.lengths[name], o.Took)
		}
		for _, e := range o.Trace {
			if e.Type == model.Waiting {
				h.longestTimeout = max(h.longestTimeout, e.Took)
			}
		}
	}
}

// limit returns how long a process may run before it counts as hung. Each of its specs adds to the limit.
func (h *history) limit(request model.Request) (limit time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, part := range request.Parts {
		var held time.Duration
		for _, hold := range part.Plan {
			held = max(held, time.Duration(hold.For))
		}
		limit += 10 * held
		for _, name := range part.Specs {
			if length := h.lengths[name]; length > 0 && h.suite.Flags.Timeout == 0 {
				// A loaded machine is several times slower, and a failing spec waits out a timeout or two.
				limit += 30*time.Second + 4*length + 3*h.longestTimeout
			} else {
				limit += cmp.Or(h.suite.Flags.Timeout, firstLimit)
			}
		}
	}
	return limit
}

func (h *history) hasStarted() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.started
}
