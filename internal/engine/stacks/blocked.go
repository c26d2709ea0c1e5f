package stacks

import (
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// MinSilence is how long the test must be silent before its stack is read, and between two readings. Each
	// stops the world for a few milliseconds.
	MinSilence = 60 * time.Millisecond
	// busySilence is how long a test that computes or talks to a server does so before it counts as
	// waiting. On a loaded machine that takes a while with no wait at all.
	busySilence = time.Second
)

var (
	runsTest    = []string{"testing.tRunner(", "internal.(*Suite).runNode.func", ".TestMain("}
	awaitsTests = []string{"testing.(*T).Run(", "testing.(*M).Run(", "testing.(*T).Parallel(", "testing.tRunner.func1(", "internal.(*Suite).runNode(", "testing/synctest.Test("}
	sleepLength = regexp.MustCompile(`\ntime\.Sleep\((0x[0-9a-f]+)`)
	testLine    = regexp.MustCompile(`\n\t(.+_test\.go):(\d+)`)
)

// FindTest returns the line at which the test stands, and how long it must stand there to be
// waiting. The line is empty if the test is not waiting at all.
func FindTest(stacks string, afterRead bool) (where string, waitsAfter time.Duration) {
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
			return where, time.Duration(length)*3/2 + MinSilence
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
