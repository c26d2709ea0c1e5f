package patch

import (
	"cmp"
	"fmt"
	"go/ast"
	"slices"
	"strings"
)

// move moves a step that changes in-memory state above the write that makes a controller read that state. It needs:
//   - both steps in one block, with no wait between them, since a wait separates two phases of the spec
//   - that neither the moved step nor the code that it moves past sets a variable that the other uses
func (s *site) move(p Problem) (Patch, error) {
	late, err := s.indexOf(p.Through)
	if err != nil {
		return Patch{}, err
	}
	moved, passed := s.block[late], &ast.BlockStmt{List: s.block[s.index:late]}
	if s.effectsOf(nil, passed.List...).waits {
		return Patch{}, fmt.Errorf("the spec waits between %s and %s", s.place(s.pos), s.place(moved.Pos()))
	}
	if name := cmp.Or(s.setAndUsed(passed, moved), s.setAndUsed(moved, passed)); name != "" {
		return Patch{}, fmt.Errorf("%s and the code above it share the variable %s", s.place(moved.Pos()), name)
	}
	if !s.isFirstOnLine(moved.Pos()) {
		return Patch{}, fmt.Errorf("%s shares its line", s.place(moved.Pos()))
	}
	from, middle, to := s.startOf(s.step.Statement), s.startOf(moved), s.endOf(moved)
	return s.replace(from, to, p.Comment, string(s.Text[middle:to])+"\n"+strings.TrimSpace(string(s.Text[from:middle])))
}

// setAndUsed names a variable that setter may set and user uses. It matches by name, so it also catches shadowing.
func (s *site) setAndUsed(setter, user ast.Node) string {
	var set []ast.Expr
	for n := range ast.Preorder(setter) {
		switch n := n.(type) {
		case *ast.AssignStmt:
			set = append(set, n.Lhs...)
		case *ast.IncDecStmt:
			set = append(set, n.X)
		case *ast.ValueSpec:
			for _, name := range n.Names {
				set = append(set, name)
			}
		case *ast.CallExpr:
			// A client fills in the object that it is given.
			set = append(set, slices.DeleteFunc(slices.Clone(n.Args), func(e ast.Expr) bool { return !hasMethod(s.info().TypeOf(e), "GetResourceVersion") })...)
		}
	}
	for _, target := range set {
		object := rootOf(s.Typed, target)
		for n := range ast.Preorder(user) {
			if id, ok := n.(*ast.Ident); ok && object != nil && id.Name == object.Name() && id.Name != "_" {
				return id.Name
			}
		}
	}
	return ""
}
