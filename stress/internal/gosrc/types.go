package gosrc

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strings"

	"golang.org/x/tools/go/packages"
)

// Typed is a file with its package's types.
type Typed struct {
	*File
	Package *packages.Package
}

// Program loads the user's packages with their types, each when it is first asked for.
type Program struct {
	// Module is the path of the user's module.
	Module  string
	config  packages.Config
	sources *Sources
	loaded  map[string][]Typed
	// Suite is the files of the suite's package, its tests among them.
	Suite []Typed
}

// Load loads a suite. config says how to run the go command.
func Load(config packages.Config, module, suite string, sources *Sources) (p *Program, err error) {
	config.Mode = packages.NeedName | packages.NeedCompiledGoFiles | packages.NeedImports | packages.NeedSyntax | packages.NeedTypes | packages.NeedTypesInfo | packages.NeedForTest
	// Config.Overlay would have every dependency checked from its source.
	config.ParseFile = func(fset *token.FileSet, name string, _ []byte) (*ast.File, error) {
		return parser.ParseFile(fset, name, sources.File(name).Text, parser.SkipObjectResolution|parser.ParseComments)
	}
	p = &Program{Module: module, config: config, sources: sources}
	p.Suite, err = p.load(suite, true)
	p.loaded = map[string][]Typed{suite: p.Suite, suite + "_test": p.Suite}
	return p, err
}

func (p *Program) load(path string, tests bool) (files []Typed, err error) {
	config := p.config
	config.Tests = tests
	all, err := packages.Load(&config, path)
	if err != nil {
		return nil, err
	}
	for _, pkg := range all {
		if tests && pkg.ForTest == "" {
			continue
		}
		if len(pkg.Errors) > 0 {
			return nil, fmt.Errorf("reading the types of %s: %w", path, pkg.Errors[0])
		}
		for _, tree := range pkg.Syntax {
			name := pkg.Fset.File(tree.Pos()).Name()
			files = append(files, Typed{&File{Path: name, Text: p.sources.File(name).Text, Fset: pkg.Fset, Tree: tree}, pkg})
		}
	}
	return files, nil
}

// Owns reports whether a package is one of the module's.
func (p *Program) Owns(pkg *types.Package) bool {
	return pkg != nil && (strings.HasPrefix(pkg.Path()+"/", p.Module+"/") || pkg.Path() == p.Module+"_test")
}

// Declaration returns that of a function or method of the module. It is nil for any other.
func (p *Program) Declaration(function *types.Func) (Typed, *ast.FuncDecl) {
	if !p.Owns(function.Pkg()) {
		return Typed{}, nil
	}
	path := function.Pkg().Path()
	if _, known := p.loaded[path]; !known {
		p.loaded[path], _ = p.load(path, false) // then its functions are unknown, and may do anything
	}
	for _, file := range p.loaded[path] {
		for _, decl := range file.Tree.Decls {
			if decl, ok := decl.(*ast.FuncDecl); ok && decl.Body != nil && decl.Name.Name == function.Name() {
				if own, ok := file.Package.TypesInfo.Defs[decl.Name].(*types.Func); ok && own.FullName() == function.Origin().FullName() {
					return file, decl
				}
			}
		}
	}
	return Typed{}, nil
}
