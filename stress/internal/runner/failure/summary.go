package failure

import (
	"fmt"
	"regexp"
	"strings"
)

// maxRunes is the length of a summary, which fits a terminal's line beside a file name.
const maxRunes = 140

var (
	gomegaNoise = regexp.MustCompile(`(?m)^The (function|matcher) passed to \w+ .*$|<[^<>\n]*>: ?|^\s*Error Trace:.*$|^\s*Error:\s*`)
	gomegaHead  = regexp.MustCompile(`^(Timed out|Failed|Context was cancelled) after [\d.]+s\.`)
)

// Summary puts the beginning of a failure's message into one line. Stored IDs depend on it, so it must not change.
func Summary(message string) string { return shorten(oneLine(message), maxRunes) }

func oneLine(message string) string {
	message, _, _ = strings.Cut(strings.TrimSpace(message), "\n\n")
	message = gomegaHead.ReplaceAllStringFunc(message, func(head string) string {
		if strings.HasPrefix(head, "Failed") {
			return "did not stay true:"
		}
		return "timed out:"
	})
	return strings.Join(strings.Fields(gomegaNoise.ReplaceAllString(message, "")), " ")
}

func shorten(text string, length int) string {
	if runes := []rune(text); len(runes) > length {
		return string(runes[:length-1]) + "…"
	}
	return text
}

var (
	// diffLine matches the lines that differ in the output of go-cmp and of testify. go-cmp pads them with no-break spaces at times.
	diffLine  = regexp.MustCompile(`(?m)^[ \t]*([-+])[\s\x{a0}]+(\S.*)$`)
	addedLine = regexp.MustCompile(`(?m)^[ \t]*\+[\s\x{a0}]`)
	// matcherMessage matches the first line that is Gomega's own.
	matcherMessage = regexp.MustCompile(`(?m)^(The (function|matcher) passed to |Expected\b|Unexpected error)`)
	// errorDump matches the fields of an error, which Gomega prints after the error's own text.
	errorDump   = regexp.MustCompile(`(?s)((?:but got(?: an error)?|Unexpected error|following error):\n.*?)\n\s*\{\n.*|(Unexpected error: [^\n]+)\n\s*<.*`)
	emptyString = regexp.MustCompile(`(?m)<string>: $`)
	// relation matches the line between the two values of one of Gomega's messages.
	relation = regexp.MustCompile(`(?m)^(not )?to \w.*$`)
)

// Difference is Summary for a message that fits. Of a longer one it keeps the part in which the two values differ.
func Difference(message string) string {
	message = emptyString.ReplaceAllString(errorDump.ReplaceAllString(message, "$1$2"), `<string>: ""`)
	message = withShortAnnotation(message)
	if len([]rune(oneLine(message))) <= maxRunes {
		return oneLine(message)
	}
	if lines := diffLine.FindAllStringSubmatch(message, -1); lines != nil {
		sides := map[string]string{}
		for _, line := range lines {
			sides[line[1]] += " " + line[2]
		}
		text := "the values differ:"
		for _, side := range []string{"-", "+"} {
			if sides[side] != "" {
				text += " " + side + " " + shorten(strings.Join(strings.Fields(sides[side]), " "), maxRunes)
			}
		}
		return text
	}
	where := relation.FindStringIndex(message)
	if where == nil || !strings.Contains(message[:where[0]], "Expected") {
		return shorten(oneLine(message), 2*maxRunes) // an error's reason comes last
	}
	head, actual, _ := strings.Cut(message[:where[0]], "Expected")
	got, want := withoutCommonStart(strings.Fields(oneLine(actual)), strings.Fields(oneLine(message[where[1]:])))
	text := fmt.Sprintf("%s Expected %s %s %s", oneLine(head), shorten(got, maxRunes/2), shorten(oneLine(message[where[0]:where[1]]), maxRunes/2), shorten(want, maxRunes/2))
	return strings.TrimSpace(text)
}

// withShortAnnotation keeps only the first line of what the spec had Gomega print before its own message. The rest
// is mostly a dump of objects, and a list in YAML would pass for a diff. A real diff, which has added lines, stays.
func withShortAnnotation(message string) string {
	own := matcherMessage.FindStringIndex(message)
	if own == nil {
		return message
	}
	head := gomegaHead.FindString(message)
	first, rest, _ := strings.Cut(strings.TrimSpace(message[len(head):own[0]]), "\n")
	if rest == "" || addedLine.MatchString(rest) {
		return message
	}
	return head + "\n" + first + "\n" + message[own[0]:]
}

// withoutCommonStart leaves out the words with which two values begin alike, but for the one that names the field.
func withoutCommonStart(a, b []string) (string, string) {
	common := 0
	for common < min(len(a), len(b)) && a[common] == b[common] {
		common++
	}
	if common < 2 {
		return strings.Join(a, " "), strings.Join(b, " ")
	}
	return "… " + strings.Join(a[common-1:], " "), "… " + strings.Join(b[common-1:], " ")
}
