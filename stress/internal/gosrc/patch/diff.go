package patch

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/rogpeppe/go-internal/diff"
)

// Diff returns the patch as git apply takes it, with its path from the folder top.
func (p Patch) Diff(top string) ([]byte, error) {
	name, err := filepath.Rel(top, p.Path)
	if err != nil || !filepath.IsLocal(name) {
		return nil, fmt.Errorf("%s is outside the checkout", p.Path)
	}
	before, after := "a/"+filepath.ToSlash(name), "b/"+filepath.ToSlash(name)
	_, body, _ := bytes.Cut(diff.Diff(before, p.Old, after, p.New), []byte("\n"))
	return fmt.Appendf(nil, "diff --git %s %s\n%s", before, after, body), nil
}

// Write applies the patch, unless the file has changed since it was read.
func (p Patch) Write() error {
	now, err := os.ReadFile(p.Path)
	if err != nil {
		return err
	}
	if !bytes.Equal(now, p.Old) {
		return fmt.Errorf("%s has changed meanwhile, and is left as it is", p.Path)
	}
	target, err := filepath.EvalSymlinks(p.Path)
	if err != nil {
		return err
	}
	return renameio.WriteFile(target, p.New, 0o644, renameio.WithTempDir(filepath.Dir(target)))
}
