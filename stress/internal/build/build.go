// Package build compiles envtest suites with the engine injected.
package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/controlplane"
	"github.com/unflake/unflake/internal/progress"
	"github.com/unflake/unflake/stress/internal/build/gocmd"
	"github.com/unflake/unflake/stress/internal/build/inject"
	"github.com/unflake/unflake/stress/internal/gosrc"
)

// Options says what to build.
type Options struct {
	Dir      string
	Patterns []string
	Flags    gocmd.Flags
	// Env is the environment of the build and of the suites.
	Env     []string
	Scratch string
	// Choose, if set, filters the packages that use envtest before they are built.
	Choose func([]gocmd.Package) []gocmd.Package
	// Assets is the control plane binaries to use. If it is unset, controlplane.Find looks for them.
	Assets controlplane.Assets
	Variant
	Log io.Writer
}

// Suite is a package's test binary.
type Suite struct {
	gocmd.Package
	Binary string
	// Home is the folder that the package was resolved in.
	Home   string
	Flags  gocmd.Flags
	Env    []string
	Assets controlplane.Assets
	// ListedDir is the folder that go list reported. It equals Dir unless the suite is built from a copy of its module.
	ListedDir string
	Sources   *gosrc.Sources
	// Unmarked lists the test files that could not be instrumented, so their steps are not injection points.
	Unmarked []string

	// scratch and given are the folder and the flags that it was built with.
	scratch string
	given   gocmd.Flags
	module  *gocmd.Module
	overlay inject.Overlay
	patched map[string][]byte
}

// leaveModuleCache switches a suite in the module cache to a copy of its module, where the overlay can instrument its steps.
func (s *Suite) leaveModuleCache(ctx context.Context) error {
	root, err := inject.Overlayable(ctx, s.module, s.Module)
	if err != nil {
		return err
	}
	moved := *s.Module
	s.Dir, moved.Dir = filepath.Join(root, strings.TrimPrefix(s.Dir, moved.Dir)), root
	s.Module = &moved
	return nil
}

// Problem is a package that cannot be hunted.
type Problem struct {
	Package, Cause string
}

func (p Problem) Error() string { return strings.TrimPrefix(p.Package+": "+p.Cause, ": ") }

// Result is the outcome of building a set of packages.
type Result struct {
	Suites   []*Suite
	Problems []Problem
	// Foreign lists the packages whose tests do not use envtest. They are never run.
	Foreign []string
	// LeftOut counts the suites that were not chosen.
	LeftOut int
}

// ErrNoSuite means that the patterns name no package whose tests use envtest.
var ErrNoSuite = errors.New("nothing to hunt")

// All builds the suites that the patterns name.
func All(ctx context.Context, o Options) (Result, error) {
	var r Result
	groups := gocmd.ByModule(o.Dir, o.Patterns)
	for _, home := range slices.Sorted(maps.Keys(groups)) {
		if err := r.addModule(ctx, o, home, groups[home]); err != nil {
			return r, err
		}
	}
	if len(r.Suites)+len(r.Problems)+r.LeftOut > 0 {
		return r, nil
	}
	if len(r.Foreign) > 0 {
		return r, fmt.Errorf("%w: no test imports envtest in %s", ErrNoSuite, strings.Join(r.Foreign[:min(5, len(r.Foreign))], ", "))
	}
	return r, fmt.Errorf("%w: no tests in %s (if they are behind a build tag, add: -- -tags TAG)", ErrNoSuite, strings.Join(o.Patterns, " "))
}

// One builds the one suite that the patterns name.
func One(ctx context.Context, o Options) (*Suite, error) {
	r, err := All(ctx, o)
	if err != nil {
		return nil, err
	}
	if len(r.Problems) > 0 {
		return nil, r.Problems[0]
	}
	return r.Suites[0], nil
}

func (r *Result) addModule(ctx context.Context, o Options, home string, patterns []string) error {
	m, err := gocmd.Open(ctx, home, o.Scratch, o.Env, o.Flags.Build)
	if err != nil {
		return err
	}
	all, err := m.Suites(ctx, patterns)
	if err != nil {
		return err
	}
	var chosen []gocmd.Package
	for _, p := range all {
		switch problem := p.Problem(); {
		case problem != "":
			r.Problems = append(r.Problems, Problem{p.ImportPath, "does not build: " + problem})
		case p.Imports(gocmd.Envtest):
			chosen = append(chosen, p)
		default:
			r.Foreign = append(r.Foreign, p.ImportPath)
		}
	}
	if o.Choose != nil {
		r.LeftOut += len(chosen)
		chosen = o.Choose(chosen)
		r.LeftOut -= len(chosen)
	}
	if len(chosen) == 0 {
		return nil
	}
	overlay, err := inject.Prepare(ctx, m, chosen)
	if err != nil {
		return err
	}
	for _, module := range overlay.Untried {
		_, _ = fmt.Fprintf(o.Log, "trying %s, which is newer than the releases that unflake knows\n", module)
	}
	flags := o.Flags
	flags.Test = slices.Concat(m.Implied.Test, flags.Test)
	flags.Timeout = cmp.Or(flags.Timeout, m.Implied.Timeout)
	for _, p := range chosen {
		s := &Suite{Package: p, ListedDir: p.Dir, Home: home, Flags: flags, Env: o.Env, Assets: o.Assets, scratch: o.Scratch, given: o.Flags, module: m, overlay: overlay}
		_, _ = fmt.Fprintf(o.Log, "building %s\n", p.ImportPath)
		stop := progress.Tell(o.Log, "building "+p.ImportPath)
		err := cmp.Or(s.leaveModuleCache(ctx), s.compile(ctx, o.Variant))
		stop()
		var problem Problem
		if errors.As(err, &problem) {
			r.Problems = append(r.Problems, problem)
			continue
		} else if err != nil {
			return err
		}
		if s.Assets.Dir == "" {
			if s.Assets, err = controlplane.Find(projectDir(m.ModCache, p.Dir, home)); err != nil {
				return err
			}
		}
		r.Suites = append(r.Suites, s)
	}
	return nil
}

// projectDir returns the folder from which to search for control plane binaries: dir, or home if dir is in the module cache.
func projectDir(modCache, dir, home string) string {
	if strings.HasPrefix(dir, modCache) {
		return home
	}
	return dir
}
