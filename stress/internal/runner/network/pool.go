package network

import "sync"

// Pool lends networks, each to one trial at a time.
type Pool struct {
	mu   sync.Mutex
	idle []Network
}

// Take returns the network that was used last, which is likeliest to have a plane, or else a new one.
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

// Put takes a network back.
func (p *Pool) Put(n Network) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, n)
}

// Close ends the networks. None may be lent.
func (p *Pool) Close() {
	for _, n := range p.idle {
		n.Close()
	}
}
