// Package usercache keeps what unflake makes once in the user's cache folder.
package usercache

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// MaxAge is for how long a folder is kept after its last use. It outlasts a long holiday.
const MaxAge = 30 * 24 * time.Hour

// Path returns a path in unflake's part of the cache.
func Path(elem ...string) (string, error) {
	root, err := os.UserCacheDir()
	return filepath.Join(append([]string{root, "unflake"}, elem...)...), err
}

// Fill makes the folder target with fill, unless it is there. The folder appears
// whole or not at all, and only one process makes it; the others call waiting.
func Fill(ctx context.Context, target string, waiting func(), fill func(dir string) error) error {
	if exists(target) {
		_ = os.Chtimes(target, time.Time{}, time.Now()) // a cache that is read-only is not pruned either
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	lock := flock.New(target + ".lock")
	locked, err := lock.TryLock()
	if err == nil && !locked {
		waiting()
		_, err = lock.TryLockContext(ctx, 100*time.Millisecond)
	}
	if err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	if exists(target) {
		return nil
	}

	partial := target + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(partial) }()
	if err := os.Mkdir(partial, 0o755); err != nil {
		return err
	}
	if err := fill(partial); err != nil {
		return err
	}
	return os.Rename(partial, target)
}

// Prune removes the folders that Fill has not been asked for since MaxAge before now, except for spared.
// What resists is left for the next time.
func Prune(now time.Time, spared string) {
	root, err := Path()
	if err != nil {
		return
	}
	_ = filepath.WalkDir(root, func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || !exists(strings.TrimSuffix(dir, ".partial")+".lock") {
			return nil
		}
		if info, err := entry.Info(); err == nil && dir != spared && now.Sub(info.ModTime()) > MaxAge {
			// Nobody may take half of it for the whole.
			partial := strings.TrimSuffix(dir, ".partial") + ".partial"
			_ = os.Rename(dir, partial)
			_ = os.RemoveAll(partial)
		}
		return filepath.SkipDir
	})
}

// Size returns the bytes in unflake's part of the cache.
func Size() (size int64) {
	root, _ := Path() // with no cache it is empty
	_ = filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			size += info.Size()
		}
		return nil
	})
	return size
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
