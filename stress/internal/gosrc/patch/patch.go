// Package patch writes a remedy as the spec's maintainers would. Each kind of edit says what it needs, and
// declines otherwise. A patch is a proposal until it has been verified.
package patch

import (
	"bytes"
	"errors"
	"go/format"
	"maps"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/gosrc"
)

// Problem is an aid to write.
type Problem struct {
	model.Aid
	// Holdings is what the variables held at its step, and Names the objects of its facts in that run.
	Holdings []model.Holding
	Names    []string
	// Comment, if set, goes above the change.
	Comment string
	// Hoist puts a wait at the end of the set-up that made its object.
	Hoist bool
	// Inline writes a wait out, even if the project has a helper for it.
	Inline bool
}

// Patch is one edit of one file.
type Patch struct {
	Path string
	gosrc.Edit
	// Imports is those that it needs and the file lacks, with their names.
	Imports map[string]string
	// Line is where it begins, as file:number.
	Line string
	// isComment marks the reason for waits, which other specs may share without that reason.
	isComment bool
}

// Overlaps reports whether two different patches cannot both be applied.
func (p Patch) Overlaps(other Patch) bool {
	return p.Path == other.Path && p.Edit != other.Edit && p.From < other.To && other.From < p.To
}

// Propose returns the patches for a problem, or why there are none. Each fact has its own, so that the specs
// which need the same one share it.
func Propose(program *gosrc.Program, p Problem) ([]Patch, error) {
	s, err := locate(program, p.At)
	if err != nil {
		return nil, err
	}
	if p.Kind == model.RemedyWait {
		return s.wait(p)
	}
	write, known := map[model.RemedyKind]func(Problem) (Patch, error){model.RemedyPoll: s.poll, model.RemedyRetry: s.retry, model.RemedyMove: s.move}[p.Kind]
	if !known {
		return nil, errors.New("no change to its timing makes it safe")
	}
	patch, err := write(p)
	return []Patch{patch}, err
}

// Apply returns the files that the patches change, as they are afterwards. A patch that comes twice counts once.
func Apply(sources *gosrc.Sources, patches []Patch) map[string][]byte {
	edits, imports := map[string][]gosrc.Edit{}, map[string]map[string]string{}
	for _, p := range patches {
		if imports[p.Path] == nil {
			imports[p.Path] = map[string]string{}
		}
		switch {
		case slices.Contains(edits[p.Path], p.Edit):
		case p.isComment:
			edits[p.Path] = slices.Insert(edits[p.Path], 0, p.Edit)
		default:
			edits[p.Path] = append(edits[p.Path], p.Edit)
		}
		maps.Copy(imports[p.Path], p.Imports)
	}
	files := map[string][]byte{}
	for path := range edits {
		f := sources.File(path)
		all := append(edits[path], importEdits(f, imports[path])...)
		if bytes.Contains(f.Text, []byte("\r\n")) {
			for i := range all {
				all[i].Text = strings.ReplaceAll(strings.ReplaceAll(all[i].Text, "\r", ""), "\n", "\r\n")
			}
		}
		files[path] = gosrc.Apply(f.Text, all)
		// To format a file that was not formatted would change lines that need not change.
		if before, err := format.Source(f.Text); err == nil && bytes.Equal(before, f.Text) {
			if after, err := format.Source(files[path]); err == nil {
				files[path] = after
			}
		}
	}
	return files
}
