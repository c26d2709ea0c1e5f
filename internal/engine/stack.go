package engine

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
)

// callStack is what the calling goroutine says about who is calling.
type callStack struct {
	test, informer bool
	// own is set on the goroutine that runs the spec, and not on one that the spec has started.
	own bool
	// handling is set inside an informer's event handler.
	handling bool
	// functions is those outside of the libraries, the innermost first.
	functions []string
	// line is the spec's own line, and not that of a helper that it called.
	line string
	// caller is the innermost line outside of the libraries.
	caller string
	// id tells one place in the test from another.
	id uint64
}

func (s callStack) place() string { return fmt.Sprintf("%x", s.id) }

// libraries are the packages that stand between a controller and the engine.
var libraries = []string{"sigs.k8s.io/controller-runtime/", "k8s.io/client-go/", "k8s.io/apimachinery/", "net/http.", "runtime.", "go.opentelemetry.io/"}

// clientMethods names those of a project's own wrapper of a client. Every call passes their lines, which then say nothing.
var clientMethods = []string{"Get", "List", "Create", "Update", "Patch", "Apply", "Delete", "DeleteAllOf", "RoundTrip"}

func inspectStack() callStack {
	var pcs [128]uintptr
	frames := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs[:])])
	var s callStack
	var inTest []runtime.Frame
	for more := true; more; {
		var f runtime.Frame
		f, more = frames.Next()
		wrapsClient := slices.Contains(clientMethods, f.Function[strings.LastIndex(f.Function, ".")+1:])
		if !slices.ContainsFunc(libraries, func(prefix string) bool { return strings.HasPrefix(f.Function, prefix) }) {
			if s.caller == "" && !wrapsClient {
				s.caller = lineOf(f)
			}
			s.functions = append(s.functions, f.Function)
		}
		if strings.Contains(f.Function, "controller-runtime/pkg/client/interceptor.") {
			s.caller = ""
		}
		switch {
		// A test's code that is called back, as its wrapper of a controller's client is, acts for its caller.
		case isControllerRuntime(f.Function):
			s.test = false
		case strings.HasSuffix(f.File, "_test.go"):
			s.test = !wrapsClient
			s.id = s.id*1000003 + uint64(f.Line)
			inTest = append(inTest, f)
		case f.Function == "testing.tRunner", strings.Contains(f.Function, "onsi/ginkgo/v2/internal."):
			// A clean-up that a library registered has no test file on its stack.
			s.test, s.own = true, true
		case f.Function == "runtime.main":
			s.own = true
		case strings.Contains(f.Function, "stretchr/testify/assert."):
			// testify runs each condition on a new goroutine.
			s.test, s.own = true, true
		case strings.Contains(f.Function, "client-go/tools/cache.(*Reflector)"):
			s.informer = true
		case strings.Contains(f.Function, "client-go/tools/cache.(*processorListener)"):
			s.handling = true
		}
	}
	s.line = specLine(inTest)
	return s
}

// specLine is the innermost line in the outermost function, or in a closure of it.
func specLine(frames []runtime.Frame) string {
	for _, f := range frames {
		// A helper's closure gets such a name too if the helper is inlined.
		spec := frames[len(frames)-1]
		if f.File == spec.File && strings.HasPrefix(f.Function+".", spec.Function+".") {
			return lineOf(f)
		}
	}
	return ""
}

func lineOf(f runtime.Frame) string { return fmt.Sprintf("%s:%d", f.File, f.Line) }

// runningTest names the top-level Go test on this goroutine.
func runningTest() string {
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

// InBubble reports whether this goroutine has the fake clock of testing/synctest, and so must not meet the engine's
// clock and channels. An engine with no runner may itself be in the bubble.
func (e *Engine) InBubble() bool {
	// The goroutine's header has its number and state before that word.
	head := make([]byte, 96)
	line, _, _ := strings.Cut(string(head[:runtime.Stack(head, false)]), "\n")
	return e.link != nil && strings.Contains(line, "synctest")
}
