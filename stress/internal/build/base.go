package build

import (
	"context"
	"io"
	"maps"
	"regexp"
	"strings"
	"sync"

	"github.com/unflake/unflake/stress/internal/build/gocmd"
	"github.com/unflake/unflake/stress/internal/gosrc/checkout"
)

// Base is the revision that a change is compared with.
type Base struct {
	// Differing has the files that differ from it, with the old text of Go files and manifests.
	Differing map[string][]byte

	top, commit, prepare string
	// clone is made once a suite needs it, and cloneErr is why that failed.
	cloning  sync.Once
	clone    checkout.Clone
	cloneErr error
}

// byproduct matches the files that no test reads, and that a CI job leaves in the checkout.
var byproduct = regexp.MustCompile(`\.(md|log|out|xml)$`)

// ReadBase compares the checkout that contains dir with a revision. It leaves out input, the file that the user gave the
// command. prepare is a shell command to run in a clone of the revision.
func ReadBase(ctx context.Context, dir, revision, prepare, input string) (b *Base, err error) {
	b = &Base{top: checkout.Top(dir), prepare: prepare}
	if b.commit, err = checkout.Resolve(ctx, b.top, revision); err != nil {
		return nil, err
	}
	b.Differing, err = checkout.DifferingFiles(ctx, b.top, b.commit)
	maps.DeleteFunc(b.Differing, func(path string, _ []byte) bool {
		return path == gocmd.Absolute(dir, input) || byproduct.MatchString(path) && !strings.Contains(path, "/testdata/")
	})
	return b, err
}

// Build builds the base's version of a suite. It does so in place if only Go files differ, since a clone has other paths
// and all its packages miss the build cache. An overlay cannot stand in for files that the base generates.
func (b *Base) Build(ctx context.Context, suite *Suite, v Variant, log io.Writer) (*Suite, error) {
	if old, possible := b.asOverlay(suite); possible && b.prepare == "" {
		if built, err := suite.Rebuild(ctx, Variant{Patched: old, Marks: v.Marks}); err == nil {
			return built, nil
		}
	}
	b.cloning.Do(func() { b.clone, b.cloneErr = checkout.NewClone(ctx, b.top, b.commit, suite.scratch, b.prepare, log) })
	if b.cloneErr != nil {
		return nil, b.cloneErr
	}
	return One(ctx, Options{
		Dir: b.clone.Path(suite.Home), Patterns: []string{suite.ImportPath}, Flags: suite.given, Env: b.clone.Env,
		Scratch: suite.scratch, Assets: suite.Assets, Variant: v, Log: log,
	})
}

// asOverlay returns the base's text of the files that differ. A new file is left with its package clause.
func (b *Base) asOverlay(suite *Suite) (files map[string][]byte, possible bool) {
	files = maps.Clone(b.Differing)
	for path, old := range files {
		if !strings.HasSuffix(path, ".go") || strings.Contains(path, "/vendor/") || strings.Contains(path, "/testdata/") {
			return nil, false
		}
		now := suite.Sources.File(path)
		if now.Tree == nil {
			return nil, false
		}
		if old == nil {
			files[path] = []byte("package " + now.Tree.Name.Name + "\n")
		}
	}
	return files, true
}
