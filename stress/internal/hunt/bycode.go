package hunt

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/build/gocmd"
	"github.com/unflake/unflake/stress/internal/gosrc/checkout"
	"github.com/unflake/unflake/stress/internal/selection"
)

// byCode is the specs that are asked for by their code: with FILE.go:LINE, or with --changed.
type byCode struct {
	// atLines is by the packages' folders.
	atLines map[string]selection.Selection
	change  selection.Change
	// touched is by import path, and has the suites that have been looked at.
	touched map[string]selection.Touched
}

// readCode takes the files' lines out of the patterns, and leaves their packages there.
func (h *hunt) readCode(ctx context.Context) (err error) {
	h.code = byCode{atLines: map[string]selection.Selection{}, touched: map[string]selection.Touched{}}
	h.Patterns = slices.Clone(h.Patterns)
	for i, pattern := range h.Patterns {
		name, place, isLine := strings.Cut(pattern, ".go:")
		if !isLine {
			continue
		}
		file := gocmd.Absolute(h.Dir, name+".go")
		// An editor may add a column.
		number, _, _ := strings.Cut(place, ":")
		line, err := strconv.Atoi(number)
		if err != nil {
			return fmt.Errorf("%s: %q is not the number of a line", pattern, number)
		}
		dir := filepath.Dir(file)
		atLines := h.code.atLines[dir]
		if err := atLines.Add(file, line); err != nil {
			return err
		}
		h.code.atLines[dir], h.Patterns[i] = atLines, dir
	}
	if h.Changed != "" {
		h.code.change, err = checkout.ChangedFiles(ctx, h.Dir, h.Changed)
	}
	return err
}

// touchedByChange saves building the packages in which --changed selects nothing.
func (h *hunt) touchedByChange(all []gocmd.Package) []gocmd.Package {
	return slices.DeleteFunc(all, func(p gocmd.Package) bool {
		touched := h.code.change.Touches(p)
		h.code.touched[p.ImportPath] = touched
		return touched.IsEmpty() && len(touched.Product) == 0
	})
}

// reach is how directly a change affects a spec. The most affected is hunted first.
type reach int

const (
	itsOwnCode reach = iota
	codeThatActsInIt
	codeOfItsPackage
	aDependency
	unaffected
)

// reachOf says how a changed file, which is none of its tests, affects a spec.
func (h *hunt) reachOf(t *target, file string) reach {
	p, before := t.Suite.Package, h.previous.specs[keyOf(t)]
	name := inModule(p, file)
	// A controller's own file makes its calls itself, so the last report shows where it acts.
	known := len(before.Rounds) > 0 && selection.HasReconciler(file) && h.previous.hasActed(name)
	switch {
	case slices.Contains(before.Acted, name):
		return codeThatActsInIt
	case known:
		return unaffected
	case filepath.Dir(file) == p.Dir:
		return codeOfItsPackage
	}
	return aDependency
}

// inModule returns a file's path within the suite's module, or "".
func inModule(p gocmd.Package, file string) string {
	for _, root := range []string{p.Module.Dir, p.Module.Path} { // the latter under -trimpath
		if inner, ok := strings.CutPrefix(file, root+"/"); ok {
			return inner
		}
	}
	return ""
}

// askedForByCode reports for each of a package's specs whether the lines and the change let it be hunted.
func (h *hunt) askedForByCode(p *build.Suite, all []*target) []bool {
	specs := make([]selection.Spec, len(all))
	for i, t := range all {
		specs[i] = selection.Spec{Name: t.Spec.Name, Nodes: t.Spec.Nodes}
	}
	lines, touched := h.code.atLines[p.ListedDir], h.code.touched[p.ImportPath]
	asked, changed := lines.Of(specs), touched.Of(specs)
	for i, t := range all {
		if h.Changed != "" && !changed[i] {
			t.reach = unaffected
		}
		for _, file := range touched.Product {
			t.reach = min(t.reach, h.reachOf(t, file))
		}
		asked[i] = (asked[i] || lines.IsEmpty()) && t.reach != unaffected
	}
	return asked
}

// shortPath writes a place from the top of the checkout.
func shortPath(top, place string) string { return strings.TrimPrefix(place, top+"/") }
