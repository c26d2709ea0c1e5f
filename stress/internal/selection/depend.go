package selection

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/unflake/unflake/stress/internal/build/gocmd"
)

// installed matches the manifests that envtest installs. It matches content, since their folders are known only at run time.
var installed = regexp.MustCompile(`\bkind"?\s*:\s*["']?(CustomResourceDefinition|(Mutating|Validating)(WebhookConfiguration|AdmissionPolicy))`)

// dependencies returns the changed files that the suite may depend on, less those that are compared unit by unit.
func (c Change) dependencies(suite gocmd.Package, compared []string) (files []string) {
	for _, file := range slices.Sorted(maps.Keys(c)) {
		if !slices.Contains(compared, file) && c.matters(file, suite) {
			files = append(files, file)
		}
	}
	return files
}

func (c Change) matters(file string, suite gocmd.Package) bool {
	dir := filepath.Dir(file)
	switch name := filepath.Base(file); {
	case name == "go.work":
		return true
	case name == "go.mod", name == "go.sum":
		module := importPath(dir)
		return dir == suite.Module.Dir || slices.ContainsFunc(suite.Deps, func(dep string) bool { return strings.HasPrefix(dep+"/", module+"/") })
	case strings.HasSuffix(name, ".go"):
		return !strings.HasSuffix(name, "_test.go") && isPartOf(suite, dir)
	case strings.HasSuffix(name, ".md"), strings.Contains(strings.TrimPrefix(file, suite.Module.Dir), "/."):
		return false
	}
	text, _ := os.ReadFile(file) // it may be gone
	// Any other file may be embedded in the package above it, or be its test data.
	return installed.Match(text) || installed.Match(c[file]) || isPartOf(suite, packageAbove(dir))
}

func isPartOf(suite gocmd.Package, dir string) bool {
	path := importPath(dir)
	return dir == suite.Dir || slices.ContainsFunc(suite.Deps, func(dep string) bool { return strings.HasPrefix(dep+" ", path+" ") })
}

// importPath returns the import path of the package in dir, which may be in any module of the checkout.
func importPath(dir string) string {
	if _, vendored, ok := strings.Cut(dir, "/vendor/"); ok {
		return vendored
	}
	root := gocmd.Root(dir)
	text, _ := os.ReadFile(filepath.Join(root, "go.mod")) // outside a module, no suite imports it
	return modfile.ModulePath(text) + strings.TrimPrefix(dir, root)
}

func packageAbove(dir string) string {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		entries, _ := os.ReadDir(dir) // it may be gone
		if slices.ContainsFunc(entries, func(e os.DirEntry) bool { return strings.HasSuffix(e.Name(), ".go") }) {
			break
		}
	}
	return dir
}
