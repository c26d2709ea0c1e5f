package worktree

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type checkout struct {
	*testing.T
	*Guard
}

func newCheckout(t *testing.T) checkout {
	c := checkout{t, New(t.TempDir())}
	c.write("settings.yaml", "mine")
	c.write("hunt.log", "")
	return c
}

func (c checkout) write(name, text string) {
	path := filepath.Join(c.top, name)
	// Set the time explicitly, because file system timestamps are too coarse for such a fast test.
	must(0, errors.Join(os.WriteFile(path, []byte(text), 0o600), os.Chtimes(path, time.Time{}, time.Now())))
}

func (c checkout) settings() string {
	return string(must(os.ReadFile(filepath.Join(c.top, "settings.yaml"))))
}

func (c checkout) run(trial Trial, passes bool, spec func()) {
	turn := must(c.Enter(c.Context(), trial))
	spec()
	must(0, turn.Leave(passes))
}

func (c checkout) swap() {
	saved := c.settings()
	c.write("settings.yaml", "test")
	runtime.Gosched()
	c.write("settings.yaml", saved)
}

func TestASpecThatSwapsAFileNeverRunsBesideItself(t *testing.T) {
	c := newCheckout(t)
	var workers sync.WaitGroup
	for range 8 {
		workers.Go(func() { c.run(Trial{Spec: "swaps"}, true, c.swap) })
	}
	workers.Wait()
	if c.settings() != "mine" || !c.ChangesFiles("swaps") || !c.NeedsTurn(Trial{Spec: "swaps"}) {
		t.Errorf("the file has %q, or the spec is taken for harmless", c.settings())
	}
}

func TestAFileThatACrashLeavesSwappedIsRestored(t *testing.T) {
	c := newCheckout(t)
	c.run(Trial{Spec: "swaps"}, true, c.swap)
	c.run(Trial{Spec: "swaps"}, true, c.swap)
	c.run(Trial{Spec: "swaps", Plan: "crashes"}, false, func() { c.write("settings.yaml", "test") })
	if c.settings() != "mine" {
		t.Errorf("the file has %q", c.settings())
	}
}

func TestTheUsersOwnEditsAreKeptAndSlowNothingForLong(t *testing.T) {
	c, trial := newCheckout(t), Trial{Spec: "harmless"}
	c.run(trial, true, func() { c.write("settings.yaml", "edited") })
	c.run(trial, false, func() { c.write("settings.yaml", "edited again") })
	c.run(trial, true, func() { c.write("hunt.log", "progress") })
	if c.settings() != "edited again" || c.NeedsTurn(trial) || c.ChangesFiles(trial.Spec) {
		t.Errorf("the file has %q, or the spec still takes turns", c.settings())
	}
}

func TestAFailureClearsOnlyItsOwnPlan(t *testing.T) {
	c, early := newCheckout(t), Trial{Spec: "swaps late", Plan: "fails early"}
	for range failuresToClear {
		c.run(early, false, func() {})
	}
	if c.NeedsTurn(early) || !c.NeedsTurn(Trial{Spec: early.Spec}) {
		t.Error("a trial that gets further than any so far must take its turn, and no other")
	}
}

func TestAGuardSaysThatItWaitsForAnotherHuntsTurn(t *testing.T) {
	ours := newCheckout(t)
	theirs := must(New(ours.top).Enter(t.Context(), Trial{Spec: "theirs"}))
	var trial sync.WaitGroup
	trial.Go(func() { ours.run(Trial{Spec: "ours"}, true, func() {}) })
	for !ours.IsWaiting() {
		runtime.Gosched()
	}
	must(0, theirs.Leave(true))
	if trial.Wait(); ours.IsWaiting() {
		t.Error("it still waits after its trial")
	}
}
