package hunt

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/report"
)

// usualRound1 stands for the trials of a spec's controls and round 1, until one spec has had them.
const usualRound1 = 15

// noteWhatIsLeft says, if the budget has ended first, how much more the specs need at the pace just seen.
func (h *hunt) noteWhatIsLeft(ctx context.Context, targets []*target) {
	if !errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return
	}
	var trials, withVerdict, trialsToVerdicts, left int
	var waiting []*target
	for _, t := range targets {
		trials += len(t.Evidence)
		left += t.TrialsWanted()
		if h.ledger.isOutOfBudget(t) {
			waiting = append(waiting, t)
			continue
		}
		withVerdict++
		trialsToVerdicts += t.Evidence.Count(func(r judge.Record) bool { return r.Stage == 1 || r.Purpose == judge.Control })
	}
	perSpec := usualRound1
	if withVerdict > 0 {
		perSpec = trialsToVerdicts / withVerdict
	}
	for _, t := range waiting {
		left += max(0, perSpec-len(t.Evidence)-t.TrialsWanted())
	}
	if left == 0 {
		return
	}
	done := fmt.Sprintf("the budget of %s ended after %s, with a verdict for %d of %s", h.Budget, report.Count(trials, "trial"), withVerdict, report.Count(len(targets), "spec"))
	if trials == 0 {
		h.note("", done+"; one trial with the start of its plane takes longer than that")
		return
	}
	more := (h.Budget * time.Duration(left) / time.Duration(trials)).Round(time.Second)
	h.note("", fmt.Sprintf("%s; at that pace the %d trials that are wanted next need %s more", done, left, max(more, time.Second)))
}
