package patch

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/unflake/unflake/stress/internal/gosrc"
)

// testifyStyle writes testify assertions. t is the test, and collect is the name of the poll's CollectT.
type testifyStyle struct {
	*site
	t, collect string
	// nonFatal is set if the polled assertions do not stop the test, so the poll must not stop it either.
	nonFatal bool
}

func (s testifyStyle) poll(body string, atLeast sleep) string {
	usual, found := s.usualTiming(testifyTiming)
	if !found {
		usual = timing{timeout: usualTimeout}
	}
	if !found || usual.timeout > 0 && usual.timeout < atLeast.length {
		usual.arguments = fmt.Sprintf(", %s, 100*%sMillisecond", s.timeout(atLeast), s.qualifier("time"))
	}
	library := requirePath
	if s.nonFatal {
		library = assertPath
	}
	return fmt.Sprintf("%sEventuallyWithT(%s, func(%s *%sCollectT) {\n%s\n}%s)", s.qualifier(library), s.t, s.collect, s.qualifier(assertPath), body, usual.arguments)
}

func (s *site) testify(t string, body []ast.Stmt) testifyStyle {
	fatal := len(body) == 0
	for n := range ast.Preorder(&ast.BlockStmt{List: body}) {
		call, ok := n.(*ast.CallExpr)
		fatal = fatal || ok && s.packageOf(call) == requirePath
	}
	return testifyStyle{s, t, s.freeName("collect", body...), !fatal}
}

// timeout returns the source of a timeout, for a project whose own is missing or too short.
func (s *site) timeout(atLeast sleep) string {
	if atLeast.length > usualTimeout {
		return atLeast.source
	}
	return fmt.Sprintf("%.0f*%sSecond", usualTimeout.Seconds(), s.qualifier("time"))
}

func testifyTiming(file gosrc.Typed, call *ast.CallExpr) (t timing, parts []ast.Expr, ok bool) {
	function := slices.IndexFunc(call.Args, func(e ast.Expr) bool {
		_, is := file.Package.TypesInfo.TypeOf(e).(*types.Signature)
		return is
	})
	callee := typeutil.StaticCallee(file.Package.TypesInfo, call)
	if callee == nil || !strings.Contains(callee.FullName(), "stretchr/testify") || !strings.HasPrefix(callee.Name(), "Eventually") || function < 0 {
		return t, nil, false
	}
	parts = call.Args[function+1 : function+3]
	return timing{arguments: ", " + file.Source(parts[0]) + ", " + file.Source(parts[1]), timeout: lengthOf(file, parts[0])}, parts, true
}

func (s testifyStyle) state(c claim) string {
	if c.matcher == "" {
		return fmt.Sprintf("%sNoError(%s, %s)", s.qualifier(requirePath), s.collect, c.subject)
	}
	return fmt.Sprintf("%sTrue(%s, %s)", s.qualifier(requirePath), s.collect, c.condition)
}

func (s testifyStyle) adapt(call *ast.CallExpr) (gosrc.Edit, bool) {
	callee := typeutil.StaticCallee(s.info(), call)
	if callee == nil || len(call.Args) == 0 || s.packageOf(call) != assertPath && s.packageOf(call) != requirePath {
		return gosrc.Edit{}, false
	}
	if callee.Signature().Recv() == nil {
		return s.edit(call.Args[0].Pos(), call.Args[0].End(), s.collect), strings.HasSuffix(callee.Signature().Params().At(0).Type().String(), ".TestingT")
	}
	// A suite's assertions are bound to its test.
	return s.edit(call.Pos(), call.Lparen+1, s.qualifier(s.packageOf(call))+callee.Name()+"("+s.collect+", "), true
}
