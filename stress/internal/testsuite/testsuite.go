// Package testsuite gives tests a user's project to hunt: a small module that knows
// nothing of unflake.
package testsuite

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Module is the path of the project's module.
const Module = "example.com/shop"

// testify is for the project alone. Our go.sum has it, for the tests of our libraries.
const testify = `
require (
	github.com/pmezard/go-difflib v1.0.0
	github.com/stretchr/testify v1.10.0
)
`

// Root returns the top of this repository.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// Copy returns a new copy of the project, on this repository's versions of its libraries.
func Copy(t testing.TB) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err == nil {
		dir = filepath.Join(dir, "my shop")
		err = os.CopyFS(dir, os.DirFS(filepath.Join(Root(), "stress", "internal", "testsuite", "testdata", "shop")))
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"go.mod", "go.sum"} {
		data, err := os.ReadFile(filepath.Join(Root(), name))
		if name == "go.mod" {
			data = append(data, testify...)
		}
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), bytes.Replace(data, []byte("github.com/unflake/unflake"), []byte(Module), 1), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}
