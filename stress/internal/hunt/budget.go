package hunt

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/report"
)

const (
	// usualRound1 stands for the trials of a spec's controls and round 1, until one spec has had them.
	usualRound1 = 22
	// usualFollowUp is about how many trials shrink and confirm a failure.
	usualFollowUp = 25
)

// noteWhatIsLeft says how much more time the unconfirmed failures need at the pace just seen and, if the budget
// has ended first, how much the specs do.
func (h *hunt) noteWhatIsLeft(ctx context.Context, targets []*target) {
	var trials, withVerdict, trialsToVerdicts, left, toConfirm int
	var waiting []*target
	for _, t := range targets {
		trials += t.Evidence.Trials()
		left += t.TrialsWanted()
		toConfirm += h.ledger.unconfirmedOf(t) * usualFollowUp
		switch s := h.ledger.specOf(t); {
		case s.Reason == judge.OutOfBudget:
			waiting = append(waiting, t)
		case s.Verdict != judge.Unconfirmed:
			withVerdict++
			trialsToVerdicts += t.Evidence.Count(func(r judge.Record) bool { return r.Stage == 1 || r.Purpose == judge.Control })
		}
	}
	timeFor := func(more int) time.Duration {
		return max(time.Second, (time.Since(h.ledger.began) * time.Duration(more) / time.Duration(max(trials, 1))).Round(time.Second))
	}
	if toConfirm > 0 {
		h.ledger.needs(timeFor(toConfirm))
	}
	perSpec := usualRound1
	if withVerdict > 0 {
		perSpec = trialsToVerdicts / withVerdict
	}
	for _, t := range waiting {
		left += max(0, perSpec-t.Evidence.Trials()-t.TrialsWanted())
	}
	if left == 0 || !errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return
	}
	done := fmt.Sprintf("the budget of %s ended after %s, with a verdict for %d of %s", h.Budget, report.Count(trials, "trial"), withVerdict, report.Count(len(targets), "spec"))
	if trials == 0 {
		h.note("", done+"; one trial with the start of its control plane takes longer than that")
		return
	}
	h.note("", fmt.Sprintf("%s; at that pace, the next %d trials need %s more", done, left, timeFor(left)))
}
