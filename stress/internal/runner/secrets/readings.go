package secrets

import (
	"cmp"
	"iter"
	"strconv"
	"strings"
)

// reading is a text decoded in one encoding. spans maps each decoded byte back to its place in the text.
type reading struct {
	bytes []byte
	spans []span
	// legible is set if the encoding is human-readable.
	legible bool
}

type span struct{ from, to int }

func (r *reading) add(b byte, from, to int) {
	r.bytes = append(r.bytes, b)
	r.spans = append(r.spans, span{from, to})
}

// isInsideAWord reports whether a range of bytes is a short word within a longer one, as Type is in
// TypeMeta. Masking it would garble the message, and the surrounding letters would reveal the value anyway.
func (r reading) isInsideAWord(from, to int) bool {
	isLetter := func(i int) bool { return i >= 0 && i < len(r.bytes) && 'a' <= r.bytes[i]|' ' && r.bytes[i]|' ' <= 'z' }
	for i := from; i < to; i++ {
		if !isLetter(i) {
			return false
		}
	}
	// In plain text, the n of \n looks like part of the next word. asQuoted decodes the escape, so that word is still masked.
	return r.legible && to-from <= longestWord && (isLetter(from-1) || isLetter(to))
}

// longestWord is the length of "Namespace". A longer value is unlikely to be part of a word by chance.
const longestWord = 9

// readings has a decoder for each supported encoding. Each calls found with the ways in which the text can be decoded.
var readings = []func(text string, found func(reading)){asText, asQuoted, asBase64, asHex, asDecimals, asHexBytes}

func asText(text string, found func(reading)) {
	r := reading{bytes: []byte(text), spans: make([]span, len(text)), legible: true}
	for i := range r.spans {
		r.spans[i] = span{i, i + 1}
	}
	found(r)
}

// asQuoted undoes the escapes of Go and of JSON.
func asQuoted(text string, found func(reading)) {
	if !strings.Contains(text, `\`) {
		return
	}
	r := reading{legible: true}
	for from := 0; from < len(text); {
		spelt, to := text[from:from+1], from+1
		if char, multibyte, rest, err := strconv.UnquoteChar(text[from:], '"'); err == nil && spelt == `\` {
			spelt, to = string([]byte{byte(char)}), len(text)-len(rest)
			if multibyte {
				spelt = string(char)
			}
		}
		for i := range len(spelt) {
			r.add(spelt[i], from, to)
		}
		from = to
	}
	found(r)
}

// digits has the value of each character of an alphabet, and -1 for all others.
type digits [256]int

func digitsOf(alphabets ...string) (d digits) {
	for i := range d {
		d[i] = -1
	}
	for _, alphabet := range alphabets {
		for value, char := range alphabet {
			d[char] = value
		}
	}
	return d
}

const alphanumerics = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

var (
	base64Digits = digitsOf(alphanumerics+"+/", alphanumerics+"-_")
	hexDigits    = digitsOf("0123456789abcdef", "0123456789ABCDEF")
	wordChars    = digitsOf(alphanumerics)
)

// runs yields the maximal spans of text that consist only of these digits.
func (d *digits) runs(text string) iter.Seq[span] {
	return func(yield func(span) bool) {
		from := 0
		for i := 0; i <= len(text); i++ {
			if i < len(text) && d[text[i]] >= 0 {
				continue
			}
			if i > from && !yield(span{from, i}) {
				return
			}
			from = i + 1
		}
	}
}

func asBase64(text string, found func(reading)) { asBits(text, &base64Digits, 6, found) }

func asHex(text string, found func(reading)) { asBits(text, &hexDigits, 4, found) }

// asBits decodes each run of digits from every offset at which a byte can begin, because a run
// may be truncated anywhere. The standard decoders do not report which digits encode each byte.
func asBits(text string, d *digits, bitsPerDigit int, found func(reading)) {
	var r reading
	// A byte can begin at every second bit in base64, and at every digit in hex.
	step := cmp.Or(8%bitsPerDigit, bitsPerDigit)
	for run := range d.runs(text) {
		for skip := 0; skip < 8 && (run.to-run.from)*bitsPerDigit >= 8*shortest; skip += step {
			r.bytes, r.spans = r.bytes[:0], r.spans[:0]
			pending, bits, from := 0, -skip, run.from
			for i := run.from; i < run.to; i++ {
				pending = pending<<bitsPerDigit | d[text[i]]
				if bits += bitsPerDigit; bits >= 8 {
					bits -= 8
					r.add(byte(pending>>bits), from, i+1)
					from = i + 1 - min(bits, 1)
				}
			}
			found(r)
		}
	}
}

// asDecimals reads a list of bytes as %v and Gomega print it.
func asDecimals(text string, found func(reading)) {
	asNumbers(text, found, func(word string) (string, int, bool) { return word, 10, len(word) <= 3 })
}

// asHexBytes reads a list of bytes as %#v, "% x" and a hex dump print it.
func asHexBytes(text string, found func(reading)) {
	// The text column of a hex dump may have words that look like bytes, so blank it first.
	asNumbers(blankDumpText(text), found, func(word string) (string, int, bool) {
		number, prefixed := strings.CutPrefix(word, "0x")
		return number, 16, len(number) == 2 || prefixed
	})
}

func blankDumpText(text string) string {
	var blanked strings.Builder
	for line := range strings.Lines(text) {
		if from := strings.Index(line, "  |"); from >= 0 && dumpRow.MatchString(line) {
			line = line[:from] + strings.Repeat(" ", len(line)-from)
		}
		blanked.WriteString(line)
	}
	return blanked.String()
}

// asNumbers decodes the words that are byte values. It skips all others, such as the offsets in a hex dump.
func asNumbers(text string, found func(reading), number func(word string) (digits string, base int, ok bool)) {
	var r reading
	for word := range wordChars.runs(text) {
		if digits, base, ok := number(text[word.from:word.to]); ok {
			if value, err := strconv.ParseUint(digits, base, 8); err == nil {
				r.add(byte(value), word.from, word.to)
			}
		}
	}
	found(r)
}
