package engine

import (
	"os"
	"regexp"
	"runtime"
	"syscall"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// A trial often ends before its spec does: the spec has failed or has passed the trial's LastStep, or the user has
// pressed Ctrl-C. The spec's clean-up must still run, since it may restore files and stop servers.

const (
	// stopPoll is how often the process looks for the runner's request to stop.
	stopPoll = 100 * time.Millisecond
	// teardownIdle is how long the controllers must be idle before a wait in such a teardown is aborted.
	teardownIdle = time.Second
)

var (
	// These match Ginkgo node events and step names, to tell a spec's set-up and body from its teardown.
	setUpOrBodyNode = regexp.MustCompile(`^\[(It|(Just)?Before(Each|All))\]$`)
	setUpOrBodyStep = regexp.MustCompile(`^(It|Specify|DescribeTable|(Just)?Before(Each|All)): `)
	teardownNode    = regexp.MustCompile(`^\[((Just)?After(Each|All)|DeferCleanup.*)\]$`)
)

// endTrial releases all holds and stops recording. It reports whether the trial was still running.
func (e *Engine) endTrial() (wasOn bool) {
	if e.link.ending.Swap(true) {
		return false
	}
	teardown := model.Part{Untraced: true, Options: model.Options{FastPolling: true, IdleTimeout: teardownIdle}}
	if e.link.request.Unhurried {
		teardown.IdleTimeout = 0
	}
	e.begin(teardown)
	return true
}

// abandon ends a trial early, once its result is known.
func (e *Engine) abandon(why string) {
	if e.endTrial() {
		e.emit(model.Message{Abandoned: why})
	}
}

// leaveSpec is called at a step once the trial is over. It does not return if the step is in a spec's set-up or body,
// so that the framework goes on to the teardown. test is the Go test that contains the step, if any.
func leaveSpec(step string, test any) {
	if t, ok := test.(interface{ SkipNow() }); ok {
		t.SkipNow()
	}
	if setUpOrBodyStep.MatchString(step) {
		runtime.Goexit()
	}
}

// interruptSpec makes Ginkgo abort a blocked spec and run its teardown.
func (e *Engine) interruptSpec() {
	if e.link.interruptible.Swap(false) {
		_ = syscall.Kill(os.Getpid(), syscall.SIGINT) // signalling this process cannot fail
	}
}

// noteNode tracks whether Ginkgo may be interrupted: during a spec's set-up or body, but not during its teardown.
func (e *Engine) noteNode(event string) {
	switch {
	case e.link == nil:
	case setUpOrBodyNode.MatchString(event):
		e.link.interruptible.Store(true)
	case teardownNode.MatchString(event):
		e.link.interruptible.Store(false)
	}
}

// watchForStop polls for the runner's stop file. It uses a timer, since a suite's own leak check would find a goroutine.
func (e *Engine) watchForStop(file string) {
	time.AfterFunc(stopPoll, func() {
		if _, err := os.Stat(file); err != nil {
			e.watchForStop(file)
			return
		}
		e.endTrial()
		e.interruptSpec()
	})
}
