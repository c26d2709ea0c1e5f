package engine

import (
	"os"
	"regexp"
	"runtime"
	"syscall"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// A trial is often over before its spec is: the spec has failed, has got past the step in question, or the user has
// pressed Ctrl-C. The spec's clean-up must run all the same, since it may restore files and stop servers.

const (
	// stopPoll is how often the process looks for the runner's request to stop.
	stopPoll = 100 * time.Millisecond
	// teardownIdle is how long the controllers must be idle before a wait of such a teardown is given up.
	teardownIdle = time.Second
)

var (
	// These match a Ginkgo node's event, and the name of a step, where neither is a part of a teardown.
	setUpOrBodyNode = regexp.MustCompile(`^\[(It|(Just)?Before(Each|All))\]$`)
	setUpOrBodyStep = regexp.MustCompile(`^(It|Specify|DescribeTable|(Just)?Before(Each|All)): `)
	teardownNode    = regexp.MustCompile(`^\[((Just)?After(Each|All)|DeferCleanup.*)\]$`)
)

// endTrial releases all that is held, and records nothing more. It reports whether the trial was still on.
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

// abandon ends a trial that has shown what it was to show.
func (e *Engine) abandon(why string) {
	if e.endTrial() {
		e.emit(model.Message{Abandoned: why})
	}
}

// leaveSpec is passed at a step once the trial is over. It does not return if the step is in a spec's set-up or body,
// so that the framework goes on to the teardown. test is the Go test around the step, if there is one.
func leaveSpec(step string, test any) {
	if t, ok := test.(interface{ SkipNow() }); ok {
		t.SkipNow()
	}
	if setUpOrBodyStep.MatchString(step) {
		runtime.Goexit()
	}
}

// interruptSpec has Ginkgo leave a spec that is blocked, and run its teardown.
func (e *Engine) interruptSpec() {
	if e.link.interruptible.Swap(false) {
		_ = syscall.Kill(os.Getpid(), syscall.SIGINT) // this process is there
	}
}

// noteNode follows Ginkgo from a spec's set-up to its teardown, which an interrupt would cut short.
func (e *Engine) noteNode(event string) {
	switch {
	case e.link == nil:
	case setUpOrBodyNode.MatchString(event):
		e.link.interruptible.Store(true)
	case teardownNode.MatchString(event):
		e.link.interruptible.Store(false)
	}
}

// watchForStop uses a timer, since a suite's own leak check would find a goroutine.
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
