package patch

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/constant"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/model"
)

// helperFor returns a call of a project helper that does exactly this wait, or "". It filters helpers by signature
// and then by body. The trials that verify the patch catch a wrong choice.
func (s *site) helperFor(postcondition model.Postcondition, o object) string {
	wanted := cmp.Or(postcondition.Finalizer(), postcondition.Condition())
	if o.pointer == "" || wanted == "" || postcondition.Value != model.Set && postcondition.Value != "True" {
		return ""
	}
	for _, pkg := range s.helperPackages() {
		for _, name := range pkg.Scope().Names() {
			helper, ok := pkg.Scope().Lookup(name).(*types.Func)
			if !ok || !helper.Exported() && pkg != s.Package.Types || !fits(helper.Signature(), o.kind) || !s.onlyWaitsFor(helper, wanted) {
				continue
			}
			var arguments []string
			for parameter := range helper.Signature().Params().Variables() {
				arguments = append(arguments, s.argument(parameter.Type(), o))
			}
			if !slices.Contains(arguments, "") {
				return fmt.Sprintf("%s%s(%s)", s.qualifier(pkg.Path()), name, strings.Join(arguments, ", "))
			}
		}
	}
	return ""
}

// helperPackages returns the suite's package and the packages of its module that it imports.
func (s *site) helperPackages() []*types.Package {
	own := slices.DeleteFunc(slices.Clone(s.Package.Types.Imports()), func(p *types.Package) bool { return !s.program.Owns(p) })
	return append([]*types.Package{s.Package.Types}, own...)
}

// fits reports whether a function takes the object, and nothing that a site cannot supply.
func fits(f *types.Signature, kind *types.Named) (takesObject bool) {
	for parameter := range f.Params().Variables() {
		t := parameter.Type()
		if list, ok := t.(*types.Slice); ok && f.Variadic() {
			t = list.Elem()
		}
		isObject := types.Identical(t, types.NewPointer(kind))
		if !isObject && !isContext(t) && !isClient(t) && !hasMethod(t, "Fatalf") {
			return false
		}
		takesObject = takesObject || isObject
	}
	return takesObject && f.Results().Len() == 0 && f.TypeParams().Len() == 0
}

func (s *site) argument(t types.Type, o object) string {
	switch {
	case isContext(t):
		return s.context()
	case isClient(t):
		return s.commonest(func(own types.Type) bool { return types.AssignableTo(own, t) })
	case hasMethod(t, "Fatalf"):
		return s.testingT()
	}
	return o.pointer
}

// onlyWaitsFor reports whether a helper polls, never writes, has exactly one assertion, and mentions the value.
func (s *site) onlyWaitsFor(helper *types.Func, value string) bool {
	file, decl := s.program.Declaration(helper)
	if decl == nil {
		return false
	}
	in := &inspector{program: s.program}
	in.inspect(file, decl.Body, decl)
	var asserted []model.Check
	for _, c := range file.Checks() {
		if c.First >= file.Line(decl.Pos()) && c.Last <= file.Line(decl.End()) && !c.Routine && !c.Opaque && len(c.Meanings) > 0 {
			asserted = append(asserted, c)
		}
	}
	if !in.waits || in.writes > 0 || len(asserted) != 1 || negated.MatchString(asserted[0].Meanings[0]) {
		return false
	}
	for n := range ast.Preorder(decl.Body) {
		if e, ok := n.(ast.Expr); ok {
			if c := file.Package.TypesInfo.Types[e].Value; c != nil && c.Kind() == constant.String && constant.StringVal(c) == value {
				return true
			}
		}
	}
	return false
}

var negated = regexp.MustCompile(`\bnot |Not\b|False|always`)
