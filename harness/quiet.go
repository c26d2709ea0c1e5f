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

// Quiet waits until the controllers are idle: for half a second nothing was written, delivered or held, and no retry
// or requeue is due within two seconds. A controller that merely polls counts as idle. After 20 seconds the spec
// fails, naming the controller and the object that are still busy.
//
// It watches every manager in the process, not only those of this Env. A parallel test that keeps its own controllers
// busy therefore keeps this one waiting.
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
		t.Fatalf("Timed out after %.3fs.\nThe controllers do not become idle: %s", timeout.Seconds(), busy)
	}
}

// Converged fails the test if a controller has missed a wake-up. It waits as Quiet does, and then resyncs: each
// controller reconciles again every object that it has reconciled before, which should change nothing. A controller
// that has asked for a requeue, or that writes in every reconcile, is exempt.
func (e *Env) Converged(t T) {
	t.Helper()
	e.Quiet(t)
	late := e.reconcileAgain(t)
	if len(late) > 0 {
		always := e.reconcileAgain(t)
		late = slices.DeleteFunc(late, func(controller string) bool { return slices.Contains(always, controller) })
	}
	if len(late) > 0 {
		t.Fatalf("A second reconcile by %s changed an object after the controllers had become idle: nothing in this suite triggered it.", strings.Join(late, " and "))
	}
}

// reconcileAgain resyncs all controllers, and returns those that changed something.
func (e *Env) reconcileAgain(t T) []string {
	t.Helper()
	running, _ := currentEngine()
	busy := running.ReconcileAgain()
	e.Quiet(t)
	return busy()
}
