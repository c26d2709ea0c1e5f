// Package scratch gives a run a private folder, and clears those of dead runs.
package scratch

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// Dir is a run's folder. It is locked for as long as the run lives.
type Dir struct {
	Path string
	lock *flock.Flock
}

// New makes a folder under the system's temporary one.
func New() (*Dir, error) {
	// Compilers and debuggers report resolved paths.
	tmp, err := filepath.EvalSymlinks(os.TempDir())
	if err != nil {
		return nil, err
	}
	root := filepath.Join(tmp, fmt.Sprintf("unflake-%d", os.Getuid()))
	if err := os.MkdirAll(root, 0o700); err != nil {
		return nil, err
	}
	// Between making a folder and locking it, no other run may sweep.
	guard := flock.New(filepath.Join(root, "lock"))
	if err := guard.Lock(); err != nil {
		return nil, err
	}
	defer func() { _ = guard.Unlock() }()

	entries, err := os.ReadDir(root)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		old := at(filepath.Join(root, entry.Name()))
		if dead, _ := old.lock.TryLock(); dead {
			old.Remove()
		}
	}
	path, err := os.MkdirTemp(root, "run")
	if err != nil {
		return nil, err
	}
	d := at(path)
	return d, d.lock.Lock()
}

func at(path string) *Dir { return &Dir{Path: path, lock: flock.New(filepath.Join(path, "lock"))} }

// Remove removes the folder.
func (d *Dir) Remove() {
	RemoveAll(d.Path)
	_ = d.lock.Unlock()
}

// RemoveAll removes a tree, read-only folders too. What resists is left for the next run.
func RemoveAll(path string) {
	if os.RemoveAll(path) == nil {
		return
	}
	_ = filepath.WalkDir(path, func(p string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(p, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(path)
}
