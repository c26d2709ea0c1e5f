// Package plane owns the etcds and API servers, and lends them to test processes.
package plane

import (
	"slices"
	"sync"

	"github.com/unflake/unflake/stress/internal/runner/network"
)

// Pool is the planes of one run.
type Pool struct {
	root string
	// room is how many trials may have planes.
	room func() int

	mu sync.Mutex
	// idle is the planes that are clean, the longest idle first.
	idle []*plane
	// alive counts the planes by their settings.
	alive map[string]int
	stats Stats
}

// Stats is what a pool has done.
type Stats struct {
	Alive, Idle, Starting, Started int
	// PerTrial is the most that one process has used at once, and at least 1.
	PerTrial int
	// Replaced counts the planes that could not be shown clean after a trial.
	Replaced int
	// Why is the reason for the latest of those.
	Why string
	// Memory is the largest that a plane has been.
	Memory int64
}

// NewPool returns a pool with no plane, which keeps its files in root.
func NewPool(root string, room func() int) *Pool {
	return &Pool{root: root, room: room, alive: map[string]int{}, stats: Stats{PerTrial: 1}}
}

// Stats returns the pool's counts.
func (p *Pool) Stats() Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	stats := p.stats
	stats.Idle = len(p.idle)
	return stats
}

// Count is how many planes have the settings, lent or idle.
func (p *Pool) Count(settings string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.alive[settings]
}

// take returns a clean plane with the settings, or nil.
func (p *Pool) take(settings string, in network.Network) *plane {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, idle := range slices.Backward(p.idle) {
		if idle.settings == settings && idle.network == in && idle.healthy() {
			p.idle = slices.Delete(p.idle, i, i+1)
			return idle
		}
	}
	return nil
}

// create returns a plane that has yet to be started. The longest idle one may have to make room.
func (p *Pool) create(settings string, in network.Network) (*plane, error) {
	created, err := newPlane(p.root, settings, in)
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
	p.alive[settings]++
	p.mu.Unlock()
	if evicted != nil {
		p.discard(evicted)
	}
	return created, nil
}

// takeBack makes a plane clean again, or else ends it.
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

// Close ends every plane. No loan may be open.
func (p *Pool) Close() {
	p.mu.Lock()
	idle := p.idle
	p.idle = nil
	p.mu.Unlock()
	for _, gone := range idle {
		p.discard(gone)
	}
}
