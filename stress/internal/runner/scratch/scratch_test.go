package scratch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestAFolderThatSomebodyPlantedIsNotSwept(t *testing.T) {
	tmp, victim := t.TempDir(), t.TempDir()
	t.Setenv("TMPDIR", tmp)
	kept := filepath.Join(victim, "kept")
	if err := errors.Join(os.Mkdir(kept, 0o700), os.Symlink(victim, filepath.Join(tmp, fmt.Sprint("unflake-", os.Getuid())))); err != nil {
		t.Fatal(err)
	}
	if _, err := New(); err == nil {
		t.Error("the link was followed")
	}
	if _, err := os.Stat(kept); err != nil {
		t.Error(err)
	}
}
