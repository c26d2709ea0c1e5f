package engine

import (
	"runtime"
	"strings"
)

// InBubble reports whether this goroutine is in a testing/synctest bubble, and so must not use the engine's clock and
// channels. It is false for an engine with no runner, which may itself be in the bubble.
func (e *Engine) InBubble() bool {
	// This is enough for the stack's header line, where "synctest" follows the goroutine's number and state.
	head := make([]byte, 96)
	line, _, _ := strings.Cut(string(head[:runtime.Stack(head, false)]), "\n")
	return (e.link != nil || e.Recording()) && strings.Contains(line, "synctest")
}
