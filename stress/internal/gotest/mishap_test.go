package gotest

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestMishaps(t *testing.T) {
	for output, want := range map[string]string{
		"--- FAIL: TestA\nINFO Observed a panic: no\n":           "",
		"ok\nWARNING: DATA RACE\n":                               "WARNING: DATA RACE",
		"FAIL\tshop [build failed]":                              "[build failed]",
		`{"Action":"output","Output":"panic: test timed out\n"}`: "panic",
	} {
		file := filepath.Join(t.TempDir(), "output")
		written := os.WriteFile(file, []byte(output), 0o600)
		if got, err := mishapIn(file); got != want || errors.Join(written, err) != nil {
			t.Errorf("%q: got %q, %v", output, got, err)
		}
	}
}
