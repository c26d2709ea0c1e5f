package worktree

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// snapshot is the files and folders of a checkout, by their paths.
type snapshot map[string]fs.FileInfo

// unwatched is the folders that are large, and that no spec writes to.
var unwatched = []string{".git", "vendor", "node_modules"}

func snapshotOf(top string) snapshot {
	s := snapshot{}
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil // what we cannot read, no trial can change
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

// hasReport reports whether a hunt writes to the folder.
func hasReport(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "trials.jsonl"))
	return err == nil
}

// changedSince returns what was written to or removed, and the folders in which anything came or went.
func (s snapshot) changedSince(earlier snapshot) (paths []string) {
	for path, before := range earlier {
		now := s[path]
		// A log that grows, such as that of this hunt, loses nothing to two writers.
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
