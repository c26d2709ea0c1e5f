package gosrc

import (
	"fmt"
	"go/ast"
	"strings"
)

// Test is a top-level Go test.
type Test struct {
	Name, At  string
	RunsSpecs bool
}

// Tests returns the top-level Go tests that the file declares.
func (f *File) Tests() (tests []Test) {
	if f.Tree == nil {
		return nil
	}
	for _, decl := range f.Tree.Decls {
		function, ok := decl.(*ast.FuncDecl)
		if !ok || function.Recv != nil || !strings.HasPrefix(function.Name.Name, "Test") || !testName.MatchString(function.Name.Name) || function.Name.Name == "TestMain" {
			continue
		}
		test := Test{Name: function.Name.Name, At: fmt.Sprintf("%s:%d", f.Path, f.Line(function.Pos()))}
		for n := range ast.Preorder(function) {
			id, ok := n.(*ast.Ident)
			test.RunsSpecs = test.RunsSpecs || ok && strings.HasPrefix(id.Name, "RunSpecs")
		}
		tests = append(tests, test)
	}
	return tests
}
