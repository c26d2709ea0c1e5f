package worker

import (
	"errors"
	"testing"

	"github.com/unflake/unflake/stress/internal/machine"
)

func TestWidthRespectsLimits(t *testing.T) {
	for _, c := range []struct {
		limits        machine.Limits
		workers, want int
	}{
		{machine.Limits{CPUs: 2, Memory: 24 << 30}, 0, 6},
		{machine.Limits{CPUs: 0.5, Memory: 24 << 30}, 0, 2},
		{machine.Limits{CPUs: 16, Memory: 2 << 30}, 0, 2},
		{machine.Limits{CPUs: 16, Memory: 1 << 20}, 0, 1},
		{machine.Limits{CPUs: 1, Memory: 1 << 30}, 5, 5},
	} {
		if got := newPool(Options{Workers: c.workers}, c.limits).Width(); got != c.want {
			t.Errorf("%+v: got %d workers, want %d", c, got, c.want)
		}
	}
}

func TestAWithdrawnTrialLeavesTheQueue(t *testing.T) {
	p := newPool(Options{Workers: 1}, machine.Limits{CPUs: 1})
	owner, withdrawn := p.Runner(nil, Spec{}), make(chan struct{})
	must(0, p.acquire(t.Context(), &ticket{owner: owner}))
	close(withdrawn)
	err := p.acquire(t.Context(), &ticket{owner: owner, urgent: true, withdrawn: withdrawn})
	if !errors.Is(err, errWithdrawn) || len(p.queue) > 0 || p.urgent > 0 {
		t.Errorf("got %v, with %d queued and %d urgent", err, len(p.queue), p.urgent)
	}
}
