// Package cireport reads which specs ran and failed from the files that CI keeps.
package cireport

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/userfile"
)

const maxSize = 512 * userfile.MiB

// Case is a spec that ran.
type Case struct {
	// Package is an import path or a folder on the CI machine, or empty.
	Package string
	Name    string
	Failed  bool
	// Output is the failure's text, with its lines.
	Output string
	// Process is the parallel process that ran it, where the file tells.
	Process int
}

// Read reads a JUnit file, a Ginkgo JSON report or the output of go test -json. The
// cases are in the order in which they ran. At least one has failed.
func Read(path string) ([]Case, error) {
	text, err := userfile.Read(path, maxSize)
	if err != nil {
		return nil, err
	}
	cases, err := parse(text)
	if err == nil && !slices.ContainsFunc(cases, func(c Case) bool { return c.Failed }) {
		err = fmt.Errorf("none of its specs failed (it has %d), so there is nothing to hunt", len(cases))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return cases, nil
}

func parse(text []byte) ([]Case, error) {
	switch text = bytes.TrimSpace(text); {
	case bytes.HasPrefix(text, []byte("<")):
		return parseJUnit(text)
	case bytes.HasPrefix(text, []byte("[")):
		return parseGinkgo(text)
	case bytes.Contains(text, []byte(`"Action"`)):
		return parseGoTest(text)
	}
	return nil, errors.New("not a JUnit file, a Ginkgo JSON report or the output of go test -json")
}

var sourceLine = regexp.MustCompile(`[^\s\pZ/\\"'(]+\.go:\d+`)

// Mentions reports whether the case failed at one of the lines, given as file:number.
func (c Case) Mentions(lines []string) bool {
	mentioned := sourceLine.FindAllString(c.Output, -1)
	return len(lines) > 0 && slices.Contains(mentioned, filepath.Base(lines[0]))
}

// In reports whether the case may be of the package with that import path and folder.
// CI's checkout is elsewhere, so only the ends of folders can be compared.
func (c Case) In(importPath, dirInModule string) bool {
	return c.Package == importPath || dirInModule != "." && strings.HasSuffix(c.Package, "/"+dirInModule)
}

var ginkgoFailure = regexp.MustCompile(`(?m)^\s*\[(?:FAIL|PANICKED!?|TIMEDOUT)\] (.+)\n\s*(\S+\.go:\d+)`)

// ginkgoFailures reads the summary that a Ginkgo suite prints inside its one Go test.
func ginkgoFailures(test Case) []Case {
	_, summary, ok := strings.Cut(Uncoloured(test.Output), "Summarizing ")
	if !ok {
		return []Case{test}
	}
	var cases []Case
	for _, m := range ginkgoFailure.FindAllStringSubmatch(summary, -1) {
		cases = append(cases, Case{Package: test.Package, Name: strings.TrimSpace(m[1]), Failed: true, Output: m[2]})
	}
	return cases
}

// XML cannot hold an escape, so writers drop or replace it.
var colour = regexp.MustCompile(`[\x1b\x{fffd}]\[[0-9;]*m`)

// Uncoloured returns text without a terminal's colour codes.
func Uncoloured(text string) string { return colour.ReplaceAllString(text, "") }
