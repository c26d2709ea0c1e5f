package gosrc

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/tools/go/gcexportdata"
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
	// go/packages could check the types too, but it exits the process on export data that it cannot read, and rejects
	// a module that needs a newer Go than unflake was built with.
	config.Mode = packages.NeedName | packages.NeedCompiledGoFiles | packages.NeedImports | packages.NeedDeps | packages.NeedExportFile | packages.NeedForTest | packages.NeedModule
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
	// An external test package refers to the package under test, so that is checked first.
	slices.SortFunc(all, func(a, b *packages.Package) int { return strings.Compare(a.PkgPath, b.PkgPath) })
	fset, imported := token.NewFileSet(), map[string]*types.Package{}
	for _, pkg := range all {
		if tests && pkg.ForTest == "" {
			continue
		}
		checked, err := p.check(pkg, fset, imported)
		if err != nil {
			return nil, fmt.Errorf("reading the types of %s: %w", path, err)
		}
		files = append(files, checked...)
	}
	return files, nil
}

// check type-checks a package from source, and loads its imports from the compiler's export data.
func (p *Program) check(pkg *packages.Package, fset *token.FileSet, imported map[string]*types.Package) (files []Typed, err error) {
	if len(pkg.Errors) > 0 {
		return nil, pkg.Errors[0]
	}
	for _, name := range pkg.CompiledGoFiles {
		text := p.sources.File(name).Text
		tree, err := parser.ParseFile(fset, name, text, parser.SkipObjectResolution|parser.ParseComments)
		if err != nil {
			return nil, err
		}
		pkg.Syntax = append(pkg.Syntax, tree)
		files = append(files, Typed{&File{Path: name, Text: text, Fset: fset, Tree: tree}, pkg})
	}
	pkg.TypesInfo = &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
		Implicits: map[ast.Node]types.Object{}, Selections: map[*ast.SelectorExpr]*types.Selection{}, Instances: map[*ast.Ident]types.Instance{},
	}
	var faults []error
	config := types.Config{Importer: exportData{pkg, fset, imported}, Error: func(err error) { faults = append(faults, err) }}
	pkg.Types, _ = config.Check(pkg.PkgPath, fset, pkg.Syntax, pkg.TypesInfo) // faults has every error
	// A newer Go's standard library can use what our go/types cannot represent, such as generic methods.
	// The code that does not use such a package can still be patched.
	if i := slices.IndexFunc(faults, func(err error) bool { return !isAtStandardImport(pkg, err) }); i >= 0 {
		return nil, fmt.Errorf("%w\n(unflake was built with %s; if your Go is newer, install unflake again with it)", faults[i], runtime.Version())
	}
	if len(faults) > 0 {
		markUntypedInvalid(pkg)
	}
	imported[pkg.PkgPath] = pkg.Types
	return files, nil
}

// markUntypedInvalid gives each expression that could not be checked the invalid type, so that TypeOf is never nil.
func markUntypedInvalid(pkg *packages.Package) {
	for _, tree := range pkg.Syntax {
		for n := range ast.Preorder(tree) {
			if e, ok := n.(ast.Expr); ok && pkg.TypesInfo.TypeOf(e) == nil {
				pkg.TypesInfo.Types[e] = types.TypeAndValue{Type: types.Typ[types.Invalid]}
			}
		}
	}
}

func isAtStandardImport(pkg *packages.Package, err error) bool {
	fault, _ := errors.AsType[types.Error](err)
	for _, tree := range pkg.Syntax {
		for _, spec := range tree.Imports {
			if dependency := pkg.Imports[strings.Trim(spec.Path.Value, `"`)]; spec.Path.Pos() == fault.Pos && dependency != nil {
				return dependency.Module == nil
			}
		}
	}
	return false
}

// exportData imports one package's dependencies.
type exportData struct {
	importer *packages.Package
	fset     *token.FileSet
	imported map[string]*types.Package
}

func (e exportData) Import(path string) (*types.Package, error) {
	dependency := e.importer.Imports[path]
	switch {
	case path == "unsafe":
		return types.Unsafe, nil
	case dependency == nil:
		return nil, errors.New("the go command does not list it")
	}
	if known := e.imported[dependency.PkgPath]; known != nil && known.Complete() {
		return known, nil
	}
	read, err := e.read(dependency)
	if err != nil {
		// The checker goes on with an empty package. It would guess the name from the path, which fails for math/rand/v2.
		return types.NewPackage(dependency.PkgPath, dependency.Name), err
	}
	return read, nil
}

func (e exportData) read(dependency *packages.Package) (*types.Package, error) {
	archive, err := os.Open(dependency.ExportFile)
	if err != nil {
		return nil, err
	}
	defer func() { _ = archive.Close() }()       // it is only read
	data, err := gcexportdata.NewReader(archive) //nolint:staticcheck // Its successor, go/packages, ends the process on a format that it cannot read.
	if err != nil {
		return nil, err
	}
	return gcexportdata.Read(data, e.fset, e.imported, dependency.PkgPath)
}

// Owns reports whether a package is one of the module's.
func (p *Program) Owns(pkg *types.Package) bool {
	return pkg != nil && (strings.HasPrefix(pkg.Path()+"/", p.Module+"/") || pkg.Path() == p.Module+"_test")
}

// Declaration returns the declaration of a function or method of the module, and nil for any other.
func (p *Program) Declaration(function *types.Func) (Typed, *ast.FuncDecl) {
	if !p.Owns(function.Pkg()) {
		return Typed{}, nil
	}
	path := function.Pkg().Path()
	if _, known := p.loaded[path]; !known {
		p.loaded[path], _ = p.load(path, false) // on error, its functions count as having unknown effects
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
