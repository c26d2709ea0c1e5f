package hunt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/unflake/unflake/stress/internal/search"
	"github.com/unflake/unflake/stress/internal/trial"
	"github.com/unflake/unflake/stress/internal/worker"
)

// minShare is the least time worth starting a spec's worker for.
const minShare = 20 * time.Second

// scheduler hunts several specs side by side, and gives each its share of the budget.
type scheduler struct {
	*hunt
	active atomic.Int64
	abort  context.CancelCauseFunc

	mu    sync.Mutex
	queue []*target
	// unstarted counts the specs in the queue that have had no turn.
	unstarted int
	// dead is the packages that cannot start.
	dead map[string]bool
}

func (h *hunt) schedule(ctx context.Context, targets []*target) error {
	// Known findings go first, and then the specs that have had least.
	slices.SortStableFunc(targets, func(a, b *target) int {
		return cmp.Or(len(h.previous.known(b))-len(h.previous.known(a)), h.previous.trials(a)-h.previous.trials(b))
	})
	running, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	s := &scheduler{hunt: h, abort: abort, queue: targets, unstarted: len(targets), dead: map[string]bool{}}
	var wg sync.WaitGroup
	// Fewer specs than workers, so that a failure can be followed up without stalling the rest.
	lanes := max(1, min(len(targets), h.pool.Width()*2/3))
	for range lanes {
		wg.Add(1)
		go func() {
			defer wg.Done()
			for t, until := s.next(running, lanes); t != nil; t, until = s.next(running, lanes) {
				s.turn(running, t, until)
			}
		}()
	}
	wg.Wait()
	if ctx.Err() != nil {
		return nil
	}
	return context.Cause(running)
}

// next returns the next spec, and when its turn ends.
func (s *scheduler) next(ctx context.Context, lanes int) (*target, time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.queue) == 0 || ctx.Err() != nil {
		return nil, time.Time{}
	}
	t := s.queue[0]
	waiting := cmp.Or(s.unstarted, len(s.queue))
	s.queue, s.unstarted = s.queue[1:], max(0, s.unstarted-1)
	deadline, _ := ctx.Deadline()
	// A turn's last probes and its failures take it past its share.
	share := time.Until(deadline) * 3 / 4 * time.Duration(lanes) / time.Duration(waiting+lanes-1)
	return t, time.Now().Add(max(share, minShare))
}

func (s *scheduler) turn(ctx context.Context, t *target, until time.Time) {
	pkg := t.suite.ImportPath
	s.mu.Lock()
	dead := s.dead[pkg]
	s.mu.Unlock()
	if dead {
		s.ledger.update(t, worker.ErrSuite.Error())
		return
	}
	if t.search == nil {
		t.runner = s.pool.Runner(t.suite, t.Spec)
		t.search = search.New(s.config(t))
	}
	s.active.Add(1)
	err := t.search.Run(ctx, func() bool {
		if s.Budget == 0 {
			return !t.search.Covered()
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		return ctx.Err() == nil && (len(s.queue) == 0 || time.Now().Before(until))
	})
	s.active.Add(-1)
	t.runner.Rest()

	s.mu.Lock()
	defer s.mu.Unlock()
	why := ""
	switch {
	case ctx.Err() != nil:
	case errors.Is(err, syscall.ENOSPC):
		s.abort(fmt.Errorf("the disk is full: %w", err))
	case errors.Is(err, worker.ErrSuite):
		if why = worker.ErrSuite.Error(); !s.dead[pkg] {
			s.ledger.problem(pkg, err.Error())
		}
		s.dead[pkg] = true
	case err != nil:
		why = err.Error()
	case s.Budget > 0 && !t.search.Done():
		// Another spec's failure may have taken most of this turn, so those that have had least go first.
		s.queue = append(s.queue, t)
		slices.SortStableFunc(s.queue[s.unstarted:], func(a, b *target) int { return a.search.Trials() - b.search.Trials() })
	}
	s.ledger.update(t, why)
}

func (s *scheduler) config(t *target) search.Config {
	name := fnv.New64a()
	_, _ = name.Write([]byte(t.Name)) // a hash cannot fail
	return search.Config{
		Run: t.runner.Run,
		Width: func() int {
			n := int(s.active.Load())
			return (s.pool.Width() + n - 1) / n
		},
		Found: func(f search.Finding) {
			if err := s.ledger.record(t, f); err != nil {
				s.abort(err)
			}
		},
		Ignore: func(f trial.Failure) bool { return f.Node != "" && s.ledger.has(t, f) },
		Seed:   [2]uint64{s.Seed, name.Sum64() + uint64(t.part)},
		Before: t.Before, Earlier: t.earlier, Faults: s.Faults,
		Known: s.previous.known(t), History: s.previous.specs[keyOf(t)].Held,
		Part: t.part, Parts: t.parts,
	}
}
