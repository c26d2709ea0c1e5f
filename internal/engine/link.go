package engine

import (
	"encoding/json"
	"expvar"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"
)

// link is the engine's end of the private channel.
type link struct {
	first   Request
	current Request
	served  bool
	// failed is set if a spec of this trial failed an assertion.
	failed     bool
	before     *checkpoint
	managers   []*managed
	leaks      bool
	leakChecks map[*managed]chan struct{}
	requests   *json.Decoder
	signals    *os.File
}

// Connect publishes an engine if a runner started this process, and else returns nil.
func Connect() *Engine {
	dir := os.Getenv(EnvDir)
	if dir == "" {
		return nil
	}
	// A suite may run its own binary again.
	_ = os.Unsetenv(EnvDir)
	e, err := connect(dir)
	if err != nil {
		fmt.Fprintln(os.Stderr, "unflake:", err)
		os.Exit(2)
	}
	expvar.Publish(Name, e)
	return e
}

func connect(dir string) (*Engine, error) {
	l := &link{leakChecks: map[*managed]chan struct{}{}}
	request, err := os.ReadFile(filepath.Join(dir, RequestFile))
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(request, &l.first); err != nil {
		return nil, err
	}
	trace, err := os.OpenFile(filepath.Join(dir, TraceFile), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return nil, err
	}
	l.leaks = l.first.Leaks
	if l.first.Piped {
		syscall.CloseOnExec(RequestFD)
		syscall.CloseOnExec(SignalFD)
		l.requests = json.NewDecoder(os.NewFile(RequestFD, "requests"))
		l.signals = os.NewFile(SignalFD, "signals")
	}

	e := New()
	e.link = l
	var mu sync.Mutex
	out := json.NewEncoder(trace)
	e.emit = func(m Message) {
		mu.Lock()
		defer mu.Unlock()
		if err := out.Encode(m); err != nil {
			fmt.Fprintln(os.Stderr, "unflake:", err)
			os.Exit(2)
		}
	}
	if !l.first.Piped {
		e.emit(Message{Group: syscall.Getpgrp()})
	}
	e.start(l.first)
	if l.first.Plain {
		e.arm()
	}
	return e, nil
}

func (e *Engine) start(r Request) {
	e.link.current = r
	// Keep the runner's origin, on this process's monotonic clock.
	now := time.Now()
	e.begin(r.Plan, now.Add(r.Sent.Sub(now)))
}

func (l *link) signal(s string) {
	if l != nil && l.signals != nil {
		_, _ = l.signals.WriteString(s) // if the runner is gone, so are we
	}
}

func (e *Engine) abort(m Message) {
	e.emit(m)
	os.Exit(2)
}

// Listing reports whether the runner wants the specs listed and not run.
func (e *Engine) Listing() bool { return e.link.first.List }

// List takes a JSON array of ListedSpec.
func (e *Engine) List(specs []byte) {
	listing := Listing{Test: runningTest()}
	if json.Unmarshal(specs, &listing.Specs) == nil {
		e.emit(Message{Listing: &listing})
	}
}

// Next ends the trial and waits for the next one. It returns the specs to run, of
// which the last is on trial, or nil when the suite should be torn down.
func (e *Engine) Next() []string {
	l := e.link
	if l.served {
		e.awaitLeakChecks()
		e.begin(nil, e.trial.began)
		if l.current.Last {
			return nil
		}
		if !slices.Equal(l.managers, e.liveManagers()) {
			e.emit(Message{Spent: true})
		} else if l.failed && e.rollBack(l.before) {
			e.emit(Message{RolledBack: true})
		}
		l.signal(SignalDone)
		var r Request
		if l.requests.Decode(&r) != nil {
			return nil
		}
		e.start(r)
	}
	l.served, l.failed, l.before, l.managers = true, false, e.checkpoint(), e.liveManagers()
	e.mu.Lock()
	e.trial.spare = len(l.current.After) > 0
	e.mu.Unlock()
	return append(l.current.After, l.current.Spec)
}

// SpecBegins is passed as the spec on trial begins.
func (e *Engine) SpecBegins() { e.arm() }

// Report takes a Result as JSON.
func (e *Engine) Report(result []byte) {
	var r Result
	if json.Unmarshal(result, &r) == nil {
		e.link.failed = e.link.failed || r.State == "failed"
		e.emit(Message{Result: &r})
	}
}
