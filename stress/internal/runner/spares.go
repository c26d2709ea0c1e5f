package runner

import (
	"context"
	"time"

	"github.com/unflake/unflake/stress/internal/runner/machine"
)

// A spare control plane starts once the CPUs have been idle for idleForSpare within idleWindow. That is an eighth of two
// CPUs, which one more trial would use.
const idleForSpare, idleWindow = 250 * time.Millisecond, time.Second

// startSpares uses idle CPU time to start the control planes that the next trials will need, until ctx ends.
func (p *Pool) startSpares(ctx context.Context) {
	samples := time.NewTicker(sampling)
	defer samples.Stop()
	var idle []time.Duration
	for {
		select {
		case <-ctx.Done():
			return
		case <-samples.C:
		}
		now := machine.Idle()
		idle = append(idle[max(0, len(idle)-int(idleWindow/sampling)):], now)
		// The lock keeps this load away from a trial that must run alone.
		if now-idle[0] < idleForSpare || !p.company.turn.TryRLock() {
			continue
		}
		if p.planes.AddSpare(p.company.turn.RUnlock) {
			idle = []time.Duration{now}
		} else {
			p.company.turn.RUnlock()
		}
	}
}
