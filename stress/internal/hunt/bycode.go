package hunt

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/unflake/unflake/stress/internal/build/gocmd"
	"github.com/unflake/unflake/stress/internal/gosrc/checkout"
	"github.com/unflake/unflake/stress/internal/gosrc/selection"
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
		h.code.change, err = checkout.ChangedGoFiles(ctx, h.Dir, h.Changed)
	}
	return err
}

// touchedByChange saves building the packages in which --changed selects nothing.
func (h *hunt) touchedByChange(all []gocmd.Package) []gocmd.Package {
	return slices.DeleteFunc(all, func(p gocmd.Package) bool {
		touched := h.code.change.Touches(p)
		h.code.touched[p.ImportPath] = touched
		acted := h.previous.actedIn(p.ImportPath)
		if len(touched.Product) > 0 && len(acted) == 0 {
			h.note(p.ImportPath, fmt.Sprintf("its unchanged specs were left out, though %s has changed; give --previous a report that has them, to add those in which that code acts", h.shortPath(touched.Product[0])))
		}
		return touched.IsEmpty() && !slices.ContainsFunc(acted, func(files []string) bool { return meetsChange(p, files, touched.Product) })
	})
}

// meetsChange reports whether a spec in which those files acted runs any of the changed ones. A
// controller's own file makes calls itself, and any other may serve every controller.
func meetsChange(p gocmd.Package, acted, changed []string) bool {
	return slices.ContainsFunc(changed, func(file string) bool {
		return slices.Contains(acted, inModule(p, file)) || len(acted) > 0 && !selection.HasReconciler(file)
	})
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
func (h *hunt) askedForByCode(p gocmd.Package, all []*target) []bool {
	specs := make([]selection.Spec, len(all))
	for i, t := range all {
		specs[i] = selection.Spec{Name: t.Spec.Name, Nodes: t.Spec.Nodes}
	}
	lines, touched := h.code.atLines[p.Dir], h.code.touched[p.ImportPath]
	asked, changed := lines.Of(specs), touched.Of(specs)
	for i, t := range all {
		changed[i] = changed[i] || meetsChange(p, h.previous.specs[keyOf(t)].Acted, touched.Product)
		asked[i] = (asked[i] || lines.IsEmpty()) && (changed[i] || h.Changed == "")
	}
	return asked
}

// shortPath writes a place from the top of the checkout.
func (o Options) shortPath(place string) string {
	return strings.TrimPrefix(place, checkout.Top(o.Dir)+"/")
}
