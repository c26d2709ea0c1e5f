package cireport

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

type junitCase struct {
	Name     string      `xml:"name,attr"`
	Skipped  *struct{}   `xml:"skipped"`
	Failures []junitNote `xml:"failure"`
	Errors   []junitNote `xml:"error"`
	// Timeline is all that tells of a Ginkgo spec that passed on a retry.
	Timeline string `xml:"system-err"`
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// withoutControls replaces what XML may not hold, and some writers leave in.
var withoutControls = runes.Map(func(r rune) rune {
	if r < ' ' && r != '\t' && r != '\n' && r != '\r' {
		return '\ufffd'
	}
	return r
})

func parseJUnit(r io.Reader) (all []Case, err error) {
	dec := xml.NewDecoder(transform.NewReader(r, withoutControls))
	// The text is UTF-8 by now, whatever its header says.
	dec.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	pkg, inSuite := "", false
	for err == nil {
		var token xml.Token
		token, err = dec.Token()
		switch element, isStart := token.(xml.StartElement); {
		case !isStart:
		case strings.HasPrefix(element.Name.Local, "testsuite"):
			pkg, inSuite = cmp.Or(attribute(element, "package"), attribute(element, "name")), true
		case !inSuite:
			return nil, fmt.Errorf("not a JUnit file: it begins with <%s>", element.Name.Local)
		case element.Name.Local == "testcase":
			var tc junitCase
			if err = dec.DecodeElement(&tc, &element); err == nil && tc.Skipped == nil {
				all = append(all, tc.cases(pkg)...)
			}
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("not a JUnit file, or cut off: %w", err)
	}
	return all, nil
}

func attribute(element xml.StartElement, name string) string {
	if i := slices.IndexFunc(element.Attr, func(a xml.Attr) bool { return a.Name.Local == name }); i >= 0 {
		return element.Attr[i].Value
	}
	return ""
}

var failedAttempt = regexp.MustCompile(`Attempt #\d+ Failed`)

func (tc junitCase) cases(pkg string) []Case {
	// Of the writers, only Ginkgo keeps the order, and it begins each name with the node's type.
	ofGinkgo := strings.HasPrefix(tc.Name, "[")
	test := &test{Case: Case{Package: pkg, Name: tc.Name, Unordered: !ofGinkgo}}
	notes := slices.Concat(tc.Failures, tc.Errors)
	if ofGinkgo && len(notes) == 0 && failedAttempt.MatchString(Uncoloured(tc.Timeline)) {
		notes = []junitNote{{Text: tc.Timeline}}
	}
	for _, note := range notes {
		test.Failed = true
		for line := range strings.Lines(note.Message + "\n" + note.Text) {
			test.read(line)
		}
	}
	if ofGinkgo {
		return []Case{test.Case}
	}
	return test.cases()
}
