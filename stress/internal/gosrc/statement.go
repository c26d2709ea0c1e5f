package gosrc

import (
	"go/ast"
	"strings"

	"github.com/unflake/unflake/internal/model"
)

// Statement is the statement at a line of a suite.
type Statement struct {
	File        string
	First, Last int
	// Text is its tokens, so that layout and comments do not count.
	Text string
	// Twin counts the statements above it in its function that have the same text.
	Twin int
}

// Encloses reports whether the other statement lies inside this one.
func (s Statement) Encloses(inner Statement) bool {
	return s.File == inner.File && s.First <= inner.First && inner.Last <= s.Last
}

// StatementAt returns the statement at file:number. Its Text is empty if the file cannot be read, as after -trimpath.
func (all *Sources) StatementAt(line string) Statement {
	path, number := model.SplitLine(line)
	s := Statement{File: path, First: number, Last: number}
	f := all.File(path)
	if f.Tree == nil {
		return s
	}
	var found, function, inFunction ast.Node
	ast.Inspect(f.Tree, func(n ast.Node) bool {
		if n == nil || f.Line(n.Pos()) > number || f.Line(n.End()) < number {
			return false
		}
		switch n := n.(type) {
		case *ast.FuncLit, *ast.FuncDecl:
			function = n
		case *ast.ExprStmt, *ast.AssignStmt, *ast.ReturnStmt, *ast.DeferStmt, *ast.GoStmt, *ast.SendStmt, *ast.IncDecStmt, *ast.DeclStmt:
			// A closure that begins on the line is part of the statement there.
			if found == nil || f.Line(found.Pos()) < f.Line(n.Pos()) {
				found, inFunction = n, function
			}
		}
		return true
	})
	if found == nil || inFunction == nil {
		lines := strings.Split(string(f.Text), "\n")
		s.Text = Tokens([]byte(lines[min(max(number, 1), len(lines))-1]))
		return s
	}
	s.First, s.Last, s.Text = f.Line(found.Pos()), f.Line(found.End()), f.Tokens(found)
	ast.Inspect(inFunction, func(n ast.Node) bool {
		if _, ok := n.(*ast.ExprStmt); ok && n.End() < found.Pos() && f.Tokens(n) == s.Text {
			s.Twin++
		}
		return n != nil && n.Pos() < found.Pos()
	})
	return s
}
