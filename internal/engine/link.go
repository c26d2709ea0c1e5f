package engine

import (
	"encoding/json"
	"errors"
	"expvar"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/unflake/unflake/internal/engine/stacks"
	"github.com/unflake/unflake/internal/model"
)

// link is the engine's end of the private channel to the runner.
type link struct {
	request model.Request
	// part is the index of the current part in request.Parts.
	part int
	// controllers counts the controllers created so far.
	controllers int
	reached     sync.Map
	// admitted has the addresses that an unobserved run may call.
	admitted   sync.Map
	leakChecks map[*managed]chan struct{}
	// ending is set once the trial is over, and only its teardown is left.
	ending atomic.Bool
	// interruptible is set while Ginkgo runs a spec's set-up or body.
	interruptible atomic.Bool

	asking  sync.Mutex
	asks    *json.Encoder
	answers *json.Decoder
}

// Connect publishes an engine if the unflake command started this process, and otherwise returns nil.
func Connect(codec Codec) *Engine {
	dir := os.Getenv(model.EnvDir)
	if dir == "" {
		return connectRecorder(codec)
	}
	// A suite may run its own binary as a child, which must not connect too.
	_ = os.Unsetenv(model.EnvDir)
	e, err := connect(dir)
	exitOn(err)
	e.store = newObjectStore(codec)
	if e.link.request.Unobserved {
		expvar.Publish(Name, unobserved{e})
	} else {
		expvar.Publish(Name, e)
	}
	return e
}

func exitOn(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "unflake:", err)
		os.Exit(2)
	}
}

func connect(dir string) (*Engine, error) {
	request, requestErr := os.ReadFile(filepath.Join(dir, model.RequestFile))
	trace, traceErr := os.OpenFile(filepath.Join(dir, model.TraceFile), os.O_WRONLY|os.O_APPEND, 0)
	asks, asksErr := os.OpenFile(filepath.Join(dir, model.AskPipe), os.O_RDWR, 0)
	answers, answersErr := os.OpenFile(filepath.Join(dir, model.AnswerPipe), os.O_RDWR, 0)
	l := &link{leakChecks: map[*managed]chan struct{}{}, asks: json.NewEncoder(asks), answers: json.NewDecoder(answers)}
	if err := errors.Join(requestErr, traceErr, asksErr, answersErr, json.Unmarshal(request, &l.request)); err != nil {
		return nil, err
	}

	e := New()
	e.link = l
	// Keep the runner's origin, on this process's monotonic clock.
	e.origin = e.origin.Add(l.request.Sent.Sub(e.origin))
	var mu sync.Mutex
	out := json.NewEncoder(trace)
	e.emit = func(m model.Message) {
		mu.Lock()
		defer mu.Unlock()
		exitOn(out.Encode(m))
	}
	e.watchForStop(filepath.Join(dir, model.StopFile))
	if len(l.request.Parts) > 0 {
		e.begin(l.request.Parts[0])
	} else {
		e.begin(model.Part{Untraced: true})
	}
	if l.request.Plain {
		e.arm()
	}
	return e, nil
}

// ask asks the runner, and waits for its answer.
func (e *Engine) ask(ask model.Ask) (answer model.Answer, err error) {
	l := e.link
	l.asking.Lock()
	defer l.asking.Unlock()
	exitOn(l.asks.Encode(ask))
	exitOn(l.answers.Decode(&answer))
	if answer.Err != "" {
		return answer, errors.New(answer.Err)
	}
	return answer, nil
}

// maxReached is how many runs of one statement are counted. A loop could fill the disk.
const maxReached = 200

// Reach is called before each statement of the test files, in a build that instruments statements.
func (e *Engine) Reach(statement string) {
	runs, _ := e.link.reached.LoadOrStore(statement, new(atomic.Int64))
	if runs.(*atomic.Int64).Add(1) <= maxReached {
		e.emit(model.Message{Reached: statement})
	}
}

// Listing reports whether the runner wants the specs listed and not run.
func (e *Engine) Listing() bool { return e.link.request.List }

// List takes a JSON array of ListedSpec.
func (e *Engine) List(specs []byte) {
	listing := model.Listing{Test: stacks.RunningTest()}
	exitOn(json.Unmarshal(specs, &listing.Specs))
	e.emit(model.Message{Listing: &listing})
}

// Specs returns the specs to run, in order.
func (e *Engine) Specs() (names []string) {
	for _, part := range e.link.request.Parts {
		names = append(names, part.Specs...)
	}
	return names
}

// SpecBegins is called as each of the requested specs begins. It reports whether the spec should run.
func (e *Engine) SpecBegins(name string) (runs bool) {
	if e.Recording() {
		e.recorder.begin(name)
		e.Begin(nil)
		return true
	}
	l := e.link
	if l.ending.Load() {
		return false
	}
	for !slices.Contains(l.request.Parts[l.part].Specs, name) {
		e.endPart()
		l.part++
		e.emit(model.Message{NextPart: time.Since(e.origin)})
		e.begin(l.request.Parts[l.part])
	}
	e.arm()
	e.noteSpec(name)
	return true
}

// noteSpec marks where the trial's own spec begins, if other specs are traced with it.
func (e *Engine) noteSpec(name string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if t := e.trial; len(t.Specs) > 1 && name == t.Specs[len(t.Specs)-1] && !t.specBegan {
		t.specBegan = true
		e.recordLocked(model.Event{Type: model.SpecBegan}, time.Now())
	}
}

// endPart releases the holds and lets the actors catch up, so that the next spec begins as it would with no holds.
func (e *Engine) endPart() {
	e.AwaitLeakChecks()
	e.mu.Lock()
	backlog := len(e.parked) > 0
	e.mu.Unlock()
	e.begin(model.Part{Untraced: true})
	for end := time.Now().Add(stall); backlog && time.Now().Before(end); time.Sleep(tick) {
		e.mu.Lock()
		backlog = !e.activity.isIdle(time.Now())
		e.mu.Unlock()
	}
}

// SpecsEnd is called after the last spec. Nothing is held during the suite's teardown.
func (e *Engine) SpecsEnd() {
	e.link.interruptible.Store(false)
	if e.link.ending.Load() {
		return
	}
	e.AwaitLeakChecks()
	e.begin(model.Part{})
}

// Report takes a Result as JSON. A failure of a traced spec ends the trial.
func (e *Engine) Report(result []byte) {
	if e.Recording() {
		e.recorder.save() // it is told only of failures
		return
	}
	if e.link.ending.Load() {
		return
	}
	var r model.Result
	exitOn(json.Unmarshal(result, &r))
	e.emit(model.Message{Result: &r})
	e.mu.Lock()
	failed := r.Failed() && !e.trial.Untraced
	e.mu.Unlock()
	if failed {
		e.endTrial()
	}
}
