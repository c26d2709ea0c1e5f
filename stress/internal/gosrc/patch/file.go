package patch

import (
	"bytes"
	"fmt"
	"go/format"
	"go/token"
	"iter"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/dave/dst"
	"github.com/dave/dst/decorator"
)

// file is a test file that is being edited.
type file struct {
	path      string
	source    []byte
	tree      *dst.File
	decorator *decorator.Decorator
}

func splitLine(line string) (path string, number int) {
	cut := strings.LastIndex(line, ":")
	number, _ = strconv.Atoi(line[cut+1:]) // 0 is in no statement
	return line[:max(cut, 0)], number
}

// open opens the file of a line, which is given as file:number.
func open(line string) (f *file, err error) {
	f = &file{decorator: decorator.NewDecorator(token.NewFileSet())}
	f.path, _ = splitLine(line)
	if !strings.HasSuffix(f.path, "_test.go") {
		return nil, fmt.Errorf("%q is not in a test", line)
	}
	if f.source, err = os.ReadFile(f.path); err != nil {
		return nil, err
	}
	f.tree, err = f.decorator.Parse(bytes.ReplaceAll(f.source, []byte("\r\n"), []byte("\n")))
	return f, err
}

func (f *file) patch() (Patch, error) {
	var printed bytes.Buffer
	if err := decorator.Fprint(&printed, f.tree); err != nil {
		return Patch{}, err
	}
	text, err := format.Source(printed.Bytes())
	if bytes.Contains(f.source, []byte("\r\n")) {
		text = bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
	}
	return Patch{f.path, f.source, text}, err
}

// place is a statement in its block.
type place struct {
	block *dst.BlockStmt
	index int
}

func (p place) statement() dst.Stmt { return p.block.List[p.index] }

// placesOf returns the statements that span a line, innermost first.
func (f *file) placesOf(line string) (places []place) {
	path, number := splitLine(line)
	if path != f.path {
		return nil
	}
	for block := range all[*dst.BlockStmt](f.tree) {
		for i, statement := range block.List {
			node := f.decorator.Ast.Nodes[statement]
			if f.decorator.Fset.Position(node.Pos()).Line <= number && number <= f.decorator.Fset.Position(node.End()).Line {
				places = append(places, place{block, i})
			}
		}
	}
	slices.Reverse(places)
	return places
}

// text returns a node as it stands in the file.
func (f *file) text(n dst.Node) string {
	var text strings.Builder
	if err := format.Node(&text, f.decorator.Fset, f.decorator.Ast.Nodes[n]); err != nil {
		return ""
	}
	return text.String()
}

// all yields the nodes of one type under root, outermost first.
func all[T dst.Node](root dst.Node) iter.Seq[T] {
	return func(yield func(T) bool) {
		more := true
		dst.Inspect(root, func(n dst.Node) bool {
			if node, ok := n.(T); ok && more {
				more = yield(node)
			}
			return more
		})
	}
}

func mentions(n dst.Node, name string) bool {
	for id := range all[*dst.Ident](n) {
		if id.Name == name {
			return true
		}
	}
	return false
}

// statements parses code of our own making.
func statements(code string) []dst.Stmt {
	tree, err := decorator.Parse("package p\nfunc _() {\n" + code + "\n}")
	if err != nil {
		return nil
	}
	return tree.Decls[0].(*dst.FuncDecl).Body.List
}

// qualifier returns how the file names an import, with its dot, and whether it has that import.
func (f *file) qualifier(importPath string) (string, bool) {
	for spec := range all[*dst.ImportSpec](f.tree) {
		switch {
		case spec.Path.Value != strconv.Quote(importPath):
		case spec.Name == nil:
			return path.Base(importPath) + ".", true
		case spec.Name.Name == ".":
			return "", true
		default:
			return spec.Name.Name + ".", true
		}
	}
	return "", false
}

// need imports a package unless the file has it, by the first of the names that is free.
func (f *file) need(importPath string, names ...string) string {
	if qualifier, has := f.qualifier(importPath); has {
		return qualifier
	}
	name := f.freeName(names...)
	added := &dst.ImportSpec{Path: &dst.BasicLit{Kind: token.STRING, Value: strconv.Quote(importPath)}}
	if name != path.Base(importPath) {
		added.Name = dst.NewIdent(name)
	}
	added.Decs.Before, added.Decs.After = dst.NewLine, dst.NewLine
	for imports := range all[*dst.GenDecl](f.tree) {
		if imports.Tok == token.IMPORT {
			insertImport(imports, added)
			break
		}
	}
	return name + "."
}

// insertImport puts an import beside the one whose path is most like its own. Formatting sorts the group.
func insertImport(imports *dst.GenDecl, added *dst.ImportSpec) {
	nearest, best := 0, -1
	for i, spec := range imports.Specs {
		other := spec.(*dst.ImportSpec).Path.Value
		score := 0
		for score < min(len(other), len(added.Path.Value)) && other[score] == added.Path.Value[score] {
			score++
		}
		// A path of the standard library has no dot.
		if strings.Contains(other, ".") == strings.Contains(added.Path.Value, ".") && score > best {
			nearest, best = i, score
		}
	}
	neighbour := imports.Specs[nearest].Decorations()
	added.Decs.After, neighbour.After = neighbour.After, dst.NewLine
	imports.Specs = slices.Insert(imports.Specs, nearest+1, dst.Spec(added))
	imports.Lparen, imports.Rparen = true, true
}

// freeName returns the first of the names that the file does not use, or else the last.
func (f *file) freeName(names ...string) string {
	for _, name := range names {
		if !mentions(f.tree, name) {
			return name
		}
	}
	return names[len(names)-1]
}
