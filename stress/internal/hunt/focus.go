package hunt

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/unflake/unflake/stress/internal/report/cireport"
)

// logMarks is what Ginkgo and go test put around and into a spec's text.
var logMarks = regexp.MustCompile(`\[(FAIL|FAILED|PANICKED!?|TIMEDOUT|INTERRUPTED|ABORTED|It|(Just)?(Before|After)(Each|All)|DeferCleanup[^\]]*)\]|^\W*--- FAIL:|•`)

// bare returns text from a log as a spec's name would be, but for what surrounds that.
func bare(text string) string {
	return strings.Join(strings.Fields(logMarks.ReplaceAllString(cireport.Uncoloured(text), " ")), " ")
}

// names finds specs by what people type and what logs print.
type names struct {
	all   []string
	bare  []string
	exact map[string]int
}

func newNames(all []string) names {
	n := names{all: all, exact: map[string]int{}}
	for i, name := range all {
		n.bare = append(n.bare, bare(name))
		n.exact[n.bare[i]] = i
	}
	return n
}

// focus returns the specs that a regular expression matches or, taken as text, that
// hold it. Failing that, it is a line from a log with a spec's whole name inside.
func (n names) focus(text string) []int {
	// What does not compile can still be pasted text.
	pattern, _ := regexp.Compile(text)
	plain := bare(text)
	var found []int
	for i, name := range n.all {
		if pattern != nil && pattern.MatchString(name) || plain != "" && strings.Contains(n.bare[i], plain) {
			found = append(found, i)
		}
	}
	if i, ok := n.within(text); len(found) == 0 && ok {
		return []int{i}
	}
	return found
}

// within returns the spec with the longest name that stands in text as whole words.
func (n names) within(text string) (index int, ok bool) {
	const maxWords = 200
	words := strings.Fields(bare(text))
	words = words[:min(len(words), maxWords)]
	for length := len(words); length > 0; length-- {
		for from := 0; from+length <= len(words); from++ {
			if index, ok = n.exact[strings.Join(words[from:from+length], " ")]; ok {
				return index, true
			}
		}
	}
	return 0, false
}

// twins returns the spec that text names, and those with the same text. A log cannot tell them apart.
func (n names) twins(text string) (found []int) {
	i, ok := n.within(text)
	for first := i; ok; i, ok = n.exact[fmt.Sprintf("%s #%d", n.bare[first], len(found)+1)] {
		found = append(found, i)
	}
	return found
}
