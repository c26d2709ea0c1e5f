package harness

import (
	"slices"
	"strings"
	"time"
)

const (
	quietWindow  = 500 * time.Millisecond
	quietTimeout = 20 * time.Second
)

// Quiet waits until the controllers have nothing left to do: for half a second nothing
// was written, delivered or held, and no retry or requeue is due within two seconds. A
// controller that merely polls counts as quiet. After 20 seconds the spec fails with the
// controller and the object that never settle.
//
// It looks at every manager of the process, whichever Env that is of. So a parallel test that keeps
// its own controllers busy keeps this one waiting.
func (e *Env) Quiet(t T) {
	t.Helper()
	e.quietWithin(t, quietTimeout)
}

func (*Env) quietWithin(t T, timeout time.Duration) {
	t.Helper()
	e, _ := currentEngine()
	done := e.Wait(timeout)
	began := time.Now()
	busy := e.Busy(quietWindow)
	for ; busy != "" && time.Since(began) < timeout; busy = e.Busy(quietWindow) {
		time.Sleep(20 * time.Millisecond)
	}
	if done(busy == ""); busy != "" {
		t.Fatalf("Timed out after %.3fs.\nThe controllers do not settle: %s", timeout.Seconds(), busy)
	}
}

// Converged fails the test if a controller has missed a wake-up. It waits as Quiet does, and then gives each
// controller each object that it has reconciled once more: one at rest has nothing to change. A controller that has
// asked to be requeued, or that writes in every reconcile, is not held against that.
func (e *Env) Converged(t T) {
	t.Helper()
	e.Quiet(t)
	late := e.reconcileAgain(t)
	if len(late) > 0 {
		always := e.reconcileAgain(t)
		late = slices.DeleteFunc(late, func(controller string) bool { return slices.Contains(always, controller) })
	}
	if len(late) > 0 {
		t.Fatalf("A second reconcile by %s changed an object that was at rest: nothing in this suite woke it.", strings.Join(late, " and "))
	}
}

// reconcileAgain returns the controllers that changed something.
func (e *Env) reconcileAgain(t T) []string {
	t.Helper()
	running, _ := currentEngine()
	busy := running.ReconcileAgain()
	e.Quiet(t)
	return busy()
}
