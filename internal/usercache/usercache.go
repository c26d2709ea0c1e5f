// Package usercache keeps what unflake makes once in the user's cache folder.
package usercache

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// Path returns a path in unflake's part of the cache.
func Path(elem ...string) (string, error) {
	root, err := os.UserCacheDir()
	return filepath.Join(append([]string{root, "unflake"}, elem...)...), err
}

// Fill makes the folder target with fill, unless it is there. The folder appears
// whole or not at all, and only one process makes it; the others call waiting.
func Fill(ctx context.Context, target string, waiting func(), fill func(dir string) error) error {
	if exists(target) {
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

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
