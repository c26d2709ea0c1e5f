package engine

import (
	"context"
	"fmt"
	"reflect"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// LeakGrace is how long a stopped manager's goroutines get to end: informers and
// the event broadcaster wind down late.
const LeakGrace = 5 * time.Second

var labelCount atomic.Int64

// Labelled runs f so that every goroutine it starts, however indirectly, carries
// the label that is returned. That tells one manager's goroutines from another's.
func Labelled(ctx context.Context, f func(context.Context)) (label string) {
	label = fmt.Sprintf("unflake-%d-%d", time.Now().UnixNano(), labelCount.Add(1))
	pprof.Do(ctx, pprof.Labels(label, "manager"), f)
	return label
}

// Stack is the stack that one or more goroutines share.
type Stack struct {
	Text string
	// Entry is the function that the goroutines were started with.
	Entry string
}

// blameless lists the goroutines that no suite can stop.
var blameless = []string{
	// These are started on first use and then serve the whole process.
	"net/http.(*persistConn)", "http2.(*ClientConn)", "net/http.(*http2ClientConn)",
	"k8s.io/klog/v2.(*flushDaemon)", "os/signal.loop", "client-go/transport.(*dynamicClientCert)",
	// The first actor to be held starts this goroutine, which then serves all actors.
	nameOf((*Engine).pace) + ".",
	// This queue blocks forever if it is shut down while it hands out an item.
	"controller-runtime/pkg/controller/priorityqueue.",
}

// nameOf returns a function's name as stack traces show it. Unlike a string literal, it stays right after a rename.
func nameOf[F any](function F) string {
	return runtime.FuncForPC(reflect.ValueOf(function).Pointer()).Name()
}

// AwaitExit waits up to LeakGrace for the labelled goroutines to end. It returns
// those that are left, and all the others.
func AwaitExit(label string) (left, others []Stack) {
	deadline := time.Now().Add(LeakGrace)
	holding := nameOf((*Engine).holdWhere) + "+"
	for pause := time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		left, others = goroutineStacks(label)
		// A goroutine that is being held has not had a chance to exit.
		if slices.ContainsFunc(left, func(s Stack) bool { return strings.Contains(s.Text, holding) }) {
			deadline = time.Now().Add(LeakGrace)
		}
		if len(left) == 0 || time.Now().After(deadline) {
			return left, others
		}
		time.Sleep(pause)
	}
}

func goroutineStacks(label string) (labelled, others []Stack) {
	var profile strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&profile, 1) // a Builder cannot fail
	for _, text := range strings.Split(strings.TrimSpace(profile.String()), "\n\n") {
		s := Stack{Text: text}
		if last := strings.Fields(text[strings.LastIndex(text, "\n")+1:]); len(last) > 2 {
			s.Entry, _, _ = strings.Cut(last[2], "+0x")
		}
		excused := slices.ContainsFunc(blameless, func(name string) bool { return strings.Contains(s.Entry, name) })
		if strings.Contains(text, `"`+label+`"`) && !excused {
			labelled = append(labelled, s)
		} else {
			others = append(others, s)
		}
	}
	return labelled, others
}

// runWatchingLeaks runs a manager of a suite that has no leak check of its own.
func (e *Engine) runWatchingLeaks(ctx context.Context, m *managed, start func(context.Context) error) (err error) {
	checked := make(chan struct{})
	e.mu.Lock()
	e.link.leakChecks[m] = checked
	e.mu.Unlock()
	label := Labelled(ctx, func(ctx context.Context) { err = start(ctx) })
	if left, _ := AwaitExit(label); len(left) > 0 {
		slices.SortFunc(left, func(a, b Stack) int { return strings.Compare(a.Entry, b.Entry) })
		text := "a stopped manager left " + left[0].Entry + " running"
		for _, s := range left {
			text += "\n\n" + s.Text
		}
		e.record(model.Event{Type: model.Leaked, Point: model.Point{Actor: model.ActorBackground}, Text: text})
	}
	e.mu.Lock()
	delete(e.link.leakChecks, m)
	e.mu.Unlock()
	close(checked)
	return err
}

// AwaitLeakChecks waits for the leak checks of the managers that were told to stop, since a suite may not wait for them.
func (e *Engine) AwaitLeakChecks() {
	var pending []chan struct{}
	e.mu.Lock()
	for m, checked := range e.link.leakChecks {
		if m.stopped() {
			pending = append(pending, checked)
		}
	}
	e.mu.Unlock()
	for _, checked := range pending {
		<-checked
	}
}
