package patch

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/rogpeppe/go-internal/diff"
)

// Change is a file before and after.
type Change struct {
	Path     string
	Old, New []byte
}

// Diff returns the changes in the format of git apply, with paths relative to the folder top.
func Diff(top string, changes []Change) (all []byte, err error) {
	for _, c := range changes {
		name, err := filepath.Rel(top, c.Path)
		if err != nil || !filepath.IsLocal(name) {
			return nil, fmt.Errorf("%s is outside the checkout", c.Path)
		}
		before, after := "a/"+filepath.ToSlash(name), "b/"+filepath.ToSlash(name)
		_, body, _ := bytes.Cut(diff.Diff(before, c.Old, after, c.New), []byte("\n"))
		all = fmt.Appendf(all, "diff --git %s %s\n%s", before, after, body)
	}
	return all, nil
}

// Write changes all of the files or none. It fails if a file has been edited since it was read.
func Write(changes []Change) error {
	for _, c := range changes {
		now, err := os.ReadFile(c.Path)
		if err != nil {
			return err
		}
		if !bytes.Equal(now, c.Old) {
			return fmt.Errorf("%s has changed meanwhile, so no file was written", c.Path)
		}
	}
	for i, c := range changes {
		err := write(c.Path, c.New)
		if err == nil {
			continue
		}
		for _, written := range changes[:i] {
			err = errors.Join(err, write(written.Path, written.Old))
		}
		return err
	}
	return nil
}

func write(path string, text []byte) error {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	return renameio.WriteFile(target, text, 0o644, renameio.WithExistingPermissions(), renameio.WithTempDir(filepath.Dir(target)))
}
