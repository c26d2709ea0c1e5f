package patch

import (
	"go/ast"
	"go/constant"
	"go/types"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/unflake/unflake/stress/internal/gosrc"
)

// A reviewer expects the project's own constants and helpers, so this file looks for those that the suite uses.

// used returns the objects that the site's file refers to, and then those of the suite's other files.
func (s *site) used() iter.Seq[types.Object] {
	return func(yield func(types.Object) bool) {
		for _, file := range append([]gosrc.Typed{s.Typed}, s.program.Suite...) {
			for n := range ast.Preorder(file.Tree) {
				id, _ := n.(*ast.Ident)
				object := file.Package.TypesInfo.Uses[id]
				if object != nil && s.canName(object) && !yield(object) {
					return
				}
			}
		}
	}
}

// canName reports whether an object is declared at the top of a package, and visible at the site.
func (s *site) canName(object types.Object) bool {
	if object.Pkg() == nil || object.Parent() != object.Pkg().Scope() {
		return false
	}
	return object.Exported() && object.Pkg() != s.Package.Types || s.lookUp(object.Name()) == object
}

// text returns the project's constant for a string, or else the literal.
func (w walker) text(value string, t types.Type) string {
	if c := w.constant(value, t); c != nil {
		return w.qualifier(c.Pkg().Path()) + c.Name()
	}
	return strconv.Quote(value)
}

func (w walker) isTyped(value string, t types.Type) bool {
	return types.Identical(w.constant(value, t).Type(), t)
}

// constant returns a constant with the value that suits the postcondition, or nil. It searches the object's API
// package and the constants that the suite uses.
func (w walker) constant(value string, t types.Type) *types.Const {
	var all []*types.Const
	add := func(object types.Object) {
		c, ok := object.(*types.Const)
		if ok && w.canName(c) && c.Val().Kind() == constant.String && constant.StringVal(c.Val()) == value && types.AssignableTo(c.Type(), t) {
			all = append(all, c)
		}
	}
	if w.kind != nil {
		for _, name := range w.kind.Obj().Pkg().Scope().Names() {
			add(w.kind.Obj().Pkg().Scope().Lookup(name))
		}
	}
	for object := range w.used() {
		add(object)
	}
	// A short word may be the value of a constant that means something else.
	for _, fits := range []func(*types.Const) bool{
		func(c *types.Const) bool { return types.Identical(c.Type(), t) && t != types.Typ[types.String] },
		func(c *types.Const) bool { return strings.HasPrefix(c.Name(), w.postcondition.Kind) },
		func(*types.Const) bool { return strings.Contains(value, "/") },
		func(c *types.Const) bool {
			return value == w.postcondition.Condition() && conditionType.MatchString(c.Name()) && w.program.Owns(c.Pkg())
		},
	} {
		if i := slices.IndexFunc(all, fits); i >= 0 {
			return all[i]
		}
	}
	return nil
}

var conditionType = regexp.MustCompile(`(?i)condition|^type`)

// conditionHelper returns a claim that uses the project's own helper for the postcondition's condition status. The
// helper is a matcher that takes the condition type, or a predicate that takes the object or its conditions, and the
// type.
func (w walker) conditionHelper(list string, listType types.Type) (c claim, found bool) {
	name := regexp.MustCompile(`^(Is|(Is|Has|Have|Be)\w*Condition\w*)` + w.postcondition.Value + `$`)
	style, _ := w.styleOf(nil)
	_, isGomega := style.(gomegaStyle)
	for object := range w.used() {
		f, ok := object.(*types.Func)
		if !ok || !w.program.Owns(f.Pkg()) || !name.MatchString(f.Name()) || f.Signature().Results().Len() != 1 || f.Signature().Params().Len() == 0 {
			continue
		}
		parameters, result := f.Signature().Params(), f.Signature().Results().At(0).Type()
		last := parameters.At(parameters.Len() - 1).Type()
		call := func(arguments string) string {
			return w.qualifier(f.Pkg().Path()) + f.Name() + "(" + arguments + w.text(w.postcondition.Condition(), last) + ")"
		}
		switch predicate := parameters.Len() == 2 && result == types.Typ[types.Bool]; {
		case last.Underlying() != types.Typ[types.String]:
		case parameters.Len() == 1 && isGomega && hasMethod(result, "Match"):
			return claim{subject: list, matcher: "To(" + call("") + ")"}, true
		case predicate && types.AssignableTo(listType, parameters.At(0).Type()):
			return isTrue(call(list + ", ")), true
		case predicate && types.AssignableTo(types.NewPointer(w.kind), parameters.At(0).Type()):
			return isTrue(call(w.variable + ", ")), true
		}
	}
	return c, false
}
