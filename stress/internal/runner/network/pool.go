package network

import "sync"

// Pool reuses networks. Each is used by one trial at a time.
type Pool struct {
	mu   sync.Mutex
	idle []Network
}

// Take returns the most recently used idle network, which is the likeliest to have a running
// control plane. If none is idle, it creates one.
func (p *Pool) Take() (Network, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.idle) - 1
	if last < 0 {
		return New()
	}
	taken := p.idle[last]
	p.idle = p.idle[:last]
	return taken, nil
}

// Put returns a network to the pool.
func (p *Pool) Put(n Network) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, n)
}

// Close closes all networks. None may be in use.
func (p *Pool) Close() {
	for _, n := range p.idle {
		n.Close()
	}
}
