// Package secrets masks the values of Secrets and of credentials in text, in whatever way they were printed.
//
// Searching for the encoded values would miss fragments of them. Instead, the package decodes the
// text in each supported encoding, and looks up every position in an index of the values.
package secrets

import (
	"index/suffixarray"
	"maps"
	"regexp"
	"slices"
	"strings"
)

const (
	// shortest is the minimum length of a masked value. Masking a value such as "1" would ruin every log.
	shortest = 4
	// window is the shortest fragment of a longer value that is masked. Shorter fragments would match common words.
	window = 12

	// Blot replaces each masked value.
	Blot = "[secret]"
)

// Set is a set of secret values. The zero value is an empty set.
type Set struct {
	values map[string]bool
	// pieces has each short value whole, and every window-sized substring of the longer ones.
	pieces map[string]bool
	// lengths maps the first bytes of a piece to a bit set of the lengths of the pieces that start with them.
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
		// Gomega indents each line of a key or certificate. A line shorter than window, often the last, needs its own piece.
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

// Mask replaces the set's values in text with Blot. It runs in time linear in the length of text.
func (s *Set) Mask(text string) string { return s.MaskUnless(text, func(string) bool { return false }) }

// MaskUnless is like Mask, but keeps each match for which isPublic returns true.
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

// hide marks the bytes of the text that decode to a piece in this reading.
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

// excerpt matches the few characters that Gomega shows around the place where two strings differ.
var excerpt = regexp.MustCompile(`"\.\.\.([^"\n]{4,12}?)(?:\.\.\.)?"|"([^"\n]{4,12}?)\.\.\."`)

func (s *Set) hideExcerpts(text string, hidden []bool) {
	if !strings.Contains(text, `..."`) && !strings.Contains(text, `"...`) {
		return
	}
	index := suffixarray.New([]byte(strings.Join(slices.Collect(maps.Keys(s.values)), "\x00")))
	for _, m := range excerpt.FindAllStringSubmatchIndex(text, -1) {
		// The group that did not match has the indexes -1.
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
