package engine

import (
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A test that is silent may be asleep, which waits for nothing, or blocked until an actor has
// moved. Its goroutine shows which.

const (
	// minSilence is how long the test is silent before we look, and between two looks: a look
	// stops the world for a few milliseconds.
	minSilence = 60 * time.Millisecond
	// busySilence is how long a test that computes or talks to a server does so before it counts as
	// waiting. On a loaded machine that takes a while with no wait at all.
	busySilence = time.Second
	maxStacks   = 8 << 20
)

// silence is where the test was last found.
type silence struct {
	looked, since time.Time
	where         string
	stacks        []byte
}

// noticeSilence begins or ends a silent wait. Only the pacing goroutine calls it.
func (e *Engine) noticeSilence() {
	t, s, now := &e.test, &e.test.silence, time.Now()
	e.mu.Lock()
	acted, w, afterRead := t.acted, t.currentWait(now), t.lastCall != nil && !t.lastCall.point.IsWrite()
	silentNow := t.held == 0 && len(t.waits) == 0 && (w == nil || w.kind == silent) && !e.heldUntil(now).Before(now)
	e.mu.Unlock()
	if !silentNow || now.Sub(latest(acted, s.looked)) < minSilence {
		return
	}
	if s.stacks == nil {
		s.stacks = make([]byte, maxStacks)
	}
	where, waitsAfter := findTest(string(s.stacks[:runtime.Stack(s.stacks, true)]), afterRead)
	s.looked = time.Now()
	if where != s.where || s.since.Before(acted) {
		s.where, s.since = where, now
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	if !t.acted.Equal(acted) || t.own != nil && t.own.id == where {
		return
	}
	e.leaveOwnWait(now)
	if where != "" && now.Sub(s.since) >= waitsAfter {
		t.own = &wait{kind: silent, id: where, line: where, began: s.since.Add(-minSilence), unpolled: true}
		e.recordWaiting(t.own)
	}
}

var (
	runsTest    = []string{"testing.tRunner(", "internal.(*Suite).runNode.func", ".TestMain("}
	awaitsTests = []string{"testing.(*T).Run(", "testing.(*M).Run(", "testing.(*T).Parallel(", "testing.tRunner.func1(", "internal.(*Suite).runNode(", "testing/synctest.Test("}
	sleepLength = regexp.MustCompile(`\ntime\.Sleep\((0x[0-9a-f]+)`)
	testLine    = regexp.MustCompile(`\n\t(.+_test\.go):(\d+)`)
)

// findTest returns the line at which the test stands, and how long it must stand there to be
// waiting. The line is empty if the test is not waiting at all.
func findTest(stacks string, afterRead bool) (where string, waitsAfter time.Duration) {
	for _, stack := range strings.Split(stacks, "\n\n") {
		has := func(text string) bool { return strings.Contains(stack, text) }
		at := testLine.FindStringSubmatch(stack)
		if at == nil || !slices.ContainsFunc(runsTest, has) || slices.ContainsFunc(awaitsTests, has) {
			continue
		}
		where = at[1] + ":" + at[2]
		state, _, _ := strings.Cut(stack, "\n")
		if asleep := sleepLength.FindStringSubmatch(stack); asleep != nil {
			// Only a loop is still there when the sleep is long over.
			length, _ := strconv.ParseInt(asleep[1], 0, 64)
			return where, time.Duration(length)*3/2 + minSilence
		}
		switch {
		case strings.Contains(state, "[run"), has("net/http."):
			return where, busySilence
		case afterRead && has("apimachinery/pkg/util/wait."):
			// It is between two polls, and its next call will show that.
			return where, busySilence
		case strings.Contains(state, "[chan receive") && strings.Contains(sourceLine(at[1], at[2]), "<-time.After("):
			return "", 0
		}
		return where, 0
	}
	return "", 0
}

func sourceLine(file, number string) string {
	text, _ := os.ReadFile(file) // without its source, the test counts as waiting
	lines := strings.Split(string(text), "\n")
	if n, _ := strconv.Atoi(number); n >= 1 && n <= len(lines) {
		return lines[n-1]
	}
	return ""
}
