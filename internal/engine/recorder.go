package engine

import (
	"encoding/json"
	"errors"
	"expvar"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/unflake/unflake/internal/model"
)

// recorder keeps the trace of the running spec in memory, and stores it only if the spec fails. An engine with a
// recorder holds nothing, changes no timeout, and leaves the control plane and the order of the specs to the suite.
type recorder struct {
	// out is the folder for the recordings.
	out string

	mu      sync.Mutex
	current model.Recording
}

// connectRecorder publishes an engine that records, if unflake test asks for that in this package.
func connectRecorder(codec Codec) *Engine {
	r := &recorder{out: os.Getenv(model.EnvRecord)}
	if r.out == "" {
		return nil
	}
	// A suite may run its own binary as a child, which must not record too.
	_ = os.Unsetenv(model.EnvRecord)
	var suites []string
	list, listErr := os.ReadFile(filepath.Join(r.out, model.SuitesFile))
	dir, dirErr := os.Getwd()
	// The suite must run whether or not it can be recorded.
	if errors.Join(listErr, dirErr, json.Unmarshal(list, &suites)) != nil || !slices.Contains(suites, dir) {
		return nil
	}
	r.current.Dir = dir
	e := New()
	e.recorder, e.emit, e.store = r, r.add, newObjectStore(codec)
	e.begin(model.Part{Untraced: true})
	expvar.Publish(Name, e)
	return e
}

// Recording reports whether the engine only records.
func (e *Engine) Recording() bool { return e.recorder != nil }

func (r *recorder) add(m model.Message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if m.Event != nil && r.current.Spec != "" {
		r.current.Trace = append(r.current.Trace, *m.Event)
	}
}

// begin drops the last spec's trace, and returns it.
func (r *recorder) begin(spec string) (last model.Recording) {
	r.mu.Lock()
	defer r.mu.Unlock()
	last = r.current
	r.current.Spec, r.current.Trace = spec, nil
	return last
}

// save stores the trace so far. The teardown that follows a failure is left out.
func (r *recorder) save() {
	recording := r.begin("")
	if recording.Spec == "" {
		return
	}
	// Without its recording, a failure is still hunted by its name.
	if file, err := os.CreateTemp(r.out, "*.json"); err == nil {
		_ = json.NewEncoder(file).Encode(recording)
		_ = file.Close()
	}
}
