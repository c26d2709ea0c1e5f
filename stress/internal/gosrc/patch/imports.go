package patch

import (
	"bytes"
	"go/format"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ast/astutil"
	"golang.org/x/tools/imports"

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

// importEdit returns the edit that adds imports. It rewrites only the head of the file, since the rest may not be formatted.
func importEdit(f *gosrc.File, added map[string]string) (gosrc.Edit, error) {
	fset := token.NewFileSet()
	head, err := parser.ParseFile(fset, f.Path, f.Text, parser.ImportsOnly)
	if err != nil {
		return gosrc.Edit{}, err
	}
	from, to := fset.Position(head.Package).Offset, fset.Position(head.End()).Offset
	if head, err = parser.ParseFile(fset, f.Path, f.Text[from:to], parser.ParseComments); err != nil {
		return gosrc.Edit{}, err
	}
	for _, importPath := range slices.Sorted(maps.Keys(added)) {
		name := added[importPath]
		if name == path.Base(importPath) {
			name = ""
		}
		astutil.AddNamedImport(fset, head, name, importPath)
	}
	var text bytes.Buffer
	if err := format.Node(&text, fset, head); err != nil {
		return gosrc.Edit{}, err
	}
	// This separates the standard library's imports from the others.
	grouped, err := imports.Process(f.Path, text.Bytes(), &imports.Options{FormatOnly: true, Comments: true, TabIndent: true, TabWidth: 8})
	return gosrc.Edit{From: from, To: to, Text: string(bytes.TrimSpace(grouped))}, err
}
