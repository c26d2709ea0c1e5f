package selection

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/gosrc"
)

// Selection is a subset of a package's specs, identified by their source code.
type Selection struct{ units []*unit }

// Spec is a listed spec's name and source locations.
type Spec struct {
	Name string
	// Nodes is where a Ginkgo spec, its containers and their set-up nodes begin, as file:number.
	Nodes []string
}

// IsEmpty reports whether the selection cannot match any spec.
func (s Selection) IsEmpty() bool { return len(s.units) == 0 }

// Of reports for each of a package's specs whether it is selected.
func (s Selection) Of(all []Spec) []bool {
	selected := make([]bool, len(all))
	for _, u := range s.units {
		// A subtest whose name is computed cannot be told from its siblings.
		for u.test != "" && u.parent != nil && !slices.ContainsFunc(all, u.has) {
			u = u.parent
		}
		for i, spec := range all {
			selected[i] = selected[i] || u.has(spec)
		}
	}
	return selected
}

func (u *unit) has(spec Spec) bool {
	switch {
	case u.role == suiteLevel:
		return true
	case u.method != "":
		return strings.Contains(spec.Name+"/", "/"+u.method+"/")
	case u.test == "":
		return slices.ContainsFunc(spec.Nodes, func(node string) bool {
			file, line := model.SplitLine(node)
			return sameFile(file, u.file) && line >= u.from && line <= u.to
		})
	case u.parent == nil:
		return len(spec.Nodes) == 0 && strings.HasPrefix(spec.Name+"/", u.test+"/")
	}
	return u.parent.has(spec) && slices.ContainsFunc(u.subtests, func(name string) bool {
		return name != "" && strings.Contains(spec.Name+"/", "/"+name+"/")
	})
}

// sameFile allows for -trimpath, and for a suite that is built from a copy of its module.
func sameFile(compiled, file string) bool {
	return filepath.Base(compiled) == filepath.Base(file)
}

// Add adds the innermost spec, table entry or container at a line.
func (s *Selection) Add(file string, line int) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	for _, u := range slices.Backward(split(file, text)) {
		if u.role == specs && line >= u.from && line <= u.to {
			s.units = append(s.units, u)
			return nil
		}
	}
	return fmt.Errorf("%s has no spec, container or table entry at line %d", file, line)
}

// Running returns the specs that run the code at those places of a suite's test files, each given as file:number.
func Running(files []*gosrc.File, places []string) Selection {
	var all, at []*unit
	for _, f := range files {
		all = append(all, split(f.Path, f.Text)...)
	}
	for _, place := range places {
		file, line := model.SplitLine(place)
		for _, u := range slices.Backward(all) {
			if u.file == file && u.from <= line && line <= u.to {
				at = append(at, u)
				break
			}
		}
	}
	return Selection{affected(all, at, "")}
}
