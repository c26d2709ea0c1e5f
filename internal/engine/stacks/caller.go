package stacks

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
)

// Caller describes who is making a call, as inferred from the goroutine's stack.
type Caller struct {
	IsTest, IsInformer bool
	// OnSpecGoroutine is set on the goroutine that runs the spec, and not on one that the spec has started.
	OnSpecGoroutine bool
	// InHandler is set inside an informer's event handler.
	InHandler bool
	// Functions lists the functions on the stack that are outside the libraries, the innermost first.
	Functions []string
	// Line is the spec's own line, and not that of a helper that it called.
	Line string
	// Innermost is the innermost line outside of the libraries.
	Innermost string
	// ID is a hash of the stack's lines in test files, and so identifies a call site in the test.
	ID uint64
}

// Place names the call site in the test.
func (s Caller) Place() string { return fmt.Sprintf("%x", s.ID) }

// libraries are the packages that stand between a controller and the engine.
var libraries = []string{"sigs.k8s.io/controller-runtime/", "k8s.io/client-go/", "k8s.io/apimachinery/", "net/http.", "runtime.", "go.opentelemetry.io/"}

// clientMethods names the methods of a project's own client wrapper. Every call goes through them, so their lines are skipped.
var clientMethods = []string{"Get", "List", "Create", "Update", "Patch", "Apply", "Delete", "DeleteAllOf", "RoundTrip"}

// Inspect reads the stack of its caller.
func Inspect() Caller {
	var pcs [128]uintptr
	frames := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs[:])])
	var s Caller
	var inTest []runtime.Frame
	for more := true; more; {
		var f runtime.Frame
		f, more = frames.Next()
		wrapsClient := slices.Contains(clientMethods, f.Function[strings.LastIndex(f.Function, ".")+1:])
		if !slices.ContainsFunc(libraries, func(prefix string) bool { return strings.HasPrefix(f.Function, prefix) }) {
			if s.Innermost == "" && !wrapsClient {
				s.Innermost = lineOf(f)
			}
			s.Functions = append(s.Functions, f.Function)
		}
		if strings.Contains(f.Function, "controller-runtime/pkg/client/interceptor.") {
			s.Innermost = ""
		}
		switch {
		// Test code that is called back, such as a test's wrapper of a controller's client, acts on behalf of its caller.
		case IsControllerRuntime(f.Function):
			s.IsTest = false
		case strings.HasSuffix(f.File, "_test.go"):
			s.IsTest = !wrapsClient
			s.ID = s.ID*1000003 + uint64(f.Line)
			inTest = append(inTest, f)
		case f.Function == "testing.tRunner", strings.Contains(f.Function, "onsi/ginkgo/v2/internal."):
			// A clean-up that a library registered has no test file on its stack.
			s.IsTest, s.OnSpecGoroutine = true, true
		case f.Function == "runtime.main":
			s.OnSpecGoroutine = true
		case strings.Contains(f.Function, "stretchr/testify/assert."):
			// testify runs each condition on a new goroutine.
			s.IsTest, s.OnSpecGoroutine = true, true
		case strings.Contains(f.Function, "client-go/tools/cache.(*Reflector)"):
			s.IsInformer = true
		case strings.Contains(f.Function, "client-go/tools/cache.(*processorListener)"):
			s.InHandler = true
		}
	}
	s.Line = specLine(inTest)
	return s
}

// specLine is the innermost line in the outermost function, or in a closure of it.
func specLine(frames []runtime.Frame) string {
	for _, f := range frames {
		// Compare the files too, since the closure of an inlined helper is also named after the spec's function.
		spec := frames[len(frames)-1]
		if f.File == spec.File && strings.HasPrefix(f.Function+".", spec.Function+".") {
			return lineOf(f)
		}
	}
	return ""
}

func lineOf(f runtime.Frame) string { return fmt.Sprintf("%s:%d", f.File, f.Line) }

// RunningTest names the top-level Go test on this goroutine.
func RunningTest() string {
	var pcs [128]uintptr
	frames := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs[:])])
	name := ""
	for more := true; more; {
		var f runtime.Frame
		f, more = frames.Next()
		if f.Function == "testing.tRunner" {
			break
		}
		name = f.Function
	}
	parts := strings.Split(name[strings.LastIndex(name, "/")+1:], ".")
	return parts[min(1, len(parts)-1)]
}

// IsControllerRuntime reports whether a function belongs to controller-runtime.
func IsControllerRuntime(function string) bool {
	return strings.HasPrefix(function, "sigs.k8s.io/controller-runtime/")
}
