package runner

import (
	"cmp"
	"fmt"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/runner/plane"
)

// reuseShowsAfter is how many consecutive trials on new control planes show that reuse is not
// working. A hunt starts fewer than this in parallel.
const reuseShowsAfter = 6

// reuse tracks whether a suite's trials get reused control planes.
type reuse struct {
	// works is set once a trial has reused one. trials counts the trials, and starting sums their time before the spec began.
	works    bool
	trials   int
	starting time.Duration
	// why is what prevents reuse, if the suite's envtest configuration shows it.
	why string
}

func (r *reuse) note(earlierSettings string, loan *plane.Loan, o model.Outcome) {
	r.works = r.works || loan.Used()
	r.trials++
	r.starting += o.Began
	switch {
	case loan.Settings() == "":
		r.why = "it chooses their ports, folders or authentication"
	case earlierSettings != "" && earlierSettings != loan.Settings():
		r.why = "their flags, CRDs or webhooks differ from one trial to the next"
	}
}

// WhyNotReused explains why each of a suite's trials starts a new control plane, and what that
// costs. It returns "" until enough trials have shown the problem.
func (p *Pool) WhyNotReused(suite *build.Suite) string {
	replaced := p.planes.Stats().Why
	h := p.historyOf(suite)
	h.mu.Lock()
	defer h.mu.Unlock()
	r := h.reuse
	if r.works || r.trials < reuseShowsAfter || r.why+replaced == "" || r.starting < time.Duration(r.trials)*time.Second {
		return ""
	}
	return fmt.Sprintf("its control planes are not reused, since %s; so each trial takes %s before its spec begins", cmp.Or(r.why, replaced), (r.starting / time.Duration(r.trials)).Round(time.Second))
}

// mayReuse reports whether the suite's next trial may accept a control plane like those of its last.
func (h *history) mayReuse() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.reuse.works || h.reuse.why == ""
}
