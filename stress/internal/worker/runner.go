package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/unflake/unflake/internal/engine"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/machine"
	"github.com/unflake/unflake/stress/internal/trial"
)

const (
	// firstLimit is when a trial counts as hung before the spec's length is known.
	firstLimit = 5 * time.Minute
	attempts   = 3
	// A warm worker is replaced after this many trials or this much growth, since
	// envtest never removes a namespace.
	maxTrials = 100
	maxGrowth = 1.2
)

// Runner runs the trials of one spec. Its workers run no other.
type Runner struct {
	pool  *Pool
	suite *build.Suite
	spec  Spec

	// These are guarded by the pool's lock.
	active        int
	longest, wait time.Duration
	quickest      time.Duration
	server        string
}

// Runner returns the runner for a spec.
func (p *Pool) Runner(suite *build.Suite, spec Spec) *Runner {
	return &Runner{pool: p, suite: suite, spec: spec}
}

// Server is the version of the API server that the trials ran against.
func (r *Runner) Server() string {
	r.pool.mu.Lock()
	defer r.pool.mu.Unlock()
	return r.server
}

// Rest stops the spec's idle workers.
func (r *Runner) Rest() {
	r.pool.change(func() { r.pool.retire(func(w idler) bool { return w.owner == r }) })
}

// Run runs a trial. After trouble that is the worker's own, it tries again on a new one.
func (r *Runner) Run(ctx context.Context, t trial.Trial) (o trial.Outcome, err error) {
	for range attempts {
		if o, err = r.attempt(ctx, t); errors.Is(err, errSpoilt) {
			t.Fresh = true
			o, err = r.attempt(ctx, t)
		}
		if !errors.As(err, new(trouble)) && !errors.As(err, new(startTrouble)) {
			return o, err
		}
		r.pool.change(func() {
			r.pool.stats.Replaced++
			r.pool.single[r.suite] = r.pool.single[r.suite] || errors.Is(err, errPortTaken)
		})
		t.Fresh = true
	}
	if errors.Is(err, ErrSuite) {
		return o, err
	}
	return o, fmt.Errorf("%w, %d times in a row", err, attempts)
}

func (r *Runner) request(t trial.Trial) (engine.Request, []string) {
	tests := []string{r.spec.Test}
	if r.spec.Plain {
		tests = append(slices.Clone(t.After), r.spec.Name)
	}
	return engine.Request{Plain: r.spec.Plain, Spec: r.spec.Name, After: t.After, Plan: t.Plan, Last: t.Last, Leaks: r.pool.options.Leaks},
		[]string{"-test.run=" + exactly(tests)}
}

func (r *Runner) attempt(ctx context.Context, t trial.Trial) (o trial.Outcome, err error) {
	p := r.pool
	turn := &ticket{owner: r, fresh: t.Fresh || r.spec.Plain, alone: t.Alone, urgent: t.Urgent, withdrawn: t.Withdrawn}
	if err := p.acquire(ctx, turn); err != nil {
		return o, err
	}
	proc, keep := turn.warm, false
	defer func() {
		if !keep && proc != nil {
			proc.stop()
			proc = nil
		}
		p.release(turn, proc)
	}()

	if proc != nil && proc.suspect && !r.passesControl(ctx, proc, t) {
		return o, errSpoilt
	}
	request, args := r.request(t)
	if proc != nil {
		err = proc.send(request)
	} else {
		booted := sync.OnceFunc(func() { p.change(func() { p.booting-- }) })
		defer booted()
		// A test may never start a control plane.
		defer time.AfterFunc(30*time.Second, booted).Stop()
		proc, err = start(r.suite, p.options.Scratch, request, args, booted)
	}
	if err != nil {
		return o, err
	}
	rec, o, err := r.await(ctx, proc, t)
	if err != nil {
		return o, err
	}
	o.Fresh = proc.trials == 0
	// Only a spec that reached its end has cleaned up after itself.
	clean := o.Failure == nil && !slices.ContainsFunc(rec.results, func(result engine.Result) bool { return failed(result.State) })
	proc.suspect = !clean
	keep = r.measure(proc, rec, len(t.Plan) == 0 && clean) && (clean || rec.notes.RolledBack && len(t.Plan) > 0) && !rec.notes.Spent && proc.alive()
	return o, nil
}

func (r *Runner) await(ctx context.Context, proc *process, t trial.Trial) (record, trial.Outcome, error) {
	rec, err := proc.await(ctx, r.limit(t), max(r.pool.limits.Memory/2, 4*AssumedMemory))
	if err != nil {
		return rec, trial.Outcome{}, err
	}
	o, err := rec.outcome(r.spec, t, r.suite.Dir)
	return rec, o, err
}

// errSpoilt says that a failed trial has left something in a worker's memory.
var errSpoilt = errors.New("the worker is not clean")

func (r *Runner) passesControl(ctx context.Context, proc *process, next trial.Trial) bool {
	control := trial.Trial{After: next.After}
	request, _ := r.request(control)
	if proc.send(request) != nil {
		return false
	}
	_, o, err := r.await(ctx, proc, control)
	proc.last = machine.Group(proc.group.ID())
	return err == nil && o.Passed() && proc.alive()
}

// limit is how long a trial may take before it counts as hung.
func (r *Runner) limit(t trial.Trial) time.Duration {
	r.pool.mu.Lock()
	defer r.pool.mu.Unlock()
	var held time.Duration
	for _, h := range t.Plan {
		held = max(held, time.Duration(h.For))
	}
	if r.longest == 0 || r.suite.Flags.Timeout > 0 {
		return cmp.Or(r.suite.Flags.Timeout, firstLimit) + 2*held
	}
	return 30*time.Second + 4*r.longest + 3*r.wait + 10*held
}

// measure learns from a trial, and reports whether its worker is fit for another.
func (r *Runner) measure(proc *process, rec record, control bool) (fit bool) {
	used := machine.Group(proc.group.ID())
	p := r.pool
	p.change(func() {
		p.stats.Trials++
		r.server = cmp.Or(rec.notes.Server, r.server)
		p.memory = max(p.memory, used.Memory)
		if proc.trials > 0 && proc.alive() {
			p.cpu, p.all = p.cpu*19/20+used.CPU-proc.last.CPU, p.all*19/20+r.unhurried(rec)
		}
		if control {
			r.longest = max(r.longest, rec.took)
		}
		for _, e := range rec.trace {
			if e.Type == engine.Waiting {
				r.wait = max(r.wait, e.Took)
			}
		}
	})
	if proc.trials++; proc.trials == 1 {
		proc.settled = used
	}
	proc.last = used
	return proc.trials < maxTrials && float64(used.Memory) <= maxGrowth*float64(proc.settled.Memory)
}

// unhurried is how long a warm trial would have taken on an idle machine. By its true length,
// each worker too many would seem to make room for another.
func (r *Runner) unhurried(rec record) time.Duration {
	r.quickest = min(cmp.Or(r.quickest, rec.took), rec.took)
	var waited, until time.Duration
	for _, e := range rec.trace {
		if e.Type == engine.Held && e.End() > until {
			waited, until = waited+e.End()-max(e.At, until), e.End()
		} else if e.Type == engine.TimedOut {
			waited += e.Took
		}
	}
	return min(rec.took, r.quickest+waited)
}
