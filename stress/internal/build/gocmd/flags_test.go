package gocmd

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestFlagsThatGoTestKnowsDoNotReachTheBinary(t *testing.T) {
	f, err := ParseFlags(strings.Fields("-cpuprofile cpu.out -trace=t.out -outputdir out -artifacts -x -work -buildmode pie -short -own=1"))
	if err != nil || !slices.Equal(f.Build, []string{"-buildmode=pie"}) || !slices.Equal(f.Test, []string{"-test.short", "-own=1"}) {
		t.Errorf("got %+v, %v", f, err)
	}
}

func TestGOFLAGS(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"go.mod": "module a\n", "my own.mod": "module b\n", "vendor/modules.txt": ""} {
		path := filepath.Join(dir, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
			t.Fatal("cannot write", path)
		}
	}
	open := func(flags string) (*Module, error) {
		return Open(t.Context(), dir, t.TempDir(), append(os.Environ(), "GOFLAGS="+flags), nil)
	}
	m, err := open(`--mod=mod '--modfile=my own.mod' -short -skip=Slow`)
	if err != nil {
		t.Fatal(err)
	}
	if private, _ := os.ReadFile(m.private); m.Vendored || string(private) != "module b\n" || !slices.Equal(m.Implied.Test, []string{"-test.short", "-test.skip=Slow"}) {
		t.Errorf("got %+v with the go.mod %q", m, private)
	}
	if _, err := open("-overlay=mine.json"); err == nil || !strings.Contains(err.Error(), "overlay") {
		t.Errorf("got %v for an overlay, which a hunt would replace", err)
	}
}

func TestCoverageLeavesThePatchedLibrariesAlone(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module a\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for goFlags, given := range map[string][]string{"-coverpkg=all": nil, "": {"-coverpkg=./..."}} {
		m, err := Open(t.Context(), dir, t.TempDir(), append(os.Environ(), "GOFLAGS="+goFlags), given)
		if err != nil || !slices.Contains(m.flags[len(given):], "-coverpkg=") {
			t.Errorf("got %+v, %v", m, err)
		}
	}
}
