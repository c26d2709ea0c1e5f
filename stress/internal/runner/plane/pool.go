// Package plane runs control planes (etcd and kube-apiserver), and resets them for reuse by later test processes.
package plane

import (
	"context"
	"slices"
	"sync"
)

// Pool holds the control planes of one run.
type Pool struct {
	root string
	// room returns how many trials may have control planes at once.
	room func() int

	// closing ends the starts of clones, and clones counts them.
	closing context.Context
	close   context.CancelFunc
	clones  sync.WaitGroup

	mu sync.Mutex
	// changed is broadcast when a control plane becomes idle, and when a clone fails to start.
	changed *sync.Cond
	// idle has the clean control planes, longest idle first.
	idle []*plane
	// alive counts the control planes by their settings.
	alive map[string]int
	stats Stats
	supply
}

// Stats holds a pool's counters.
type Stats struct {
	Alive, Idle, Starting, Started int
	// Cloning counts the clones that are starting, and Clones all that have begun to.
	Cloning, Clones int
	// Ready is how many trials like the latest the started control planes can serve at once.
	Ready int
	// PerTrial is the most control planes that one process has used at once. It is at least 1.
	PerTrial int
	// Replaced counts the control planes that were discarded because they could not be verified clean after a trial.
	Replaced int
	// Why is the reason for the latest replacement.
	Why string
	// Memory is the peak memory of any one control plane, in bytes.
	Memory int64
}

// NewPool returns an empty pool that keeps its files in root.
func NewPool(root string, room func() int) *Pool {
	p := &Pool{root: root, room: room, alive: map[string]int{}, stats: Stats{PerTrial: 1}, supply: newSupply()}
	p.changed = sync.NewCond(&p.mu)
	p.closing, p.close = context.WithCancel(context.Background())
	return p
}

// Stats returns the pool's counts.
func (p *Pool) Stats() Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	stats := p.stats
	stats.Idle = len(p.idle)
	for _, n := range p.cloning {
		stats.Cloning += n
	}
	for _, settings := range slices.Compact(slices.Sorted(slices.Values(p.expected))) {
		stats.Ready += p.alive[settings]
	}
	stats.Ready = (stats.Ready - stats.Cloning) / stats.PerTrial
	return stats
}

// Count returns how many control planes, in use or idle, have these settings.
func (p *Pool) Count(settings string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.alive[settings]
}

// take returns a running control plane, or nil if the suite has to start one.
func (p *Pool) take(ctx context.Context, k kind, unused bool) *plane {
	for {
		lent := p.awaitIdle(ctx, k, unused)
		// Nothing listens on the webhook port between trials, so another process may have taken it.
		if lent == nil || !lent.isTaken(ctx, lent.webhookAddress) {
			return lent
		}
		p.discard(lent)
	}
}

// takeIdle removes and returns an idle control plane, or nil if there is none. The caller holds p.mu.
func (p *Pool) takeIdle(k kind, unused bool) *plane {
	// Used ones go first, since the confirmation of a race needs one that is not.
	for _, used := range []bool{!unused, false} {
		// On a busy machine, other trials would otherwise take every clone that a confirmation has started for itself.
		if !used && !unused && p.idleUnused(k) <= p.needUnused[k] {
			break
		}
		for i, idle := range slices.Backward(p.idle) {
			if idle.kind == k && idle.used == used && idle.healthy() {
				p.idle = slices.Delete(p.idle, i, i+1)
				return idle
			}
		}
	}
	return nil
}

// idleUnused counts the idle control planes that no trial has used. The caller holds p.mu.
func (p *Pool) idleUnused(k kind) (n int) {
	for _, idle := range p.idle {
		if idle.kind == k && !idle.used && idle.healthy() {
			n++
		}
	}
	return n
}

// create returns a control plane that has not started yet. If the pool is full, it evicts the longest idle one.
func (p *Pool) create(k kind) (*plane, error) {
	created, err := newPlane(p.root, k)
	if err != nil {
		return nil, err
	}
	room := p.room()
	var evicted *plane
	p.mu.Lock()
	if p.stats.Alive >= room*p.stats.PerTrial && len(p.idle) > 0 {
		evicted = p.idle[0]
		p.idle = p.idle[1:]
	}
	p.stats.Alive++
	p.alive[k.settings]++
	p.mu.Unlock()
	if evicted != nil {
		p.discard(evicted)
	}
	return created, nil
}

// takeBack resets a control plane for reuse, or stops it if that fails.
func (p *Pool) takeBack(lent *plane) {
	if lent.baseline == nil {
		p.discard(lent)
		return
	}
	err := lent.reset()
	if err != nil {
		p.discard(lent)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stats.Memory = max(p.stats.Memory, lent.memory)
	if err != nil {
		p.stats.Replaced++
		p.stats.Why = err.Error()
		return
	}
	p.idle = append(p.idle, lent)
	p.changed.Broadcast()
}

func (p *Pool) discard(gone *plane) {
	gone.stop()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stats.Alive--
	p.alive[gone.settings]--
}

func (p *Pool) count(change func(*Stats)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.stats)
}

// Close stops every control plane. No loan may be open.
func (p *Pool) Close() {
	p.close()
	p.clones.Wait()
	p.mu.Lock()
	idle := p.idle
	p.idle = nil
	p.mu.Unlock()
	for _, gone := range idle {
		p.discard(gone)
	}
}
