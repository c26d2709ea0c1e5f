// Package cireport reads which specs ran and failed from the files that CI keeps.
package cireport

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/userfile"
)

const (
	maxSize = 512 * userfile.MiB
	// maxLine is how much of a line is read. Longer ones are dumps of objects.
	maxLine = 64 << 10
	// keptLines is how many of the source lines that a case mentions are kept, the last ones. A failure comes after its logs.
	keptLines = 4 << 10
)

// Case is a spec that ran.
type Case struct {
	// Package is an import path or a folder on the CI machine, or empty.
	Package string
	Name    string
	Failed  bool
	// Lines is the source lines that its output mentions, as file:number, each before a newline.
	Lines string
	// Process is the parallel process that ran it, where the file tells.
	Process int
	// Unordered is set if the file does not tell when it ran.
	Unordered bool
	// Seed is Ginkgo's, or 0 if the file does not tell. With RandomizeAll, it shuffles the specs within their containers too.
	Seed         int64
	RandomizeAll bool
}

// Read reads a JUnit file, a Ginkgo JSON report, or what go test or ginkgo printed, with or
// without -json. At least one case has failed.
func Read(path string) (cases []Case, err error) {
	err = userfile.Stream(path, maxSize, func(r io.Reader) error {
		if cases, err = parse(r); err == nil && !anyFailed(cases) {
			err = fmt.Errorf("none of its specs failed (it has %d), so there is nothing to hunt", len(cases))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		return nil
	})
	return cases, err
}

var (
	xmlStart  = regexp.MustCompile(`^\s*<`)
	jsonStart = regexp.MustCompile(`^\s*\[\s*[{\]]`)
)

func parse(file io.Reader) ([]Case, error) {
	r := bufio.NewReaderSize(file, maxLine)
	switch head, _ := r.Peek(maxLine); { // the reading that follows has the error
	case xmlStart.Match(head):
		return parseJUnit(r)
	case jsonStart.Match(head):
		return parseGinkgoReport(r)
	}
	cases, err := parseLog(r)
	if err == nil && len(cases) == 0 {
		err = errors.New("names no test: it is not a JUnit file or a Ginkgo JSON report, nor a log of go test or ginkgo with a failure, nor a failure from Prow")
	}
	return cases, err
}

func anyFailed(cases []Case) bool {
	return slices.ContainsFunc(cases, func(c Case) bool { return c.Failed })
}

var sourceLine = regexp.MustCompile(`[^\s\pZ/\\"'(]+\.go:\d+`)

// mention notes the source lines in a line of the case's output.
func (c *Case) mention(text string) {
	for rest := text; strings.Contains(rest, ".go:"); {
		// The pattern is slow, so it gets only what is near.
		const longestName = 255
		at := strings.Index(rest, ".go:")
		end := min(len(rest), at+len(".go:1234567"))
		if line := sourceLine.FindString(rest[max(0, at-longestName):end]); line != "" && !c.Mentions([]string{line}) {
			c.Lines = c.Lines[max(0, len(c.Lines)-keptLines):] + line + "\n"
		}
		rest = rest[at+len(".go:"):]
	}
}

// Mentions reports whether the case failed at the first of the lines, given as file:number.
func (c Case) Mentions(lines []string) bool {
	return len(lines) > 0 && (strings.HasPrefix(c.Lines, filepath.Base(lines[0])+"\n") || strings.Contains(c.Lines, "\n"+filepath.Base(lines[0])+"\n"))
}

// In reports whether the case may be of the package with that import path and folder.
// CI's checkout is elsewhere, so only the ends of folders can be compared.
func (c Case) In(importPath, dirInModule string) bool {
	return c.Package == importPath || dirInModule != "." && strings.HasSuffix(c.Package, "/"+dirInModule)
}

// XML cannot hold an escape, so writers drop or replace it. gh spells it out.
var colour = regexp.MustCompile(`([\x1b\x{fffd}]|\^\[)\[[0-9;]*m`)

// Uncoloured returns text without a terminal's colour codes.
func Uncoloured(text string) string {
	if !strings.ContainsAny(text, "\x1b\ufffd^") {
		return text
	}
	return colour.ReplaceAllString(text, "")
}
