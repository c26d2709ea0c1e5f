package patch

import (
	"cmp"
	"fmt"
	"go/types"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/unflake/unflake/internal/model"
)

var pathPart = regexp.MustCompile(`\[([^\]]*)\]|[^.\[]+`)

func isTrue(condition string) claim { return claim{condition, "To(·BeTrue())", condition} }

// claimsOf returns the claims that together assert a postcondition on the object in a variable.
func (s *site) claimsOf(postcondition model.Postcondition, variable string, kind *types.Named) ([]claim, error) {
	w := walker{s, postcondition, variable, kind}
	claims, ok := w.walk(variable, kind, pathOf(postcondition))
	if !ok {
		return nil, fmt.Errorf("unflake cannot write %s of a %s in Go", postcondition.Path, kind.Obj().Name())
	}
	return claims, nil
}

func pathOf(postcondition model.Postcondition) (path []string) {
	for _, m := range pathPart.FindAllStringSubmatch(postcondition.Path, -1) {
		path = append(path, cmp.Or(m[1], m[0]))
	}
	return path
}

// walker follows a postcondition's path through the Go types.
type walker struct {
	*site
	postcondition model.Postcondition
	variable      string
	// kind is nil for an unstructured object.
	kind *types.Named
}

func (w walker) walk(e string, t types.Type, path []string) ([]claim, bool) {
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		if len(path) == 0 && w.postcondition.Value == "" {
			return []claim{{e, "To(·BeNil())", e + " == nil"}}, true
		}
		inner := e
		if _, isStruct := pointer.Elem().Underlying().(*types.Struct); !isStruct {
			inner = "*" + e
		}
		claims, ok := w.walk(inner, pointer.Elem(), path)
		return append([]claim{{e, "NotTo(·BeNil())", e + " != nil"}}, claims...), ok && w.postcondition.Value != ""
	}
	if len(path) == 0 {
		return w.scalar(e, t)
	}
	switch u := t.Underlying().(type) {
	case *types.Struct:
		if field := fieldByTag(u, path[0]); field != nil && field.Embedded() {
			return w.walk(e, field.Type(), path[1:])
		} else if field != nil {
			return w.walk(e+"."+field.Name(), field.Type(), path[1:])
		}
	case *types.Map:
		return w.walk(fmt.Sprintf("%s[%s]", e, w.text(path[0], u.Key())), u.Elem(), path[1:])
	case *types.Slice:
		return w.entry(e, u.Elem(), path)
	}
	return nil, false
}

// fieldByTag returns the field with the given JSON name, or nil.
func fieldByTag(t *types.Struct, name string) *types.Var {
	for i := range t.NumFields() {
		tag, _, _ := strings.Cut(reflect.StructTag(t.Tag(i)).Get("json"), ",")
		if tag == name {
			return t.Field(i)
		}
		if inline, ok := t.Field(i).Type().Underlying().(*types.Struct); ok && tag == "" && t.Field(i).Embedded() {
			if field := fieldByTag(inline, name); field != nil {
				return field
			}
		}
	}
	return nil
}

func (w walker) finalizer(list string) []claim {
	key := w.text(w.postcondition.Finalizer(), types.Typ[types.String])
	contains := fmt.Sprintf("%sContains(%s, %s)", w.lazy("slices"), list, key)
	if w.postcondition.Value == "" {
		return []claim{{list, "NotTo(·ContainElement(" + key + "))", "!" + contains}}
	}
	return []claim{{list, "To(·ContainElement(" + key + "))", contains}}
}

// entry returns the claims for a path that continues in an element of a list.
func (w walker) entry(list string, elem types.Type, path []string) ([]claim, bool) {
	if w.postcondition.Finalizer() != "" {
		return w.finalizer(list), true
	}
	if w.postcondition.Condition() != "" && (w.postcondition.Value == "True" || w.postcondition.Value == "False") {
		if c, found := w.conditionHelper(list, types.NewSlice(elem)); found {
			return []claim{c}, true
		}
		if elem.String() == "k8s.io/apimachinery/pkg/apis/meta/v1.Condition" {
			key := w.text(path[0], types.Typ[types.String])
			return []claim{isTrue(fmt.Sprintf("%sIsStatusCondition%s(%s, %s)", w.qualifier(metaPath), w.postcondition.Value, list, key))}, true
		}
	}
	if w.postcondition.Value == "" {
		return nil, false
	}
	fields, _ := elem.Underlying().(*types.Struct)
	var keyField *types.Var
	if fields != nil {
		keyField = cmp.Or(fieldByTag(fields, "name"), fieldByTag(fields, "type"))
	}
	if index, err := strconv.Atoi(path[0]); err == nil && keyField == nil {
		claims, ok := w.walk(fmt.Sprintf("%s[%d]", list, index), elem, path[1:])
		return append([]claim{isTrue(fmt.Sprintf("len(%s) > %d", list, index))}, claims...), ok
	}
	if keyField == nil {
		return nil, false
	}
	name := w.freeName(fmt.Sprint("entry", strings.Repeat("Of", strings.Count(list, "entry"))))
	claims, ok := w.walk(name, elem, path[1:])
	conditions := []string{fmt.Sprintf("%s.%s == %s", name, keyField.Name(), w.text(path[0], keyField.Type()))}
	for _, c := range claims {
		conditions = append(conditions, c.condition)
	}
	found := fmt.Sprintf("%sContainsFunc(%s, func(%s %s) bool {\nreturn %s\n})", w.qualifier("slices"), list, name, w.typeName(elem), strings.Join(conditions, " && "))
	return []claim{isTrue(found)}, ok
}

// lazy is like qualifier, for a package that only claim.condition uses. Gomega's style omits that, so it gets no import.
func (w walker) lazy(importPath string) string {
	if style, _ := w.styleOf(nil); reflect.TypeOf(style) == reflect.TypeFor[gomegaStyle]() {
		return ""
	}
	return w.qualifier(importPath)
}

func (w walker) scalar(e string, t types.Type) ([]claim, bool) {
	basic, _ := t.Underlying().(*types.Basic)
	value := w.postcondition.Value
	switch {
	case basic == nil && value == model.Set && hasMethod(types.NewPointer(t), "IsZero") && !strings.HasSuffix(e, "]"):
		return []claim{{e + ".IsZero()", "To(·BeFalse())", "!" + e + ".IsZero()"}}, true
	case basic == nil:
		// A Quantity is compared by its String method, which needs an address that a map element does not have.
		known := hasMethod(types.NewPointer(t), "String") && !strings.HasSuffix(e, "]") && value != "" && value != model.Set
		return equal(e+".String()", strconv.Quote(value), true), known
	case basic.Info()&types.IsString != 0 && value == model.Set:
		return []claim{{e, "NotTo(·BeEmpty())", e + ` != ""`}}, true
	case basic.Info()&types.IsString != 0:
		text := w.text(value, t)
		return equal(e, text, t == basic || !strings.HasPrefix(text, `"`) && w.isTyped(value, t)), true
	case basic.Info()&types.IsBoolean != 0:
		return equal(e, cmp.Or(value, "false"), t == basic), true
	case strings.HasSuffix(w.postcondition.Path, ".observedGeneration"):
		return equal(e, w.variable+".Generation", true), true
	}
	if value == model.Set {
		return []claim{{e, "NotTo(·BeZero())", e + " != 0"}}, true
	}
	return equal(e, cmp.Or(value, "0"), t == types.Typ[types.Int]), true
}

func equal(e, value string, sameType bool) []claim {
	matcher := "BeEquivalentTo"
	if sameType {
		matcher = "Equal"
	}
	return []claim{{e, "To(·" + matcher + "(" + value + "))", e + " == " + value}}
}
