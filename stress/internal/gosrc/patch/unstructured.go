package patch

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/unflake/unflake/internal/model"
)

func (o object) isUnstructured() bool { return o.kind.Obj().Pkg().Path() == unstructuredPath }

// unstructuredClaims is claimsOf for an object with no Go type. It knows finalizers, conditions and paths through maps.
func (s *site) unstructuredClaims(fact model.Fact, variable string) ([]claim, error) {
	w := walker{site: s, fact: fact, variable: variable}
	if fact.Finalizer() != "" {
		return w.finalizer(variable + ".GetFinalizers()"), nil
	}
	var path []string
	for _, part := range pathOf(fact) {
		path = append(path, strconv.Quote(part))
	}
	style, _ := s.styleOf(nil)
	_, isGomega := style.(gomegaStyle)
	value, q := s.freeName("value"), s.qualifier(unstructuredPath)
	lookUp := func(path []string) claim {
		return statement(fmt.Sprintf("%s, _, _ := %sNestedFieldNoCopy(%s.Object, %s)", value, q, variable, strings.Join(path, ", ")))
	}
	switch inList := strings.Contains(fact.Path, "]."); {
	case fact.Condition() != "" && fact.Value != "" && isGomega:
		matcher := fmt.Sprintf(`To(·ContainElement(·And(·HaveKeyWithValue("type", %s), ·HaveKeyWithValue("status", %q))))`, path[2], fact.Value)
		return []claim{lookUp(path[:2]), {subject: value, matcher: matcher}}, nil
	case inList:
		return nil, fmt.Errorf("unflake cannot write %s of an unstructured %s in Go", fact.Path, fact.Kind)
	case fact.Value == "":
		return []claim{lookUp(path), {value, "To(·BeNil())", value + " == nil"}}, nil
	case fact.Value == model.Set:
		return []claim{lookUp(path), {value, "NotTo(·BeNil())", value + " != nil"}}, nil
	}
	// A fact does not say whether its value is a string, a number or a boolean.
	return append([]claim{lookUp(path)}, equal(s.qualifier("fmt")+"Sprint("+value+")", strconv.Quote(fact.Value), true)...), nil
}
