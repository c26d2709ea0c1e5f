package patch

import (
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/unflake/unflake/stress/internal/gosrc"
)

const (
	clientPath       = "sigs.k8s.io/controller-runtime/pkg/client"
	gomegaPath       = "github.com/onsi/gomega"
	assertPath       = "github.com/stretchr/testify/assert"
	requirePath      = "github.com/stretchr/testify/require"
	errorsPath       = "k8s.io/apimachinery/pkg/api/errors"
	retryPath        = "k8s.io/client-go/util/retry"
	unstructuredPath = "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metaPath         = "k8s.io/apimachinery/pkg/api/meta"
)

// qualifier returns how the site names a package, with its dot. It imports the package if need be.
func (s *site) qualifier(importPath string) string {
	if importPath == s.Package.PkgPath {
		return ""
	}
	for _, spec := range s.Tree.Imports {
		name := s.info().PkgNameOf(spec)
		switch {
		case name == nil || name.Imported().Path() != importPath:
		case name.Name() == ".":
			return ""
		case s.lookUp(name.Name()) == name:
			return name.Name() + "."
		}
	}
	if s.imports[importPath] == "" {
		s.imports[importPath] = s.nameFor(importPath)
	}
	return s.imports[importPath] + "."
}

var apiVersion = regexp.MustCompile(`^v\d`)

// nameFor prefers the name that the suite's other files use.
func (s *site) nameFor(importPath string) string {
	name := path.Base(importPath)
	switch {
	case importPath == errorsPath:
		name = "apierrors"
	case apiVersion.MatchString(name):
		name = strings.ReplaceAll(path.Base(path.Dir(importPath)), "-", "") + name
	}
	for _, file := range s.program.Suite {
		for _, spec := range file.Tree.Imports {
			if spec.Path.Value == strconv.Quote(importPath) && spec.Name != nil && token.IsIdentifier(spec.Name.Name) && spec.Name.Name != "_" {
				name = spec.Name.Name
			}
		}
	}
	if importPath == clientPath && s.lookUp(name) != nil {
		name = "ctrlclient"
	}
	return s.freeName(name)
}

func (s *site) typeName(t types.Type) string {
	return types.TypeString(t, func(p *types.Package) string { return strings.TrimSuffix(s.qualifier(p.Path()), ".") })
}

// importEdits puts each import beside the one whose path is most like its own.
func importEdits(f *gosrc.File, imports map[string]string) (edits []gosrc.Edit) {
	for _, importPath := range slices.Sorted(maps.Keys(imports)) {
		added := strconv.Quote(importPath)
		if imports[importPath] != path.Base(importPath) {
			added = imports[importPath] + " " + added
		}
		decl, nearest := nearestImport(f, importPath)
		switch {
		case nearest == nil:
			edits = append(edits, after(f, f.Tree.Name, "\n\nimport "+added))
		case !decl.Lparen.IsValid():
			edits = append(edits, after(f, decl, "\nimport "+added))
		case isStandard(importPath) != isStandard(nearest.Path.Value) && isStandard(importPath):
			edits = append(edits, f.Before(decl.Specs[0], added+"\n\n\t"))
		case isStandard(importPath) != isStandard(nearest.Path.Value):
			edits = append(edits, gosrc.Edit{From: f.Offset(decl.Rparen), To: f.Offset(decl.Rparen), Text: "\n\t" + added + "\n"})
		default:
			edits = append(edits, f.Before(nearest, added+"\n\t"))
		}
	}
	return edits
}

func after(f *gosrc.File, n ast.Node, text string) gosrc.Edit {
	return gosrc.Edit{From: f.Offset(n.End()), To: f.Offset(n.End()), Text: text}
}

func isStandard(importPath string) bool { return !strings.Contains(importPath, ".") }

func nearestImport(f *gosrc.File, importPath string) (in *ast.GenDecl, nearest *ast.ImportSpec) {
	best := -1
	for _, decl := range f.Tree.Decls {
		decl, ok := decl.(*ast.GenDecl)
		if !ok || decl.Tok != token.IMPORT {
			continue
		}
		for _, spec := range decl.Specs {
			spec := spec.(*ast.ImportSpec)
			other, score := strings.Trim(spec.Path.Value, `"`), 0
			for score < min(len(other), len(importPath)) && other[score] == importPath[score] {
				score++
			}
			if isStandard(other) == isStandard(importPath) {
				score += len(importPath) + 1
			}
			if score > best {
				in, nearest, best = decl, spec, score
			}
		}
	}
	return in, nearest
}
