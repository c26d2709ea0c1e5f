// Package usercache stores unflake's reusable downloads and builds in the user's cache folder.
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

// MaxAge is how long a folder is kept after its last use. It is long enough to survive a long holiday.
const MaxAge = 30 * 24 * time.Hour

// Path returns a path in unflake's part of the cache.
func Path(elem ...string) (string, error) {
	root, err := os.UserCacheDir()
	return filepath.Join(append([]string{root, "unflake"}, elem...)...), err
}

// Fill creates the folder target by calling fill, unless it exists. The folder appears atomically.
// Only one process creates it; the others call waiting and block until that process is done.
func Fill(ctx context.Context, target string, waiting func(), fill func(dir string) error) error {
	if exists(target) {
		_ = os.Chtimes(target, time.Time{}, time.Now()) // mark it as used; a read-only cache cannot be pruned anyway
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

// Prune removes the folders, other than spared, that were last used more than MaxAge before now.
// Anything that cannot be removed is left for the next call.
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
			// Rename first, so that no process mistakes a half-removed folder for a complete one.
			partial := strings.TrimSuffix(dir, ".partial") + ".partial"
			_ = os.Rename(dir, partial)
			_ = os.RemoveAll(partial)
		}
		return filepath.SkipDir
	})
}

// Size returns the size in bytes of unflake's part of the cache.
func Size() (size int64) {
	root, _ := Path() // without a cache folder, the size is 0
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
