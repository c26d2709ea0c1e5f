package engine

import (
	"runtime"
	"strings"
)

// InBubble reports whether this goroutine has the fake clock of testing/synctest, and so must not meet the engine's
// clock and channels. An engine with no runner may itself be in the bubble.
func (e *Engine) InBubble() bool {
	// The goroutine's header has its number and state before that word.
	head := make([]byte, 96)
	line, _, _ := strings.Cut(string(head[:runtime.Stack(head, false)]), "\n")
	return e.link != nil && strings.Contains(line, "synctest")
}
