package selection

import (
	"go/ast"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/unflake/unflake/stress/internal/build/gocmd"
)

// Change maps each file that differs from a revision to its text at that revision. The text of a new file is empty.
type Change map[string][]byte

// Touched is what a change means for one suite.
type Touched struct {
	// Selection is the specs whose own code, set-up nodes or helpers differ.
	Selection
	// Product is all other files that differ and that the suite may depend on: code, manifests and go.mod.
	Product []string
}

var (
	helperFolder = regexp.MustCompile(`(?i)(^|/)(test[^/]*|[^/]*test(s|ing)?|fakes?|mocks?|fixtures)(/|$)`)
	helperImport = regexp.MustCompile(`"(testing|github.com/onsi/g[^"]+|github.com/stretchr/testify[^"]*|` + gocmd.Envtest + `)"`)
	reconciler   = regexp.MustCompile(`(?m)^func \(.*\) Reconcile\(`)
)

// HasReconciler reports whether a file declares a Reconcile method, and so belongs to one controller and is not shared code.
func HasReconciler(file string) bool {
	text, _ := os.ReadFile(file) // a deleted file has no reconciler
	return reconciler.Match(text)
}

// Touches compares a suite, and the packages of its module that it imports, with the revision.
func (c Change) Touches(suite gocmd.Package) (t Touched) {
	files := suite.OwnFiles()
	changed := c.near(files)
	t.Product = c.dependencies(suite, changed)
	if len(changed) == 0 {
		return t
	}
	isTestCode := testCodeOf(suite, files)
	var now, then []*unit
	for _, file := range slices.Compact(slices.Sorted(slices.Values(append(files, changed...)))) {
		old, differs := c[file]
		switch inSuite := filepath.Dir(file) == suite.Dir; {
		case strings.HasSuffix(file, "_test.go") && !inSuite:
		case isTestCode(file):
			text, _ := os.ReadFile(file) // it may be gone
			now = append(now, split(file, text)...)
			then = append(then, split(file, old)...)
		case differs && !sameCode(file, old):
			t.Product = append(t.Product, file)
		}
	}
	t.units = affected(now, c.differing(now, then), suite.Dir)
	return t
}

// near returns the changed files in the folders of those files.
func (c Change) near(files []string) (changed []string) {
	dirs := map[string]bool{}
	for _, file := range files {
		dirs[filepath.Dir(file)] = true
	}
	for file := range c {
		if dirs[filepath.Dir(file)] && strings.HasSuffix(file, ".go") {
			changed = append(changed, file)
		}
	}
	return changed
}

// testCodeOf returns a predicate for test code. It recognises a helper package by its name or its import of a test library.
func testCodeOf(suite gocmd.Package, files []string) func(file string) bool {
	helpers := map[string]bool{}
	for _, file := range files {
		dir := filepath.Dir(file)
		if !helpers[dir] && !strings.HasSuffix(file, "_test.go") {
			text, _ := os.ReadFile(file) // the compiler will say what is wrong with it
			helpers[dir] = helperFolder.MatchString(strings.TrimPrefix(dir, suite.Module.Dir)) || helperImport.Match(text)
		}
	}
	return func(file string) bool {
		return strings.HasSuffix(file, "_test.go") || helpers[filepath.Dir(file)] && !HasReconciler(file)
	}
}

func sameCode(file string, old []byte) bool {
	text, _ := os.ReadFile(file) // it may be gone
	before, _ := tokens(old)
	after, _ := tokens(text)
	return before == after
}

// differing returns the units that are new or changed since the revision, and the suite-level units that were
// removed. A unit that only moved to another file of its package counts as unchanged.
func (c Change) differing(now, then []*unit) (units []*unit) {
	keys := func(units []*unit) map[[2]string]bool {
		set := map[[2]string]bool{}
		for _, u := range units {
			set[[2]string{filepath.Dir(u.file), u.key()}] = true
		}
		return set
	}
	before, after := keys(then), keys(now)
	for _, u := range now {
		if _, inChanged := c[u.file]; inChanged && !before[[2]string{filepath.Dir(u.file), u.key()}] {
			units = append(units, u)
		}
	}
	for _, u := range then {
		if u.role == suiteLevel && !after[[2]string{filepath.Dir(u.file), u.key()}] {
			units = append(units, u)
		}
	}
	return units
}

// affected follows changed declarations transitively to their users, and returns the affected units that select specs.
func affected(all, changed []*unit, suiteDir string) (selecting []*unit) {
	seen := map[*unit]bool{}
	for _, u := range changed {
		seen[u] = true
	}
	for i := 0; i < len(changed); i++ {
		u := changed[i]
		if u.role != declaration {
			selecting = append(selecting, u)
			continue
		}
		for _, user := range all {
			if !seen[user] && user.refersTo(u, suiteDir) {
				seen[user] = true
				changed = append(changed, user)
			}
		}
	}
	return selecting
}

// refersTo reports whether u uses a declaration. It compares only names, so it may give false positives.
func (u *unit) refersTo(declared *unit, suiteDir string) bool {
	dir := filepath.Dir(declared.file)
	samePackage := filepath.Dir(u.file) == dir
	return slices.ContainsFunc(strings.Fields(declared.name), func(name string) bool {
		switch {
		case declared.imported:
			return u.file == declared.file && u.uses[name] && !u.imported
		case declared.parent != nil:
			return u.uses[name] && u.file == declared.file && u.from >= declared.parent.from && u.to <= declared.parent.to
		case samePackage:
			return u.uses[name]
		}
		// No helper imports the suite, and an import may have any name, or a dot.
		exported := ast.IsExported(strings.TrimPrefix(name, "."))
		return dir != suiteDir && exported && (u.uses[name] || u.uses["."+name])
	})
}
