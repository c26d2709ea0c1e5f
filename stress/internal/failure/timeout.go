package failure

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/unflake/unflake/internal/engine"
)

// minQuiet is how long nothing must have been held before a wait that could not be
// given overtime counts as never ending.
const minQuiet = time.Second

var (
	statedWait   = regexp.MustCompile(`^Timed out\b.*? after ([\d.]+s)\.`)
	overallLimit = regexp.MustCompile(`^Context was cancelled|^A (spec|node|suite) timeout|(?i:deadline ?exceeded|exceed context deadline)`)
	timeoutWords = regexp.MustCompile(`(?i)timed? ?out|deadline ?exceeded|never satisfied|\b(after|within) [\d.]+ ?m?s`)
)

// timedOutWait returns the span of the wait that ran out, if that is what failed.
func timedOutWait(trace engine.Trace, raw Raw, site statement) (began, end time.Duration, ok bool) {
	message := strings.TrimSpace(raw.Message)
	if raw.Hung || assertionOf(raw) != "" || strings.HasPrefix(message, "Failed after") {
		return 0, 0, false
	}
	before := slices.DeleteFunc(slices.Clone(trace), func(e engine.Event) bool { return e.At > raw.At })
	lines := strings.SplitN(message, "\n", 6)
	head := strings.Join(lines[:min(5, len(lines))], "\n")
	if (overallLimit.MatchString(head) || site.overdue && site.poll == nil) && !strings.HasPrefix(message, "Timed out") {
		// Such a limit may span the whole spec, and every hold then counts against it.
		if i := slices.IndexFunc(before, func(e engine.Event) bool { return e.Actor == engine.ActorTest }); i >= 0 {
			began = before[i].At
		}
		return began, raw.At, true
	}
	if m := statedWait.FindStringSubmatch(message); m != nil {
		if e, ok := before.Last(engine.TimedOut); ok {
			return e.At - e.Took, e.At, true
		}
		length, _ := time.ParseDuration(m[1])
		return raw.At - length, raw.At, true
	}

	// A wait of the suite's own: it began with the test's last new call.
	var calls []engine.Event
	for _, e := range before {
		if e.Type == engine.Passed && e.Kind == engine.KindTest {
			if calls = append(calls, e); !e.Repeat {
				began = e.Sent()
			}
		}
	}
	return began, raw.At, site.timerCase || site.overdue || timeoutWords.MatchString(head) || polledInVain(calls) || polledOnce(calls, site)
}

// polledOnce reports whether the test failed on leaving a timed loop after one call. A hold
// can use up the whole wait there, and the trace then shows no polling.
func polledOnce(calls []engine.Event, site statement) bool {
	if len(calls) == 0 || calls[len(calls)-1].Repeat {
		return false
	}
	poll := statementAt(calls[len(calls)-1].Line).poll
	return poll != nil && poll != site.poll
}

// polledInVain reports whether the test's last call, outside Gomega's waits, only saw again what it had seen.
func polledInVain(calls []engine.Event) bool {
	if len(calls) < 2 || !calls[len(calls)-1].Repeat || calls[len(calls)-1].InWait {
		return false
	}
	last := calls[len(calls)-1]
	for _, e := range slices.Backward(calls[:len(calls)-1]) {
		if e.Site == last.Site {
			return e.Version == last.Version && e.Code == last.Code
		}
	}
	return false
}

// slowFrom is the moment after which a release makes a timed-out wait slow and no
// race: half of the timeout must be left.
func slowFrom(trace engine.Trace, began, end time.Duration) time.Duration {
	half := began + (end-began)/2
	if e, ok := trace.Last(engine.TimedOut); ok && e.At == end {
		return half
	}
	return min(half, end-minQuiet)
}

func heldBetween(trace engine.Trace, from, to time.Duration) bool {
	return slices.ContainsFunc(trace, func(e engine.Event) bool { return e.Type == engine.Held && e.At < to && e.End() > from })
}
