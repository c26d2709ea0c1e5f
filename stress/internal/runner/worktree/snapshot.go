package worktree

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// snapshot has the metadata of a checkout's files and folders, keyed by path.
type snapshot map[string]fs.FileInfo

// unwatched lists the folders to skip, because they are large and no spec writes to them.
var unwatched = []string{".git", "vendor", "node_modules"}

func snapshotOf(top string) snapshot {
	s := snapshot{}
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil // a trial cannot modify what we cannot read
		}
		if entry.IsDir() && path != top && (slices.Contains(unwatched, entry.Name()) || hasReport(path)) {
			return filepath.SkipDir
		}
		if info, err := entry.Info(); err == nil {
			s[path] = info
		}
		return nil
	})
	return s
}

// hasReport reports whether dir is a hunt's output folder.
func hasReport(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "trials.jsonl"))
	return err == nil
}

// changedSince returns the files that were modified or removed, and the folders in which entries were added or removed.
func (s snapshot) changedSince(earlier snapshot) (paths []string) {
	for path, before := range earlier {
		now := s[path]
		// Ignore a log that only grew, such as this hunt's own. Concurrent appends lose no data.
		grew := now != nil && !now.IsDir() && os.SameFile(before, now) && now.Size() > before.Size() && isLog(path)
		if now == nil || !grew && (!now.ModTime().Equal(before.ModTime()) || !os.SameFile(before, now)) {
			paths = append(paths, path)
		}
	}
	return paths
}

func isLog(path string) bool {
	return slices.Contains([]string{"", ".log", ".txt", ".out"}, filepath.Ext(path))
}
