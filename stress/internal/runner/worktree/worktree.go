// Package worktree keeps trials from damaging the user's checkout.
//
// A spec may replace a file and restore it afterwards. Two such trials in parallel could each back up the other's version,
// and the original would be lost. So trials run one at a time until their spec has passed without modifying the checkout.
package worktree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
)

const (
	// lockPoll is short compared with a trial.
	lockPoll = 20 * time.Millisecond
	// failuresToClear is how many failures with no file change let a plan that always fails run in
	// parallel. A single failure may have happened, by chance, before the spec's write.
	failuresToClear = 2
	// changesToConvict is how many consecutive trials must see a change before the spec is blamed. One may be the user's edit.
	changesToConvict = 2
	// maxSaved is the size of the largest file that is backed up in memory during a trial.
	maxSaved = 16 << 20
)

// Guard tracks which of a package's specs modify the checkout.
type Guard struct {
	top string
	// waiting counts the trials that have found the lock taken.
	waiting atomic.Int32

	mu    sync.Mutex
	specs map[string]*habits
	// touched has the files that changed during a turn. The value is true if a passing spec rewrote and restored the file.
	touched map[string]bool
}

// habits is what one spec has done to the checkout.
type habits struct {
	harmless bool
	// changes counts the spec's latest consecutive trials that saw a change. failures counts, by
	// plan, the failed trials that saw none.
	changes  int
	failures map[string]int
}

// New returns a guard for a package of the checkout at top.
func New(top string) *Guard {
	return &Guard{top: top, specs: map[string]*habits{}, touched: map[string]bool{}}
}

// Trial names a spec and the plan that it runs under.
type Trial struct{ Spec, Plan string }

func (g *Guard) habitsOf(spec string) *habits {
	if g.specs[spec] == nil {
		g.specs[spec] = &habits{failures: map[string]int{}}
	}
	return g.specs[spec]
}

// NeedsTurn reports whether any of the trials may change the checkout.
func (g *Guard) NeedsTurn(trials ...Trial) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.ContainsFunc(trials, func(t Trial) bool {
		h := g.habitsOf(t.Spec)
		return !h.harmless && h.failures[t.Plan] < failuresToClear
	})
}

// ChangesFiles reports whether a spec is known to change the checkout.
func (g *Guard) ChangesFiles(spec string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.habitsOf(spec).changes >= changesToConvict
}

// Turn is one process's lock on the checkout. It excludes only the other processes that may modify the checkout.
type Turn struct {
	guard  *Guard
	trials []Trial
	lock   *flock.Flock
	before snapshot
	saved  map[string][]byte
}

// Enter waits for the lock on the checkout, for a process that runs these trials. It returns nil if they need no lock.
func (g *Guard) Enter(ctx context.Context, trials ...Trial) (*Turn, error) {
	// Locking the folder itself creates no file, and also excludes other hunts in this checkout.
	lock := flock.New(g.top, flock.SetFlag(os.O_RDONLY))
	for g.NeedsTurn(trials...) {
		if locked, err := lock.TryLock(); err != nil {
			return nil, fmt.Errorf("locking %s: %w", g.top, err)
		} else if locked {
			return &Turn{guard: g, trials: trials, lock: lock, before: snapshotOf(g.top), saved: g.readTouched()}, nil
		}
		if err := g.pause(ctx); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func (g *Guard) pause(ctx context.Context) error {
	g.waiting.Add(1)
	defer g.waiting.Add(-1)
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(lockPoll):
		return nil
	}
}

// IsWaiting reports whether a trial is waiting for the lock on the checkout.
func (g *Guard) IsWaiting() bool { return g.waiting.Load() > 0 }

func (g *Guard) readTouched() map[string][]byte {
	g.mu.Lock()
	defer g.mu.Unlock()
	saved := map[string][]byte{}
	for path := range g.touched {
		if text, err := os.ReadFile(path); err == nil {
			saved[path] = text
		}
	}
	return saved
}

// Leave ends the turn. If the process did not pass, Leave restores the files that its spec normally
// restores, because a crash skips all cleanup and a failure skips any cleanup that is not deferred.
func (t *Turn) Leave(passed bool) (err error) {
	if t == nil {
		return nil
	}
	defer func() { err = errors.Join(err, t.lock.Unlock()) }()
	changed := snapshotOf(t.guard.top).changedSince(t.before)
	g := t.guard
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, path := range changed {
		err = errors.Join(err, t.noteChange(path, passed))
	}
	for _, trial := range t.trials {
		switch h := g.habitsOf(trial.Spec); {
		case h.harmless: // it only ran in one process with a spec that needed the turn
		case len(changed) > 0:
			h.changes++
		case passed:
			h.harmless, h.changes = true, 0
		case h.changes == 0:
			h.failures[trial.Plan]++
		}
	}
	return err
}

func (t *Turn) noteChange(path string, passed bool) error {
	before := t.before[path]
	if before == nil || !before.Mode().IsRegular() || before.Size() > maxSaved {
		return nil
	}
	saved, wasSaved := t.saved[path]
	now, err := os.ReadFile(path)
	isBack := wasSaved && err == nil && bytes.Equal(now, saved)
	putsBack := t.guard.touched[path] || passed && isBack
	t.guard.touched[path] = putsBack
	if passed || !putsBack || !wasSaved || isBack {
		return nil
	}
	return os.WriteFile(path, saved, before.Mode())
}
