// Package scratch gives a run a private temporary folder, and removes the folders of runs that have died.
package scratch

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/gofrs/flock"
)

// Dir is a run's folder. It is locked for as long as the run lives.
type Dir struct {
	Path string
	lock *flock.Flock
}

// New creates a run's folder under the system's temporary folder.
func New() (*Dir, error) {
	tmp := os.TempDir()
	// Under macOS's default temporary folder, a suite's Unix socket paths would exceed the length limit.
	if strings.HasPrefix(tmp, "/var/folders/") {
		tmp = "/tmp"
	}
	// Resolve symlinks, because compilers and debuggers report resolved paths.
	tmp, err := filepath.EvalSymlinks(tmp)
	if err != nil {
		return nil, err
	}
	root := filepath.Join(tmp, fmt.Sprintf("unflake-%d", os.Getuid()))
	if err := os.MkdirAll(root, 0o700); err != nil {
		return nil, err
	}
	// Check the owner, because the name is predictable and unflake executes and deletes files in this folder.
	if info, err := os.Lstat(root); err != nil || !info.IsDir() || info.Sys().(*syscall.Stat_t).Uid != uint32(os.Getuid()) {
		return nil, fmt.Errorf("%s is not a folder of your own; remove it, or set TMPDIR", root)
	}
	// This lock keeps another run from removing our new folder before we have locked it.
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

// RemoveAll removes a tree, including read-only folders. Anything that cannot be removed is left for the next run.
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
