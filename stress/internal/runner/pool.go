// Package runner runs each trial in a new test process, and reuses control planes between trials.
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
)

const (
	// AssumedMemory is the estimated memory of a test process and its control plane, used until one has been measured.
	AssumedMemory = 900 << 20
	// PlaneSpace is the disk space of one control plane. Nearly all of it is the preallocated file of etcd's write-ahead log.
	PlaneSpace = 72 << 20
	// maxSpace bounds the control planes' temporary files on a small machine, and spacePerCPU on a large one.
	// Fourteen control planes are too few: with those, Kueue's specs leave two CPUs idle a third of the time.
	maxSpace, spacePerCPU = 24 * PlaneSpace, 3 * PlaneSpace
	// Specs mostly wait, so more trials run at once than there are CPUs: always minPerCPU for each
	// CPU, and up to maxPerCPU while the CPUs have idle time.
	minPerCPU, maxPerCPU = 1.5, 12
	// sampling is the interval between CPU samples, and so between starts of extra trials. The kernel counts in 10 ms ticks.
	sampling = 100 * time.Millisecond
	// spareCPUs is the idle capacity, in CPUs, that justifies another trial. About this much therefore stays idle.
	spareCPUs = 0.2
	// spareForPlane is how many consecutive samples must show spareCPUs before an extra trial may start a new control plane.
	spareForPlane = 8
	// spareBesideClone is the same while a clone starts and another suite's control plane is idle, which the trial may be able to use.
	spareBesideClone = 3
)

// Options configures a pool.
type Options struct {
	Scratch string
	// Workers is the maximum number of test processes at once. If it is 0, the available CPU and memory set the limit.
	Workers int
	Leaks   bool
	// Writes records the trial's API writes in each outcome.
	Writes bool
	Log    io.Writer
}

// Pool decides when a trial may start.
type Pool struct {
	options Options
	limits  machine.Limits
	// space is how much disk space the control planes may use.
	space   int64
	planes  *plane.Pool
	company company
	// networks has the network namespaces for suites that listen on a fixed port.
	networks network.Pool
	// busy counts the slots that have not yet returned their control planes, and the goroutine that starts spares.
	busy       sync.WaitGroup
	stopSpares context.CancelFunc
	// freed is signalled when a slot is released.
	freed chan struct{}

	mu     sync.Mutex
	stats  Stats
	suites map[*build.Suite]*history
	// commons is keyed by package folder.
	commons map[string]*commons
	// processMemory is the peak memory of any one test process.
	processMemory int64
}

// Stats holds a pool's counters.
type Stats struct {
	Trials, Running int
	// Queued counts the running trials that are waiting for their suite's first trials. While any
	// wait, idle CPU time does not mean spare capacity.
	Queued int
	// Memory is the peak memory of a test process plus its control planes, in bytes.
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
	if err != nil {
		return nil, err
	}
	p := newPool(o, limits)
	p.space = Space(limits, free)
	ctx, cancel := context.WithCancel(context.Background())
	p.stopSpares = cancel
	p.busy.Add(1)
	go func() {
		defer p.busy.Done()
		p.startSpares(ctx)
	}()
	return p, nil
}

func newPool(o Options, limits machine.Limits) *Pool {
	p := &Pool{options: o, limits: limits, space: math.MaxInt64, freed: make(chan struct{}, 1), suites: map[*build.Suite]*history{}, commons: map[string]*commons{}}
	p.planes = plane.NewPool(o.Scratch, p.room)
	return p
}

// room returns how many trials may run at once.
func (p *Pool) room() int {
	s := p.Stats()
	return cmp.Or(p.options.Workers, Room(p.limits, cmp.Or(s.Memory, AssumedMemory), p.space/int64(s.Planes.PerTrial)))
}

// Space returns how much of the free temporary disk space the control planes may use.
func Space(limits machine.Limits, free int64) int64 {
	return min(free/2, max(maxSpace, int64(spacePerCPU*limits.CPUs)))
}

// Room returns how many trials fit within the limits and the disk space, if each needs size bytes of memory.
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

// mayStart reports whether another trial may start. spare is the number of consecutive samples with idle CPU.
func (p *Pool) mayStart(s Stats, spare int) bool {
	switch {
	case s.Running >= p.room():
		return false
	case p.options.Workers > 0, float64(s.Running) < minPerCPU*p.limits.CPUs:
		return true
	case s.Queued > 0:
		return false
	case s.Planes.Cloning > 0:
		// A clone uses CPU time that was idle, and a trial has the better claim to it.
		return s.Running < s.Planes.Ready || s.Planes.Idle > 0 && spare >= spareBesideClone
	case s.Planes.Idle > 0:
		return spare > 0
	}
	return spare >= spareForPlane && s.Planes.Starting == 0
}

// Acquire waits until a trial may start. Only one goroutine may call it. The caller must run or release the slot.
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
	p.count(func(s *Stats) { s.Running++ })
	p.busy.Add(1)
	return &Slot{pool: p}, nil
}

func (p *Pool) count(change func(*Stats)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.stats)
}

// Close stops every control plane. No trial may be running.
func (p *Pool) Close() {
	p.stopSpares()
	p.busy.Wait()
	p.planes.Close()
	p.networks.Close()
}
