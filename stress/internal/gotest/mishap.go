package gotest

import (
	"bufio"
	"errors"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
)

// mishaps is what go test and ginkgo print, also under -json, when more is wrong than the failed specs show, or when
// specs have not run.
var mishaps = []string{
	"WARNING: DATA RACE", "[build failed]", "[setup failed]", "Failed to compile ", "Interrupted by ", "Suite Timeout", "Ginkgo timed out", "*** Test killed",
	"[ABORTED]", "Detected Programmatic Focus",
}

// crashes begin a line. A controller's log may have them further in, when it has recovered from a panic.
var crashes = regexp.MustCompile(`^(\{.*"Output":")?(panic|fatal error): `)

// mishapIn returns the first sign of such trouble in a file of output, or "".
func mishapIn(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }() // it is only read
	for lines := bufio.NewReader(file); err == nil; {
		var line string
		line, err = lines.ReadString('\n')
		if i := slices.IndexFunc(mishaps, func(sign string) bool { return strings.Contains(line, sign) }); i >= 0 {
			return strings.TrimSpace(mishaps[i]), nil
		}
		if crash := crashes.FindStringSubmatch(line); crash != nil {
			return crash[2], nil
		}
	}
	if errors.Is(err, io.EOF) {
		return "", nil
	}
	return "", err
}
