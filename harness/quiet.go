package harness

import "time"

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
