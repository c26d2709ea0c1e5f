package failure

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"os"
	"strconv"
	"strings"
	"sync"
)

// statement is the statement at a line of a suite.
type statement struct {
	file        string
	first, last int
	// text is its tokens, so that layout and comments do not count.
	text string
	// twin counts the statements above it in its function that have the same text.
	twin int
}

func (s statement) encloses(inner statement) bool {
	return s.file == inner.file && s.first <= inner.first && inner.last <= s.last
}

type sourceFile struct {
	text []byte
	fset *token.FileSet
	tree *ast.File
}

// sources keeps each file as it was first read, in case the user edits it meanwhile.
var sources sync.Map

func load(path string) *sourceFile {
	if f, ok := sources.Load(path); ok {
		return f.(*sourceFile)
	}
	f := &sourceFile{fset: token.NewFileSet()}
	// Without its source, as after -trimpath, a failure is known by its message.
	if text, err := os.ReadFile(path); err == nil {
		f.text = text
		f.tree, _ = parser.ParseFile(f.fset, path, text, parser.SkipObjectResolution)
	}
	sources.Store(path, f)
	return f
}

func statementAt(line string) statement {
	cut := strings.LastIndex(line, ":")
	number, _ := strconv.Atoi(line[cut+1:])
	s := statement{file: line[:max(cut, 0)], first: number, last: number}
	f := load(s.file)
	if f.tree == nil {
		return s
	}
	var found, function, inFunction ast.Node
	ast.Inspect(f.tree, func(n ast.Node) bool {
		if n == nil || f.line(n.Pos()) > number || f.line(n.End()) < number {
			return false
		}
		switch n := n.(type) {
		case *ast.FuncLit, *ast.FuncDecl:
			function = n
		case *ast.ExprStmt, *ast.AssignStmt, *ast.ReturnStmt, *ast.DeferStmt, *ast.GoStmt, *ast.SendStmt, *ast.IncDecStmt, *ast.DeclStmt:
			// A closure that begins on the line is part of the statement there.
			if found == nil || f.line(found.Pos()) < f.line(n.Pos()) {
				found, inFunction = n, function
			}
		}
		return true
	})
	if found == nil || inFunction == nil {
		s.text = Tokens([]byte(strings.Split(string(f.text), "\n")[min(max(number, 1), f.line(f.tree.End()))-1]))
		return s
	}
	s.first, s.last, s.text = f.line(found.Pos()), f.line(found.End()), f.tokens(found)
	ast.Inspect(inFunction, func(n ast.Node) bool {
		if _, ok := n.(*ast.ExprStmt); ok && n.End() < found.Pos() && f.tokens(n) == s.text {
			s.twin++
		}
		return n != nil && n.Pos() < found.Pos()
	})
	return s
}

func (f *sourceFile) line(p token.Pos) int { return f.fset.Position(p).Line }

func (f *sourceFile) tokens(n ast.Node) string {
	return Tokens(f.text[f.fset.Position(n.Pos()).Offset:f.fset.Position(n.End()).Offset])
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
