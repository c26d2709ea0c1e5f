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
	// MinSilence is how long the test must be inactive before its stack is read, and the minimum time between readings.
	// Each reading stops the world for a few milliseconds.
	MinSilence = 60 * time.Millisecond
	// busySilence is how long a test may compute or talk to a server before it counts as waiting. On a loaded machine,
	// such work takes a while even with no wait.
	busySilence = time.Second
)

var (
	runsTest    = []string{"testing.tRunner(", "internal.(*Suite).runNode.func", ".TestMain("}
	awaitsTests = []string{"testing.(*T).Run(", "testing.(*M).Run(", "testing.(*T).Parallel(", "testing.tRunner.func1(", "internal.(*Suite).runNode(", "testing/synctest.Test("}
	sleepLength = regexp.MustCompile(`\ntime\.Sleep\((0x[0-9a-f]+)`)
	testLine    = regexp.MustCompile(`\n\t(.+_test\.go):(\d+)`)
)

// FindTest returns the test's current line, and how long the test must stay there to count as waiting. The line is
// empty if the test is not waiting at all.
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
			// If the test is still on this line well after the sleep should have ended, it is in a loop.
			length, _ := strconv.ParseInt(asleep[1], 0, 64)
			return where, time.Duration(length)*3/2 + MinSilence
		}
		switch {
		case strings.Contains(state, "[run"), has("net/http."):
			return where, busySilence
		case afterRead && has("apimachinery/pkg/util/wait."):
			// The test is between two polls, and its next call will reveal the loop.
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
