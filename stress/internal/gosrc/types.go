package gosrc

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"slices"

	"golang.org/x/tools/go/packages"
)

// Load returns a package's test variants with their syntax and types. config says how to run the go command.
func Load(config packages.Config, path string, sources *Sources) ([]*packages.Package, error) {
	config.Tests = true
	config.Mode = packages.NeedName | packages.NeedCompiledGoFiles | packages.NeedImports | packages.NeedSyntax | packages.NeedTypes | packages.NeedTypesInfo | packages.NeedForTest
	// Config.Overlay would have every dependency checked from its source.
	config.ParseFile = func(fset *token.FileSet, name string, _ []byte) (*ast.File, error) {
		return parser.ParseFile(fset, name, sources.File(name).Text, parser.SkipObjectResolution|parser.ParseComments)
	}
	all, err := packages.Load(&config, path)
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(p *packages.Package) bool { return p.ForTest == "" })
	for _, p := range all {
		if len(p.Errors) > 0 {
			return nil, fmt.Errorf("reading the types of %s: %w", path, p.Errors[0])
		}
	}
	return all, nil
}
