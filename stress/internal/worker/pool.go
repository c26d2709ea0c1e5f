// Package worker runs trials in test processes, which it keeps warm where it can.
package worker

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/machine"
)

const (
	// AssumedMemory stands for a worker's size until one has been measured.
	AssumedMemory = 700 << 20
	// A spec mostly waits, so there are more workers than CPUs, up to this many each.
	maxPerCPU = 6
	breath    = 200 * time.Millisecond
)

// Options configures a pool.
type Options struct {
	Scratch string
	// Workers is the most processes at once. If it is 0, CPU and memory decide.
	Workers int
	Leaks   bool
}

// Pool decides which trials may run, and keeps the workers that are idle.
type Pool struct {
	options Options
	limits  machine.Limits

	mu      sync.Mutex
	queue   []*ticket
	running int
	booting int
	// urgent counts the urgent trials that wait or run, and routine the others that run.
	urgent, routine int
	alone           bool
	idle            []idler
	busy            map[*build.Suite]int
	single          map[*build.Suite]bool
	memory          int64
	cpu, all        time.Duration // of recent warm trials
	stats           Stats
	stopping        sync.WaitGroup
}

type idler struct {
	owner *Runner
	*process
}

// ticket is a trial's place in the queue.
type ticket struct {
	owner                *Runner
	fresh, alone, urgent bool
	granted              chan struct{}
	withdrawn            <-chan struct{}
	// warm is the worker that was granted, or nil if one is to be started.
	warm *process
}

// Stats is what a pool has done.
type Stats struct {
	Trials, Running int
	// Replaced counts the workers that were lost to trouble of their own.
	Replaced int
	// Memory is the largest that a worker with its control plane has been.
	Memory int64
}

// NewPool returns an empty pool.
func NewPool(o Options) (*Pool, error) {
	limits, err := machine.Measure()
	return newPool(o, limits), err
}

func newPool(o Options, limits machine.Limits) *Pool {
	return &Pool{options: o, limits: limits, busy: map[*build.Suite]int{}, single: map[*build.Suite]bool{}}
}

// Width is how many trials can run at once.
func (p *Pool) Width() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.width()
}

func (p *Pool) width() int {
	if p.options.Workers > 0 {
		return p.options.Workers
	}
	perCPU := 3.0
	if p.cpu > 0 {
		// Some CPU stays idle, so that the load itself does not fail specs.
		perCPU = min(max(0.8*float64(p.all)/float64(p.cpu), 2), maxPerCPU)
	}
	return min(int(math.Ceil(perCPU*p.limits.CPUs)), p.room())
}

// room is how many workers may be alive.
func (p *Pool) room() int {
	if p.options.Workers > 0 {
		return p.options.Workers
	}
	return Room(p.limits, cmp.Or(p.memory, AssumedMemory))
}

// Room is how many workers of a size may be alive within the limits.
func Room(limits machine.Limits, size int64) int {
	return max(1, min(int(limits.Memory*8/10/size), int(math.Ceil((maxPerCPU+2)*limits.CPUs))))
}

// Stats returns the pool's counts.
func (p *Pool) Stats() Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.stats
	s.Running, s.Memory = p.running, p.memory
	return s
}

var errWithdrawn = errors.New("the trial was withdrawn")

// acquire waits for the ticket's turn.
func (p *Pool) acquire(ctx context.Context, t *ticket) error {
	t.granted = make(chan struct{})
	p.change(func() {
		if p.queue = append(p.queue, t); t.urgent {
			p.urgent++
		}
	})
	select {
	case <-t.granted:
		return nil
	case <-t.withdrawn:
	case <-ctx.Done():
	}
	waiting := false
	p.change(func() {
		if waiting = slices.Contains(p.queue, t); waiting && t.urgent {
			p.urgent--
		}
		p.queue = slices.DeleteFunc(p.queue, func(q *ticket) bool { return q == t })
	})
	if waiting {
		return cmp.Or(ctx.Err(), errWithdrawn)
	}
	return nil
}

// change changes the pool, and then lets go whoever can, in order.
func (p *Pool) change(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
	blocked := false
	p.queue = slices.DeleteFunc(p.queue, func(t *ticket) bool {
		if blocked = blocked || p.alone || t.alone && p.running > 0; blocked {
			return false
		}
		return p.grant(t)
	})
}

func (p *Pool) grant(t *ticket) bool {
	suite := t.owner.suite
	if p.running >= p.width() || p.single[suite] && p.busy[suite] > 0 {
		return false
	}
	givesWay := p.urgent > 0 && !t.urgent
	if givesWay && p.routine >= max(1, p.width()/4) {
		return false
	}
	// A start is all CPU. One that only adds to a spec's workers waits for a calm moment.
	boots := int(math.Ceil(p.limits.CPUs)) + 1
	switch {
	case t.fresh || t.owner.active == 0:
	case givesWay:
		boots = 0
	case p.running < p.width()*2/3:
		boots-- // few run, so the CPUs are mostly idle
	default:
		boots /= 2
	}
	i := slices.IndexFunc(p.idle, func(w idler) bool { return w.owner == t.owner && !w.suspect })
	if i < 0 {
		i = slices.IndexFunc(p.idle, func(w idler) bool { return w.owner == t.owner })
	}
	if i >= 0 && !t.fresh {
		t.warm = p.idle[i].process
		p.idle = slices.Delete(p.idle, i, i+1)
	} else if p.booting < boots {
		p.booting++
		excess := p.running + len(p.idle) + 1 - p.room()
		p.retire(func(w idler) bool {
			excess--
			return excess >= 0 || p.single[suite] && w.owner.suite == suite
		})
	} else {
		return false
	}
	if p.running++; !t.urgent {
		p.routine++
	}
	p.busy[suite]++
	t.owner.active++
	p.alone = t.alone
	close(t.granted)
	return true
}

// retire stops the idle workers that which picks, longest idle first.
func (p *Pool) retire(which func(idler) bool) {
	p.idle = slices.DeleteFunc(p.idle, func(w idler) bool {
		if !which(w) {
			return false
		}
		w.group.Kill()
		p.stopping.Add(1)
		go func() {
			defer p.stopping.Done()
			w.stop()
		}()
		return true
	})
}

// release ends a ticket's turn. A worker that is passed stays warm.
func (p *Pool) release(t *ticket, warm *process) {
	p.change(func() {
		if p.running--; t.urgent {
			// A follow-up asks for its next trials a moment after these have ended.
			time.AfterFunc(breath, func() { p.change(func() { p.urgent-- }) })
		} else {
			p.routine--
		}
		p.busy[t.owner.suite]--
		t.owner.active--
		p.alone = false
		if warm != nil {
			p.idle = append(p.idle, idler{t.owner, warm})
		}
	})
}

// Close stops every worker. No trial may be running.
func (p *Pool) Close() {
	p.change(func() { p.retire(func(idler) bool { return true }) })
	p.stopping.Wait()
}
