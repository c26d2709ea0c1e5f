package engine

import (
	"fmt"
	"runtime"
	"strings"
)

// callStack is what the calling goroutine says about who is calling.
type callStack struct {
	test, informer bool
	// line is the innermost line in a test file.
	line string
	// id tells one place in the test from another.
	id uint64
}

func inspectStack() callStack {
	var pcs [128]uintptr
	frames := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs[:])])
	var s callStack
	for more := true; more; {
		var f runtime.Frame
		f, more = frames.Next()
		switch {
		case strings.HasSuffix(f.File, "_test.go"):
			s.test, s.id = true, s.id*1000003+uint64(f.Line)
			if s.line == "" {
				s.line = fmt.Sprintf("%s:%d", f.File, f.Line)
			}
		case f.Function == "testing.tRunner", strings.Contains(f.Function, "onsi/ginkgo/v2/internal."):
			// A clean-up that a library registered has no test file on its stack.
			s.test = true
		case strings.Contains(f.Function, "client-go/tools/cache.(*Reflector)"):
			s.informer = true
		}
	}
	return s
}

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
