package gocmd

import (
	"regexp"
	"strings"
)

// Selects reports whether go test runs a test or subtest under a pattern of -run.
func Selects(pattern, test string) bool {
	names := strings.Split(test, "/")
alternatives:
	for _, alternative := range splitOutsideBrackets(pattern, '|') {
		levels := splitOutsideBrackets(alternative, '/')
		for i := range min(len(levels), len(names)) {
			// Go writes a space in a subtest's name as an underscore. It refuses a bad pattern before any test runs.
			if matches, _ := regexp.MatchString(strings.ReplaceAll(levels[i], " ", "_"), names[i]); !matches {
				continue alternatives
			}
		}
		return true
	}
	return false
}

// splitOutsideBrackets splits a pattern at each separator that is not escaped, in a group or in a character class.
func splitOutsideBrackets(pattern string, separator byte) (parts []string) {
	start, groups, inClass := 0, 0, false
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case c == '[' || inClass:
			inClass = c != ']'
		case c == '(':
			groups++
		case c == ')':
			groups--
		case c == separator && groups == 0:
			parts = append(parts, pattern[start:i])
			start = i + 1
		}
	}
	return append(parts, pattern[start:])
}
