// Package gosrc parses the user's Go source, and finds its statements, steps and assertions.
package gosrc

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"os"
	"slices"
	"strings"
	"sync"
)

// Sources is the files of one build. It keeps each as it was first read, in case the user edits it meanwhile.
type Sources struct {
	patched map[string][]byte

	mu    sync.Mutex
	files map[string]*File
}

// NewSources returns the files on disk, overlaid with those in patched.
func NewSources(patched map[string][]byte) *Sources {
	return &Sources{patched: patched, files: map[string]*File{}}
}

// File is one Go file. Tree is nil if the file cannot be read, and Err says why Tree is nil or incomplete.
type File struct {
	Path string
	Text []byte
	Fset *token.FileSet
	Tree *ast.File
	Err  error
}

// File returns the file at a path.
func (all *Sources) File(path string) *File {
	all.mu.Lock()
	defer all.mu.Unlock()
	if f, ok := all.files[path]; ok {
		return f
	}
	f := &File{Path: path, Text: all.patched[path], Fset: token.NewFileSet()}
	if f.Text == nil {
		f.Text, f.Err = os.ReadFile(path)
	}
	if f.Err == nil {
		// With AllErrors, syntax from a newer Go release loses only the declaration that uses it.
		f.Tree, f.Err = parser.ParseFile(f.Fset, path, f.Text, parser.SkipObjectResolution|parser.AllErrors)
	}
	all.files[path] = f
	return f
}

// Line is the number of the line that has the position.
func (f *File) Line(p token.Pos) int { return f.Fset.PositionFor(p, false).Line }

// Offset is the position's place in Text.
func (f *File) Offset(p token.Pos) int { return f.Fset.PositionFor(p, false).Offset }

// Source returns a node as it stands in the file.
func (f *File) Source(n ast.Node) string { return string(f.Text[f.Offset(n.Pos()):f.Offset(n.End())]) }

// Tokens returns a node without its layout and comments.
func (f *File) Tokens(n ast.Node) string { return Tokens([]byte(f.Source(n))) }

// CalledName is the name of the function or method that is called, or "".
func CalledName(call *ast.CallExpr) string {
	switch f := call.Fun.(type) {
	case *ast.Ident:
		return f.Name
	case *ast.SelectorExpr:
		return f.Sel.Name
	}
	return ""
}

// CallOf returns the call that a statement consists of, or nil.
func CallOf(s ast.Stmt) *ast.CallExpr {
	if e, ok := s.(*ast.ExprStmt); ok {
		call, _ := e.X.(*ast.CallExpr)
		return call
	}
	return nil
}

// Statements returns the statements directly in a block or a case clause, and nil for any other node.
func Statements(n ast.Node) []ast.Stmt {
	switch n := n.(type) {
	case *ast.BlockStmt:
		if len(n.List) > 0 && isClause(n.List[0]) {
			return nil
		}
		return n.List
	case *ast.CaseClause:
		return n.Body
	case *ast.CommClause:
		return n.Body
	}
	return nil
}

func isClause(s ast.Stmt) bool {
	switch s.(type) {
	case *ast.CaseClause, *ast.CommClause:
		return true
	}
	return false
}

// Tokens returns Go source without its layout and comments.
func Tokens(source []byte) string {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(source)), source, nil, 0)
	var words []string
	for _, tok, text := s.Scan(); tok != token.EOF; _, tok, text = s.Scan() {
		if tok != token.SEMICOLON && tok != token.COMMA {
			words = append(words, cmp.Or(text, tok.String()))
		}
	}
	return strings.Join(words, " ")
}

// Edit puts text in place of the bytes from From up to To.
type Edit struct {
	From, To int
	Text     string
}

// Apply returns text with edits that do not overlap. Insertions at one place keep their order.
func Apply(text []byte, edits []Edit) []byte {
	var edited []byte
	done := 0
	for _, e := range slices.SortedStableFunc(slices.Values(edits), func(a, b Edit) int { return cmp.Or(a.From-b.From, a.To-b.To) }) {
		edited = append(append(edited, text[done:e.From]...), e.Text...)
		done = e.To
	}
	return append(edited, text[done:]...)
}
