package build

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/build/inject"
	"github.com/unflake/unflake/stress/internal/gosrc"
)

//go:embed marks.go.txt
var marksFile string

// Variant describes how a build differs from the working tree.
type Variant struct {
	// Patched maps paths to contents that replace the files in the working tree.
	Patched map[string][]byte
	// Marks, if set, returns extra instrumentation for a test file.
	Marks func(*gosrc.File) []gosrc.Edit
	// Cover lists the packages to build with coverage.
	Cover []string
}

// Rebuild builds a variant of the suite. Its dependencies are cached, so only the package itself is recompiled.
func (s *Suite) Rebuild(ctx context.Context, v Variant) (*Suite, error) {
	variant := *s
	return &variant, variant.compile(ctx, v)
}

// compile builds the test binary with its steps instrumented. If that fails, it builds it without the step marks.
func (s *Suite) compile(ctx context.Context, v Variant) error {
	dir, err := os.MkdirTemp(s.module.Scratch, "suite")
	if err != nil {
		return err
	}
	s.Binary, s.Sources, s.patched = filepath.Join(dir, filepath.Base(s.Dir)+".test"), gosrc.NewSources(v.Patched), v.Patched
	marked, unmarked := s.marked(v)
	if err := s.link(ctx, marked, v.Cover); err == nil || ctx.Err() != nil {
		s.Unmarked = unmarked
		return cmp.Or(ctx.Err(), err)
	}
	s.Unmarked = slices.Concat(s.TestGoFiles, s.XTestGoFiles)
	if err := s.link(ctx, v.Patched, v.Cover); err != nil {
		return cmp.Or[error](ctx.Err(), Problem{s.ImportPath, compileError(err, s.overlay)})
	}
	return nil
}

// marked returns a variant's files with step marks inserted, and the names of the test files that could not be marked.
func (s *Suite) marked(v Variant) (files map[string][]byte, unmarked []string) {
	files = map[string][]byte{}
	maps.Copy(files, v.Patched)
	for _, f := range s.TestFiles() {
		if f.Err != nil {
			unmarked = append(unmarked, filepath.Base(f.Path))
			continue
		}
		edits := f.StepMarks()
		if v.Marks != nil {
			edits = append(edits, v.Marks(f)...)
		}
		pkg := f.Tree.Name.Name
		files[f.Path] = gosrc.Apply(f.Text, edits)
		files[filepath.Join(s.Dir, inject.FilePrefix+pkg+"_marks_test.go")] = []byte(strings.Replace(marksFile, "marks", pkg, 1))
	}
	return files, unmarked
}

func (s *Suite) link(ctx context.Context, files map[string][]byte, cover []string) error {
	overlay, err := s.overlay.With(files)
	if err != nil {
		return err
	}
	args := []string{"-c", "-vet=off", "-overlay", overlay, "-o", s.Binary}
	if !slices.ContainsFunc(slices.Concat(s.module.Implied.Build, s.Flags.Build), needsSymbols) {
		// Debug information accounts for a third of the binary's size and link time.
		args = append(args, "-ldflags=-s -w")
	}
	if len(cover) > 0 {
		args = append(args, "-cover", "-coverpkg="+strings.Join(cover, ","))
	}
	_, err = s.module.Go(ctx, "test", append(args, s.ImportPath)...)
	return err
}

// TestFiles returns the suite's test files, as they were built.
func (s *Suite) TestFiles() (files []*gosrc.File) {
	for _, name := range slices.Concat(s.TestGoFiles, s.XTestGoFiles) {
		files = append(files, s.Sources.File(filepath.Join(s.Dir, name)))
	}
	return files
}

// Checks returns the assertions of the suite's test files, and of the helpers in its module.
func (s *Suite) Checks() (checks []model.Check) {
	for _, f := range s.TestFiles() {
		checks = append(checks, f.Checks()...)
	}
	for _, path := range s.OwnFiles() {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		if f := s.Sources.File(path); bytes.Contains(f.Text, []byte("onsi/gomega")) || bytes.Contains(f.Text, []byte("stretchr/testify")) {
			for _, c := range f.Checks() {
				c.Mark = ""
				checks = append(checks, c)
			}
		}
	}
	return checks
}

// Types loads the suite's packages with type information, reusing the build cache.
func (s *Suite) Types(ctx context.Context) (*gosrc.Program, error) {
	overlay, err := s.overlay.With(s.patched)
	if err != nil {
		return nil, err
	}
	env, flags := s.module.Settings()
	return gosrc.Load(packages.Config{Context: ctx, Dir: s.module.Dir, Env: env, BuildFlags: append(flags, "-overlay", overlay)}, s.Module.Path, s.ImportPath, s.Sources)
}

// needsSymbols reports whether a user's flag rules out stripping: -gcflags suggests debugging,
// and our -ldflags would override the user's.
func needsSymbols(flag string) bool {
	return strings.HasPrefix(flag, "-gcflags") || strings.HasPrefix(flag, "-ldflags")
}

func compileError(err error, overlay inject.Overlay) string {
	if text := err.Error(); overlay.Mentions(text) {
		return fmt.Sprintf("one of %s cannot be instrumented:\n%s\n(unflake knows %s)", strings.Join(overlay.Modules, ", "), text, inject.Known())
	}
	return "does not build:\n" + err.Error()
}

// HasRaceDetector reports whether the suite is built with -race.
func (s *Suite) HasRaceDetector() bool {
	return slices.ContainsFunc(slices.Concat(s.module.Implied.Build, s.Flags.Build), enablesRaceDetector)
}

func enablesRaceDetector(flag string) bool { return flag == "-race" || flag == "-race=true" }
