package patch

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"strings"
	"time"

	"github.com/unflake/unflake/stress/internal/gosrc"
)

// plainStyle is for a test with no assertion library. The body of its poll returns an error where the test would fail.
type plainStyle struct {
	*site
	t string
}

func (s plainStyle) poll(body string, atLeast sleep) string {
	const interval = 100 * time.Millisecond
	tries := max(usualTimeout, atLeast.length) / interval
	backoff := fmt.Sprintf("%sBackoff{Duration: 100 * %sMillisecond, Steps: %d}", s.qualifier("k8s.io/apimachinery/pkg/util/wait"), s.qualifier("time"), tries+1)
	return fmt.Sprintf("if err := %sOnError(%s, func(error) bool { return true }, func() error {\n%s\nreturn nil\n}); err != nil {\n%s.Fatal(err)\n}",
		s.qualifier(retryPath), backoff, body, s.t)
}

func (s plainStyle) state(c claim) string {
	if c.matcher == "" {
		return fmt.Sprintf("if err := %s; err != nil {\nreturn err\n}", c.subject)
	}
	return fmt.Sprintf("if %s {\nreturn %sNew(%q)\n}", negation(c.condition), s.qualifier("errors"), "not yet: "+c.condition)
}

func negation(condition string) string {
	parsed, _ := parser.ParseExpr(condition) // we wrote it
	switch e := parsed.(type) {
	case *ast.CallExpr:
		return "!" + condition
	case *ast.BinaryExpr:
		if e.Op == token.EQL {
			return condition[:e.OpPos-1] + "!" + condition[e.OpPos:]
		}
	}
	return "!(" + condition + ")"
}

func (s plainStyle) adapt(call *ast.CallExpr) (gosrc.Edit, bool) {
	name := gosrc.CalledName(call)
	if s.packageOf(call) != "testing" || !strings.HasPrefix(name, "Fatal") && !strings.HasPrefix(name, "Error") {
		return gosrc.Edit{}, false
	}
	arguments := s.arguments(call)
	code := ""
	switch {
	case strings.HasSuffix(name, "f"):
		code = s.qualifier("fmt") + "Errorf(" + arguments + ")"
	case len(call.Args) == 1 && s.info().TypeOf(call.Args[0]).String() == "error":
		code = s.Source(call.Args[0])
	case len(call.Args) == 1 && s.info().TypeOf(call.Args[0]).String() == "string":
		code = s.qualifier("errors") + "New(" + arguments + ")"
	default:
		code = s.qualifier("errors") + "New(" + s.qualifier("fmt") + "Sprintln(" + arguments + "))"
	}
	return s.edit(call.Pos(), call.End(), "return "+code), true
}
