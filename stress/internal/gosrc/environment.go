package gosrc

import (
	"go/ast"
	"go/types"
	"strconv"
)

// Variables returns the names that the file asks os.Getenv for.
func (f *File) Variables() (names []string) {
	if f.Tree == nil {
		return nil
	}
	for n := range ast.Preorder(f.Tree) {
		call, ok := n.(*ast.CallExpr)
		if !ok || len(call.Args) != 1 || types.ExprString(call.Fun) != "os.Getenv" {
			continue
		}
		if name, err := strconv.Unquote(types.ExprString(call.Args[0])); err == nil {
			names = append(names, name)
		}
	}
	return names
}
