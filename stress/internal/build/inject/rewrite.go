package inject

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/parser"
	"go/printer"
	"go/token"
	"go/types"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// namePrefix keeps our names apart from the host's.
const namePrefix = "unflake_"

// renameShadowed renames each function that the shim declares anew, from start to
// unflakeStart, and returns the files that changed. No line moves.
func renameShadowed(files map[string][]byte, shim []byte) (map[string][]byte, error) {
	wanted, err := functions("shim.go", shim)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(wanted, func(key string, _ *ast.Ident) bool {
		return key == "init" || strings.Contains(strings.ToLower(key), "unflake")
	})

	changed := map[string][]byte{}
	for file, text := range files {
		declared, err := functions(file, text)
		if err != nil {
			return nil, err
		}
		var names []*ast.Ident
		for key, name := range declared {
			if wanted[key] != nil {
				names = append(names, name)
				delete(wanted, key)
			}
		}
		slices.SortFunc(names, func(a, b *ast.Ident) int { return int(b.Pos() - a.Pos()) })
		for _, name := range names {
			at := int(name.Pos()) - 1
			text = slices.Concat(text[:at], []byte("unflake"+strings.ToUpper(name.Name[:1])), text[at+1:])
			changed[file] = text
		}
	}
	if len(wanted) > 0 {
		return nil, fmt.Errorf("it has no %s", strings.Join(slices.Sorted(maps.Keys(wanted)), ", "))
	}
	return changed, nil
}

// prologue is a statement that goes first in each function with that head.
type prologue struct {
	head      *regexp.Regexp
	statement string
}

// insert returns the files that changed. No line moves.
func (p prologue) insert(files map[string][]byte) (map[string][]byte, error) {
	changed := map[string][]byte{}
	if p.head == nil {
		return changed, nil
	}
	for file, text := range files {
		if p.head.Match(text) {
			changed[file] = p.head.ReplaceAll(text, []byte("$0 "+p.statement+";"))
		}
	}
	if len(changed) == 0 {
		return nil, fmt.Errorf("it has no function like %s", p.head)
	}
	return changed, nil
}

// functions returns a file's functions and methods. Positions count from 1.
func functions(name string, text []byte) (map[string]*ast.Ident, error) {
	// Syntax of a newer Go than ours costs only the declaration that has it.
	file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.SkipObjectResolution|parser.AllErrors)
	if len(file.Decls) == 0 && err != nil {
		return nil, err
	}
	all := map[string]*ast.Ident{}
	for _, decl := range file.Decls {
		if f, ok := decl.(*ast.FuncDecl); ok {
			key := f.Name.Name
			if f.Recv != nil && len(f.Recv.List) > 0 {
				key = "(" + types.ExprString(f.Recv.List[0].Type) + ")." + key
			}
			all[key] = f.Name
		}
	}
	return all, nil
}

// transplant turns packages of ours into files of the package at host.
func transplant(sources []fs.FS, host string) (map[string][]byte, error) {
	fset := token.NewFileSet()
	var files []*ast.File
	for _, source := range sources {
		parsed, err := parseOurs(fset, source)
		if err != nil {
			return nil, err
		}
		files = append(files, parsed...)
	}
	for _, file := range files {
		file.Name.Name = path.Base(host)
	}
	prefixNames(fset, files)

	out := map[string][]byte{}
	for _, file := range files {
		var text bytes.Buffer
		// The host's own go.mod may ask for an older language.
		text.WriteString("//go:build go1.22\n\n")
		if err := printer.Fprint(&text, fset, file); err != nil {
			return nil, err
		}
		out[fset.File(file.Pos()).Name()] = dropImport(text.Bytes(), host)
	}
	return out, nil
}

func parseOurs(fset *token.FileSet, source fs.FS) (files []*ast.File, err error) {
	names, err := fs.Glob(source, "*.go")
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if name == "source.go" || strings.HasSuffix(name, "_test.go") {
			continue
		}
		text, err := fs.ReadFile(source, name)
		if err != nil {
			return nil, err
		}
		for _, ours := range injectedPackages {
			text = dropImport(text, "github.com/unflake/unflake/internal/"+ours)
		}
		// Two packages may each have a file of this name.
		pkg := packageClause.FindSubmatch(text)[1]
		file, err := parser.ParseFile(fset, string(pkg)+"_"+name, text, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

// injectedPackages become one package with the engine, so their imports are dropped.
var injectedPackages = []string{"model", "engine/wire", "engine/stacks"}

var packageClause = regexp.MustCompile(`(?m)^package (\w+)`)

// prefixNames renames all that the files declare at the top level. Imports are not
// loaded, so the checker has plenty to complain of; it resolves our own names anyway.
func prefixNames(fset *token.FileSet, files []*ast.File) {
	info := &types.Info{Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{}}
	pkg, _ := (&types.Config{Error: func(error) {}}).Check("", fset, files, info)
	for _, file := range files {
		members := map[ast.Expr]bool{}
		ast.Inspect(file, func(n ast.Node) bool {
			switch n := n.(type) {
			case *ast.SelectorExpr:
				members[n.Sel] = true
			case *ast.KeyValueExpr:
				members[n.Key] = true
			}
			id, ok := n.(*ast.Ident)
			if !ok {
				return true
			}
			object := info.ObjectOf(id)
			if object == nil && !members[id] {
				object = pkg.Scope().Lookup(id.Name) // the checker gave up on the expression around it
			}
			if field, ok := object.(*types.Var); ok && field.Embedded() {
				object = nil
				embedded := field.Type()
				if pointer, ok := embedded.(*types.Pointer); ok {
					embedded = pointer.Elem()
				}
				if named, ok := embedded.(*types.Named); ok {
					object = named.Obj()
				}
			}
			if object != nil && object.Parent() == pkg.Scope() {
				id.Name = namePrefix + id.Name
			}
			return true
		})
	}
}

// dropImport makes a file that imported the host a part of it.
func dropImport(text []byte, host string) []byte {
	without := regexp.MustCompile(`(import )?`+regexp.QuoteMeta(strconv.Quote(host))).ReplaceAll(text, nil)
	if len(without) == len(text) {
		return text
	}
	return regexp.MustCompile(`\b`+path.Base(host)+`\.([A-Z])`).ReplaceAll(without, []byte("$1"))
}
