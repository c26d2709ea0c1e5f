package harness

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
)

// T is the part of a test that the harness needs. *testing.T and GinkgoT() have it.
type T interface {
	Helper()
	Cleanup(func())
	Failed() bool
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// nameOf identifies the current test. Comparing T values would not work with Ginkgo.
func nameOf(t T) string {
	if named, ok := t.(interface{ Name() string }); ok {
		return named.Name()
	}
	return ""
}

// Main is for TestMain, which has no T. It calls setUp, runs the tests, undoes the
// set-up and returns the exit code.
func Main(m interface{ Run() int }, setUp func(T)) int {
	t, code := &suiteT{}, 1
	if t.run(func() { setUp(t) }); !t.Failed() {
		code = m.Run()
	}
	for _, cleanup := range slices.Backward(t.cleanups) {
		t.run(cleanup)
	}
	if t.Failed() {
		return max(code, 1)
	}
	return code
}

type suiteT struct {
	cleanups []func()
	failed   atomic.Bool
}

// run calls f on its own goroutine, so that Fatalf can end it with Goexit.
func (t *suiteT) run(f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	<-done
}

func (t *suiteT) Helper()          {}
func (t *suiteT) Cleanup(f func()) { t.cleanups = append(t.cleanups, f) }
func (t *suiteT) Failed() bool     { return t.failed.Load() }

func (t *suiteT) Logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

func (t *suiteT) Errorf(format string, args ...any) {
	t.failed.Store(true)
	t.Logf(format, args...)
}

func (t *suiteT) Fatalf(format string, args ...any) {
	t.Errorf(format, args...)
	runtime.Goexit()
}
