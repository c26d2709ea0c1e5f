package gocmd

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Envtest is envtest's import path. Only suites that import it are hunted.
const Envtest = "sigs.k8s.io/controller-runtime/pkg/envtest"

// Package is a package as go list reports it.
type Package struct {
	ImportPath                         string
	Dir                                string
	GoFiles, TestGoFiles, XTestGoFiles []string
	// Deps lists the transitive imports. For a suite, these are the imports of its test binary.
	Deps       []string
	Module     *Version
	ForTest    string
	Error      *listError
	DepsErrors []*listError
}

// Version is the module that a package is from.
type Version struct {
	Path, Version, Dir string
	Replace            *Version
}

func (v *Version) String() string {
	if v.Replace != nil {
		return strings.TrimSpace(fmt.Sprintf("%s %s => %s %s", v.Path, v.Version, v.Replace.Path, v.Replace.Version))
	}
	return v.Path + " " + v.Version
}

type listError struct{ Pos, Err string }

// Problem returns why the package cannot be loaded, or "" if it can.
func (p Package) Problem() string {
	for _, e := range append([]*listError{p.Error}, p.DepsErrors...) {
		if e != nil {
			return strings.TrimPrefix(e.Pos+": "+e.Err, ": ")
		}
	}
	return ""
}

// Imports reports whether the suite's test binary imports a package, directly or indirectly.
func (p Package) Imports(path string) bool { return slices.Contains(p.Deps, path) }

// OwnFiles returns the suite's Go files, and the non-test files of the packages that it imports from its own module.
func (p Package) OwnFiles() (files []string) {
	dirs := []string{p.Dir}
	for _, dep := range p.Deps {
		dep, _, _ = strings.Cut(dep, " ") // a package that is recompiled for the test has a suffix such as " [p.test]"
		if inner, ours := strings.CutPrefix(dep+"/", p.Module.Path+"/"); ours {
			dirs = append(dirs, filepath.Join(p.Module.Dir, inner))
		}
	}
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir) // a package of a nested module may not be in this folder
		for _, entry := range entries {
			name := entry.Name()
			if strings.HasSuffix(name, ".go") && (dir == p.Dir || !strings.HasSuffix(name, "_test.go")) {
				files = append(files, filepath.Join(dir, name))
			}
		}
	}
	return files
}

// List lists packages.
func (m *Module) List(ctx context.Context, args ...string) ([]Package, error) {
	const fields = "-json=ImportPath,Dir,GoFiles,TestGoFiles,XTestGoFiles,Deps,Module,ForTest,Error,DepsErrors"
	out, err := m.Go(ctx, "list", append([]string{"-e", fields}, args...)...)
	if err != nil {
		return nil, err
	}
	var all []Package
	for dec := json.NewDecoder(bytes.NewReader(out)); dec.More(); {
		var p Package
		if err := dec.Decode(&p); err != nil {
			return nil, err
		}
		all = append(all, p)
	}
	return all, nil
}

// Suites lists the packages that have tests or cannot be loaded.
func (m *Module) Suites(ctx context.Context, patterns []string) ([]Package, error) {
	all, err := m.List(ctx, append([]string{"-test", "--"}, patterns...)...)
	if err != nil {
		return nil, err
	}
	binaries := map[string]Package{}
	for _, p := range all {
		binaries[p.ImportPath] = p
	}
	var suites []Package
	for _, p := range all {
		if _, isBinary := binaries[strings.TrimSuffix(p.ImportPath, ".test")]; p.ForTest != "" || isBinary && strings.HasSuffix(p.ImportPath, ".test") {
			continue
		}
		binary, tested := binaries[p.ImportPath+".test"]
		if tested {
			p.Deps, p.DepsErrors = binary.Deps, append(binary.DepsErrors, binary.Error)
		}
		if tested || p.Error != nil {
			suites = append(suites, p)
		}
	}
	return suites, nil
}

// ByModule groups patterns by the folder in which to resolve them, so that a pattern can name a package of a nested module.
func ByModule(dir string, patterns []string) map[string][]string {
	groups, here := map[string][]string{}, Root(dir)
	for _, pattern := range patterns {
		home := dir
		if strings.HasPrefix(pattern, ".") || filepath.IsAbs(pattern) {
			if root := Root(Absolute(dir, strings.TrimSuffix(pattern, "..."))); root != here && root != "" {
				home, pattern = root, Absolute(dir, pattern)
			}
		}
		groups[home] = append(groups[home], pattern)
	}
	return groups
}

// Root returns the nearest folder at or above dir that has a go.mod, or "".
func Root(dir string) string {
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
}
