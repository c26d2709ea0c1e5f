package gosrc

import (
	"go/ast"
	"go/scanner"
	"go/token"
	"go/types"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
)

// Variables returns the environment variables that the file reads with os.Getenv.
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

// Literals returns the distinct strings and numbers in Go files, one to a line.
func Literals(paths []string) string {
	found := map[string]bool{}
	for _, path := range paths {
		source, _ := os.ReadFile(path) // a file that is gone has none
		var s scanner.Scanner
		s.Init(token.NewFileSet().AddFile("", -1, len(source)), source, nil, 0)
		for _, tok, text := s.Scan(); tok != token.EOF; _, tok, text = s.Scan() {
			if tok == token.STRING {
				text, _ = strconv.Unquote(text) // the scanner has read it
			}
			if tok == token.STRING || tok == token.INT || tok == token.FLOAT {
				found[text] = true
			}
		}
	}
	return strings.Join(slices.Collect(maps.Keys(found)), "\n")
}
