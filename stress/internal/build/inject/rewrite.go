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

// namePrefix keeps injected names from colliding with those of the host package.
const namePrefix = "unflake_"

// renameShadowed renames each function that the shim redeclares, for example start to
// unflakeStart, and returns the changed files. Line numbers are preserved.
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

// prologue is a statement to insert at the top of each function whose signature matches head.
type prologue struct {
	head      *regexp.Regexp
	statement string
}

// insert adds the prologue and returns the changed files. Line numbers are preserved.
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
	// Tolerate parse errors: syntax from a newer Go release loses only the declaration that uses it.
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

// transplant rewrites unflake packages as files of the package with the import path host.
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
		// The host's go.mod may specify an older language version, which this build constraint overrides.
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
		// Prefix the package name, because two packages may have files with the same name.
		pkg := packageClause.FindSubmatch(text)[1]
		file, err := parser.ParseFile(fset, string(pkg)+"_"+name, text, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

// injectedPackages are merged into one package with the engine, so imports of them are dropped.
var injectedPackages = []string{"model", "engine/wire", "engine/stacks"}

var packageClause = regexp.MustCompile(`(?m)^package (\w+)`)

// prefixNames adds namePrefix to every top-level name that the files declare. Imports are not loaded, so
// the type checker reports many errors. They are ignored, because it still resolves the files' own names.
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
				object = pkg.Scope().Lookup(id.Name) // the type checker skipped the enclosing expression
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

// dropImport removes the import of host and its qualifiers, so that the file can become part of that package.
func dropImport(text []byte, host string) []byte {
	without := regexp.MustCompile(`(import )?`+regexp.QuoteMeta(strconv.Quote(host))).ReplaceAll(text, nil)
	if len(without) == len(text) {
		return text
	}
	return regexp.MustCompile(`\b`+path.Base(host)+`\.([A-Z])`).ReplaceAll(without, []byte("$1"))
}
