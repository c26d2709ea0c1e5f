// Package secrets masks the values of Secrets and of credentials in text, in whatever way they were printed.
//
// It does not encode the values and search for them, which would miss a part of one. It decodes the text in each
// way, and looks every place up in the values.
package secrets

import (
	"index/suffixarray"
	"maps"
	"regexp"
	"slices"
	"strings"
)

const (
	// shortest keeps values such as "1" from blotting out every log.
	shortest = 4
	// window is the shortest part of a longer value that is masked. Shorter ones are common words.
	window = 12

	// Blot stands where a value was.
	Blot = "[secret]"
)

// Set is the values of Secrets. The zero Set has none.
type Set struct {
	values map[string]bool
	// pieces has the short values whole, and each window of the others.
	pieces map[string]bool
	// lengths has, by the first bytes of pieces, a bit for each of their lengths.
	lengths map[string]uint16
}

// Add adds values.
func (s *Set) Add(values [][]byte) {
	if s.values == nil {
		s.values, s.pieces, s.lengths = map[string]bool{}, map[string]bool{}, map[string]uint16{}
	}
	for _, value := range values {
		whole := string(value)
		if s.values[whole] {
			continue
		}
		s.values[whole] = true
		s.addPieces(whole)
		// Gomega indents each line of a key or a certificate, and the last may be short.
		for line := range strings.Lines(whole) {
			if line = strings.TrimSpace(line); len(line) < window {
				s.addPieces(line)
			}
		}
	}
}

func (s *Set) addPieces(value string) {
	length := min(len(value), window)
	for i := 0; length >= shortest && i+length <= len(value); i++ {
		s.pieces[value[i:i+length]] = true
		s.lengths[value[i:i+shortest]] |= 1 << length
	}
}

// Mask returns text without the values, in time that is proportional to the text.
func (s *Set) Mask(text string) string { return s.MaskUnless(text, func(string) bool { return false }) }

// MaskUnless is Mask for a text in which some of what would be masked is known to be public.
func (s *Set) MaskUnless(text string, isPublic func(string) bool) string {
	if len(s.pieces) == 0 {
		return text
	}
	hidden := make([]bool, len(text))
	for _, read := range readings {
		read(text, func(r reading) { s.hide(r, hidden) })
	}
	s.hideExcerpts(text, hidden)
	hideDumpRows(text, hidden)

	var masked strings.Builder
	for from, to := 0, 0; from < len(text); from = to {
		for to = from + 1; to < len(text) && hidden[to] == hidden[from] && text[to] != '\n' && text[from] != '\n'; {
			to++
		}
		if part := text[from:to]; !hidden[from] || part == "\n" || isPublic(part) {
			masked.WriteString(part)
		} else {
			masked.WriteString(Blot)
		}
	}
	return masked.String()
}

// hide marks the text that spells a piece in one reading.
func (s *Set) hide(r reading, hidden []bool) {
	done := 0
	for i := 0; i+shortest <= len(r.bytes); i++ {
		lengths := s.lengths[string(r.bytes[i:i+shortest])]
		for n := shortest; lengths>>n != 0 && i+n <= len(r.bytes); n++ {
			if lengths&(1<<n) != 0 && s.pieces[string(r.bytes[i:i+n])] && !r.isInsideAWord(i, i+n) {
				from, to := r.spans[i].from, r.spans[i+n-1].to
				fill(hidden, max(from, done), to)
				done = max(done, to)
			}
		}
	}
}

func fill(hidden []bool, from, to int) {
	for i := from; i < to; i++ {
		hidden[i] = true
	}
}

// excerpt is how Gomega shows the few characters around the place where two strings differ.
var excerpt = regexp.MustCompile(`"\.\.\.([^"\n]{4,12}?)(?:\.\.\.)?"|"([^"\n]{4,12}?)\.\.\."`)

func (s *Set) hideExcerpts(text string, hidden []bool) {
	if !strings.Contains(text, `..."`) && !strings.Contains(text, `"...`) {
		return
	}
	index := suffixarray.New([]byte(strings.Join(slices.Collect(maps.Keys(s.values)), "\x00")))
	for _, m := range excerpt.FindAllStringSubmatchIndex(text, -1) {
		// Of the two groups, the one that did not match has -1.
		from, to := max(m[2], m[4]), max(m[3], m[5])
		if index.Lookup([]byte(text[from:to]), 1) != nil {
			fill(hidden, from, to)
		}
	}
}

var dumpRow = regexp.MustCompile(`[0-9a-f]{8}  ((?:[0-9a-f]{2} +)+\|.*\|)`)

// hideDumpRows hides both columns of a hex dump's row if any of it is hidden.
func hideDumpRows(text string, hidden []bool) {
	start := 0
	for line := range strings.Lines(text) {
		if slices.Contains(hidden[start:start+len(line)], true) {
			for _, m := range dumpRow.FindAllStringSubmatchIndex(line, -1) {
				fill(hidden, start+m[2], start+m[3])
			}
		}
		start += len(line)
	}
}
