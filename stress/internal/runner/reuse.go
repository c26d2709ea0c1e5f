package runner

import (
	"cmp"
	"fmt"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/runner/plane"
)

// reuseShowsAfter is how many trials in a row on new planes show that none is reused. A hunt starts with fewer side by side.
const reuseShowsAfter = 6

// reuse is whether a suite's trials get control planes that others have had.
type reuse struct {
	// works is set once one has. Until then, trials counts them and starting adds up their times before the spec.
	works    bool
	trials   int
	starting time.Duration
	// why is what the suite does that keeps its planes from being reused, if that shows in its settings.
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

// WhyNotReused says why each of a suite's trials starts a control plane and what that costs, once that is known to be so.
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
