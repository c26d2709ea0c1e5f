// Package patch turns a remedy into a source edit in the style of the spec's project. Each kind of edit has
// preconditions, and declines if they do not hold. A patch may fail verification, so most remedies get several
// candidates.
package patch

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"go/format"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/gosrc"
)

// Problem is an edit of a remedy, with what is needed to write it as code.
type Problem struct {
	model.Edit
	// Holdings says which objects the variables held at the edit's step. Objects has each postcondition's object in that run.
	Holdings []model.Holding
	Objects  []model.Object
	// Comment, if set, goes above the change.
	Comment string
	// Hoist puts a wait at the end of the set-up that made its object.
	Hoist bool
}

// Patch is one edit of one file.
type Patch struct {
	Path string
	gosrc.Edit
	// Imports maps the import paths that the patch needs and the file lacks to their names.
	Imports map[string]string
	// Line is where it begins, as file:number.
	Line string
	// isComment marks the comment above a wait. It is a separate patch, since other specs may need the wait without it.
	isComment bool
}

// Overlaps reports whether two different patches cannot both be applied.
func (p Patch) Overlaps(other Patch) bool {
	return p.Path == other.Path && p.Edit != other.Edit && p.From < other.To && other.From < p.To
}

// writer is one way to write a remedy.
type writer func(*site, Problem) ([]Patch, error)

// errDoesNotApply means that a writer handles code of another shape. Any other reason is more useful to the user.
var errDoesNotApply = errors.New("unflake knows no patch for code of this shape")

// writers has the ways to write each kind of remedy, the most natural first.
var writers = map[model.RemedyKind][]writer{
	model.RemedyWait:    waitWriters(),
	model.RemedyPoll:    {single((*site).awaitFirst), single((*site).extendPoll), single((*site).pollFunction), single((*site).pollWithItsRead), single((*site).poll)},
	model.RemedyRetry:   {single((*site).repairRetry), single((*site).retry), single((*site).retryOnConflict)},
	model.RemedyMove:    {single((*site).move)},
	model.RemedyCleanUp: {single((*site).cleanUp)},
}

func single(write func(*site, Problem) (Patch, error)) writer {
	return func(s *site, p Problem) ([]Patch, error) {
		patch, err := write(s, p)
		return []Patch{patch}, err
	}
}

// Propose returns the candidates for a problem, the best first, or why there is none. A candidate has a patch for
// each postcondition, so that specs which need the same wait share its patch.
func Propose(program *gosrc.Program, p Problem) (candidates [][]Patch, err error) {
	if p.At.IsInHelper() {
		return nil, fmt.Errorf("the change belongs inside a helper, at %s, which other specs may use", filepath.Base(p.At.Line))
	}
	var reason error
	for _, write := range writers[p.Kind] {
		s, err := locate(program, p.At)
		if err != nil {
			return nil, err
		}
		switch patches, err := write(s, p); {
		case errors.Is(err, errDoesNotApply):
		case err != nil:
			reason = cmp.Or(reason, err)
		case !slices.ContainsFunc(candidates, func(other []Patch) bool { return Equal(patches, other) }):
			candidates = append(candidates, patches)
		}
	}
	if len(candidates) == 0 {
		return nil, cmp.Or(reason, errDoesNotApply)
	}
	return candidates, nil
}

// Equal reports whether two candidates make the same edits.
func Equal(a, b []Patch) bool {
	return slices.EqualFunc(a, b, func(a, b Patch) bool { return a.Path == b.Path && a.Edit == b.Edit })
}

// Apply returns the new text of the files that the patches change. A duplicate patch is applied once.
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
		all := edits[path]
		// If the imports cannot be added, the build of the patch says what is missing.
		if edit, err := importEdit(f, imports[path]); err == nil && len(imports[path]) > 0 {
			all = append(all, edit)
		}
		if bytes.Contains(f.Text, []byte("\r\n")) {
			for i := range all {
				all[i].Text = strings.ReplaceAll(strings.ReplaceAll(all[i].Text, "\r", ""), "\n", "\r\n")
			}
		}
		files[path] = gosrc.Apply(f.Text, all)
		// Format only a file that was formatted before, so that unrelated lines do not change.
		if before, err := format.Source(f.Text); err == nil && bytes.Equal(before, f.Text) {
			if after, err := format.Source(files[path]); err == nil {
				files[path] = after
			}
		}
	}
	return files
}
