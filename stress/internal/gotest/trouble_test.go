package gotest

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestTrouble(t *testing.T) {
	for output, want := range map[string]Trouble{
		"Random Seed: 1\nINFO Observed a panic: no\nFAIL! -- 1 Failed\n":                                   {},
		"Random Seed: 1\nFAIL! - Suite Timeout Elapsed -- 1 Failed\n":                                      {Sign: "FAIL! -"},
		"[1] A - 1/1 specs • SUCCESS! 1s\n[1] B - 2/2 specs •\n":                                           {Unfinished: 1},
		"ok\nWARNING: DATA RACE\n":                                                                         {Sign: "WARNING: DATA RACE"},
		"FAIL\tshop [build failed]":                                                                        {Sign: "[build failed]"},
		`{"Action":"output","Output":"panic: test timed out\n"}`:                                           {Sign: "panic"},
		"There were failures detected in the following suites:\n  a ./a\n  b ./b\n\n  Test Suite Failed\n": {FailedSuites: 2},
	} {
		var got Trouble
		file := filepath.Join(t.TempDir(), "output")
		if err := errors.Join(os.WriteFile(file, []byte(output), 0o600), got.read(file)); got != want || err != nil {
			t.Errorf("%q: got %+v, %v", output, got, err)
		}
	}
}
