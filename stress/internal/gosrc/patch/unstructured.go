package patch

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/unflake/unflake/internal/model"
)

func (o object) isUnstructured() bool { return o.kind.Obj().Pkg().Path() == unstructuredPath }

// unstructuredClaims is claimsOf for an object with no Go type. It knows finalizers, conditions and paths through maps.
func (s *site) unstructuredClaims(postcondition model.Postcondition, variable string) ([]claim, error) {
	w := walker{site: s, postcondition: postcondition, variable: variable}
	if postcondition.Finalizer() != "" {
		return w.finalizer(variable + ".GetFinalizers()"), nil
	}
	var path []string
	for _, part := range pathOf(postcondition) {
		path = append(path, strconv.Quote(part))
	}
	style, _ := s.styleOf(nil)
	_, isGomega := style.(gomegaStyle)
	value, q := s.freeName("value"), s.qualifier(unstructuredPath)
	lookUp := func(path []string) claim {
		return statement(fmt.Sprintf("%s, _, _ := %sNestedFieldNoCopy(%s.Object, %s)", value, q, variable, strings.Join(path, ", ")))
	}
	switch inList := strings.Contains(postcondition.Path, "]."); {
	case postcondition.Condition() != "" && postcondition.Value != "" && isGomega:
		matcher := fmt.Sprintf(`To(·ContainElement(·And(·HaveKeyWithValue("type", %s), ·HaveKeyWithValue("status", %q))))`, path[2], postcondition.Value)
		return []claim{lookUp(path[:2]), {subject: value, matcher: matcher}}, nil
	case inList:
		return nil, fmt.Errorf("unflake cannot write %s of an unstructured %s in Go", postcondition.Path, postcondition.Kind)
	case postcondition.Value == "":
		return []claim{lookUp(path), {value, "To(·BeNil())", value + " == nil"}}, nil
	case postcondition.Value == model.Set:
		return []claim{lookUp(path), {value, "NotTo(·BeNil())", value + " != nil"}}, nil
	}
	// A postcondition does not say whether its value is a string, a number or a boolean.
	return append([]claim{lookUp(path)}, equal(s.qualifier("fmt")+"Sprint("+value+")", strconv.Quote(postcondition.Value), true)...), nil
}
