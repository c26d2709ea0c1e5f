package ci_test

import (
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"path/filepath"
	"testing"
)

func TestEachExportedFunctionHasAnExample(t *testing.T) {
	for _, dir := range []string{"../harness", "../fixtures", "../fixtures/kueue"} {
		names, _ := filepath.Glob(dir + "/*.go")
		fset := token.NewFileSet()
		var files []*ast.File
		for _, name := range names {
			file, err := parser.ParseFile(fset, name, nil, parser.ParseComments)
			if err != nil {
				t.Fatal(err)
			}
			files = append(files, file)
		}
		pkg, err := doc.NewFromFiles(fset, files, dir)
		if err != nil {
			t.Fatal(err)
		}
		functions := pkg.Funcs
		for _, typ := range pkg.Types {
			functions = append(functions, typ.Funcs...)
		}
		for _, f := range functions {
			if len(f.Examples) == 0 {
				t.Errorf("%s: %s has no example", dir, f.Name)
			}
		}
	}
}
