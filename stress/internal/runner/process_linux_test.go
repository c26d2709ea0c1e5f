package runner

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/unflake/unflake/stress/internal/runner/plane"
)

func TestFullDiskIsNotTheSpecsFault(t *testing.T) {
	p := &process{dir: t.TempDir(), cmd: &exec.Cmd{}, output: &output{}, loan: &plane.Loan{}}
	if err := os.Symlink("/dev/full", filepath.Join(p.dir, "room")); err != nil {
		t.Fatal(err)
	}
	if _, err := p.collect(0); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("got %v, want that there is no space", err)
	}
}
