// Package runner runs each trial in a new test process, on a lent plane.
package runner

import (
	"cmp"
	"context"
	"io"
	"math"
	"sync"
	"time"

	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/runner/machine"
	"github.com/unflake/unflake/stress/internal/runner/network"
	"github.com/unflake/unflake/stress/internal/runner/plane"
	"github.com/unflake/unflake/stress/internal/runner/worktree"
)

const (
	// AssumedMemory stands for the size of a test process with its plane until one has been measured.
	AssumedMemory = 900 << 20
	// PlaneSpace is what a plane takes on disk. Nearly all is two files that etcd reserves for its log.
	PlaneSpace = 128 << 20
	// maxSpace bounds the planes' temporary files on a small machine, and spacePerCPU on a large one.
	// With ten planes, Kueue's specs leave a third of two CPUs idle.
	maxSpace, spacePerCPU = 14 * PlaneSpace, 2 * PlaneSpace
	// A spec mostly waits, so there are more trials at once than CPUs: always the first number for
	// each, and up to the second while CPUs are idle.
	minPerCPU, maxPerCPU = 1.5, 7
	// sampling is how often the CPUs are looked at, and so how often a further trial can start. The kernel counts in ticks of 10 ms.
	sampling = 100 * time.Millisecond
	// spareCPUs is the idle CPU time for each second that is worth another trial. About that much stays idle.
	spareCPUs = 0.2
	// spareForPlane is for how many samples in a row there must be that much to start a plane for it.
	spareForPlane = 8
)

// Options configures a pool.
type Options struct {
	Scratch string
	// Workers is the most processes at once. If it is 0, CPU and memory decide.
	Workers int
	Leaks   bool
	// Writes has each outcome say what was written.
	Writes bool
	Log    io.Writer
}

// Pool decides when a trial may start.
type Pool struct {
	options Options
	limits  machine.Limits
	// space is what its planes may take on disk.
	space   int64
	planes  *plane.Pool
	company company
	// networks is for the suites with a fixed port.
	networks network.Pool
	// slots counts the slots that have yet to give their planes back.
	slots sync.WaitGroup
	// freed is signalled when one has.
	freed chan struct{}

	mu     sync.Mutex
	stats  Stats
	suites map[*build.Suite]*history
	// guards is by the packages' folders.
	guards map[string]*worktree.Guard
	// processMemory is the largest that a test process has been.
	processMemory int64
}

// Stats is what a pool has done.
type Stats struct {
	Trials, Running int
	// Queued of those that are running wait for their suite's first trials, so the CPUs only seem to have time to spare.
	Queued int
	// Memory is the largest that a test process with its plane has been.
	Memory int64
	Planes plane.Stats
}

// NewPool returns an empty pool.
func NewPool(o Options) (*Pool, error) {
	limits, err := machine.Measure()
	if err != nil {
		return nil, err
	}
	free, err := machine.FreeSpace(o.Scratch)
	p := newPool(o, limits)
	p.space = Space(limits, free)
	return p, err
}

func newPool(o Options, limits machine.Limits) *Pool {
	p := &Pool{options: o, limits: limits, space: math.MaxInt64, freed: make(chan struct{}, 1), suites: map[*build.Suite]*history{}, guards: map[string]*worktree.Guard{}}
	p.planes = plane.NewPool(o.Scratch, p.room)
	return p
}

// room is how many trials may run at once.
func (p *Pool) room() int {
	s := p.Stats()
	return cmp.Or(p.options.Workers, Room(p.limits, cmp.Or(s.Memory, AssumedMemory), p.space/int64(s.Planes.PerTrial)))
}

// Space is how much of the free temporary space the planes may take.
func Space(limits machine.Limits, free int64) int64 {
	return min(free/2, max(maxSpace, int64(spacePerCPU*limits.CPUs)))
}

// Room is how many test processes with planes of that size may be alive within the limits.
func Room(limits machine.Limits, size, space int64) int {
	return max(1, min(int(space/PlaneSpace), int(limits.Memory*8/10/size), int(math.Ceil(maxPerCPU*limits.CPUs))))
}

// Stats returns the pool's counts.
func (p *Pool) Stats() Stats {
	planes := p.planes.Stats()
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.stats
	s.Planes = planes
	if planes.Memory > 0 {
		s.Memory = int64(planes.PerTrial)*planes.Memory + p.processMemory
	}
	return s
}

// mayStart reports whether another trial may, after that many samples with CPU to spare.
func (p *Pool) mayStart(s Stats, spare int) bool {
	switch {
	case s.Running >= p.room():
		return false
	case p.options.Workers > 0, float64(s.Running) < minPerCPU*p.limits.CPUs:
		return true
	case s.Queued > 0:
		return false
	case s.Planes.Idle > 0:
		return spare > 0
	}
	return spare >= spareForPlane && s.Planes.Starting == 0
}

// Acquire waits until a trial may start. It is for one goroutine. The caller must run or release the slot.
func (p *Pool) Acquire(ctx context.Context) (*Slot, error) {
	samples := time.NewTicker(sampling)
	defer samples.Stop()
	idle, spare := machine.Idle(), 0
	for !p.mayStart(p.Stats(), spare) {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-p.freed:
		case <-samples.C:
			before := idle
			idle = machine.Idle()
			spare++
			if (idle - before).Seconds() < spareCPUs*sampling.Seconds() {
				spare = 0
			}
		}
	}
	s := p.Stats()
	p.count(func(s *Stats) { s.Running++ })
	p.slots.Add(1)
	// Where planes are not kept, every trial starts one.
	kept := s.Planes.Started > 0 && s.Planes.Replaced == 0
	return &Slot{pool: p, AddsPlane: kept && s.Planes.Idle == 0 && s.Running > 0}, nil
}

func (p *Pool) count(change func(*Stats)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.stats)
}

// Close ends every plane. No trial may be running.
func (p *Pool) Close() {
	p.slots.Wait()
	p.planes.Close()
	p.networks.Close()
}
