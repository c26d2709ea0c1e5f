package gosrc

import (
	"go/ast"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

func TestAnImportWhoseTypesCannotBeRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "dice.go")
	if err := os.WriteFile(path, []byte("package dice\n\nimport \"math/rand/v2\"\n\nvar sides, throw = 6, rand.N(6)\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	check := func(module *packages.Module) (*packages.Package, error) {
		// A source file stands in for export data of a format that is too new.
		unreadable := &packages.Package{Name: "rand", PkgPath: "math/rand/v2", ExportFile: path, Module: module}
		pkg := &packages.Package{PkgPath: "dice", CompiledGoFiles: []string{path}, Imports: map[string]*packages.Package{unreadable.PkgPath: unreadable}}
		_, err := (&Program{sources: NewSources(nil)}).check(pkg, token.NewFileSet(), map[string]*types.Package{})
		return pkg, err
	}

	pkg, err := check(nil)
	if err != nil {
		t.Fatalf("a package of the standard library stopped the check: %v", err)
	}
	values := pkg.Syntax[0].Decls[1].(*ast.GenDecl).Specs[0].(*ast.ValueSpec).Values
	if known, unknown := pkg.TypesInfo.TypeOf(values[0]), pkg.TypesInfo.TypeOf(values[1]); known != types.Typ[types.Int] || unknown != types.Typ[types.Invalid] {
		t.Errorf("got the types %v and %v", known, unknown)
	}
	if _, err := check(&packages.Module{}); err == nil || !strings.Contains(err.Error(), "install unflake again") {
		t.Errorf("for a package of a module, got %v", err)
	}
}
