// Package scratch gives a run a private folder, and clears those of dead runs.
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

// New makes a folder under the system's temporary one.
func New() (*Dir, error) {
	tmp := os.TempDir()
	// Under macOS's default, a suite's own sockets would have longer paths than it allows.
	if strings.HasPrefix(tmp, "/var/folders/") {
		tmp = "/tmp"
	}
	// Compilers and debuggers report resolved paths.
	tmp, err := filepath.EvalSymlinks(tmp)
	if err != nil {
		return nil, err
	}
	root := filepath.Join(tmp, fmt.Sprintf("unflake-%d", os.Getuid()))
	if err := os.MkdirAll(root, 0o700); err != nil {
		return nil, err
	}
	// Its name can be guessed, and what is in it is run and swept.
	if info, err := os.Lstat(root); err != nil || !info.IsDir() || info.Sys().(*syscall.Stat_t).Uid != uint32(os.Getuid()) {
		return nil, fmt.Errorf("%s is not a folder of your own; remove it, or set TMPDIR", root)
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
