package gosrc

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/types"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/model"
)

var (
	gomegaVerb = regexp.MustCompile(`^(To|ToNot|NotTo|Should|ShouldNot)$`)
	gomegaRoot = regexp.MustCompile(`^(Expect|Ω|Eventually|Consistently)(WithOffset)?$`)
	failsTest  = regexp.MustCompile(`^(Fatalf?|Errorf?|Fail|FailNow)$`)
	helperName = regexp.MustCompile(`^(?i:expect|assert|require|must|check|verify|wait|await|ensure)`)
	// aGomega matches the Gomega argument of a helper. It is normalised, since moving the call into a poll changes it.
	aGomega     = regexp.MustCompile(`\b((gomega \. )?Default|g\d*)\b`)
	anError     = regexp.MustCompile(`^(err$|errors \. New |fmt \. Errorf )`)
	testifyName = regexp.MustCompile(`^((Not|No)?(Equal|Contains|Empty|Nil|Zero|Error|Subset|Regexp|Same)\w*|(True|False|Len|ElementsMatch|Greater|Less|Eventually|Never)\w*)$`)
	testifyHead = regexp.MustCompile(`^(assert|require)$|\. (Require|Assert) \( \)$`)
)

// Assertion is a parsed Gomega assertion: Root(Subject).Options.Verb(Matcher).
type Assertion struct {
	Root, Verb       *ast.CallExpr
	Options          []*ast.CallExpr
	Subject, Matcher ast.Expr
	// Timing is Root's arguments after the subject.
	Timing []ast.Expr
}

// AssertionOf parses a call as a Gomega assertion, and reports whether it is one.
func AssertionOf(call *ast.CallExpr) (a Assertion, ok bool) {
	if call == nil || !gomegaVerb.MatchString(CalledName(call)) || len(call.Args) == 0 {
		return a, false
	}
	a = Assertion{Verb: call, Matcher: call.Args[0]}
	for a.Root == nil {
		selector, ok := call.Fun.(*ast.SelectorExpr)
		if !ok {
			return a, false
		}
		if call, ok = selector.X.(*ast.CallExpr); !ok {
			return a, false
		}
		if gomegaRoot.MatchString(CalledName(call)) {
			a.Root = call
		} else {
			a.Options = slices.Insert(a.Options, 0, call)
		}
	}
	args := a.Root.Args
	if strings.HasSuffix(CalledName(a.Root), "WithOffset") && len(args) > 0 {
		args = args[1:]
	}
	// A context may come before the function.
	if len(args) > 1 {
		if _, second := args[1].(*ast.FuncLit); second {
			args = args[1:]
		}
	}
	if len(args) == 0 {
		return a, false
	}
	a.Subject, a.Timing = args[0], args[1:]
	return a, true
}

// Is reports whether the assertion begins with that function.
func (a Assertion) Is(root string) bool { return strings.HasPrefix(CalledName(a.Root), root) }

// Checks returns each statement of the file that may assert something.
func (f *File) Checks() (checks []model.Check) {
	if f.Tree != nil {
		f.addChecks(&checks, f.Tree, "")
	}
	return checks
}

// addChecks adds the checks under a node. always is the prefix that an enclosing Consistently adds to their meanings.
func (f *File) addChecks(checks *[]model.Check, root ast.Node, always string) {
	ast.Inspect(root, func(n ast.Node) bool {
		statement, ok := n.(ast.Stmt)
		if !ok {
			return true
		}
		c, inner, isCheck := f.checkOf(statement)
		if !isCheck {
			return true
		}
		for i := range c.Meanings {
			c.Meanings[i] = always + inner + c.Meanings[i]
		}
		c.Mark, c.Source, c.File, c.First, c.Last = f.mark(statement), f.Source(statement), f.Path, f.Line(n.Pos()), f.Line(n.End())
		*checks = append(*checks, c)
		if call := CallOf(statement); call != nil {
			f.addChecks(checks, call, always+inner)
			return false
		}
		return true
	})
}

func (f *File) mark(s ast.Stmt) string {
	return fmt.Sprintf("%s:%d", filepath.Base(f.Path), f.Offset(s.Pos()))
}

func (f *File) checkOf(s ast.Stmt) (c model.Check, always string, ok bool) {
	if test, ok := s.(*ast.IfStmt); ok && (slices.ContainsFunc(test.Body.List, failsTheTest) || slices.ContainsFunc(test.Body.List, f.returnsError)) {
		return model.Check{Meanings: f.meanings([]ast.Expr{test.Cond}, "is false"), Routine: f.Tokens(test.Cond) == "err != nil"}, "", true
	}
	call := CallOf(s)
	if a, ok := AssertionOf(call); ok {
		return f.gomegaCheck(a)
	}
	if call == nil || failsTheTest(s) {
		return c, "", false
	}
	if selector, ok := call.Fun.(*ast.SelectorExpr); ok && (testifyHead.MatchString(f.Tokens(selector.X)) || f.isSuitesAssertion(selector)) {
		return f.testifyCheck(call, selector), "", true
	}
	// A call that takes a function body is not itself a check, and its text would change with any edit inside the body.
	if slices.ContainsFunc(call.Args, isFunction) {
		return c, "", false
	}
	return model.Check{Meanings: []string{aGomega.ReplaceAllString(f.Tokens(s), "g")}, Opaque: !helperName.MatchString(CalledName(call))}, "", true
}

func failsTheTest(s ast.Stmt) bool {
	call := CallOf(s)
	return call != nil && failsTest.MatchString(CalledName(call))
}

// returnsError reports whether a statement returns an error, which is how a check fails inside a hand-written poll.
func (f *File) returnsError(s ast.Stmt) bool {
	r, ok := s.(*ast.ReturnStmt)
	return ok && len(r.Results) == 1 && anError.MatchString(f.Tokens(r.Results[0]))
}

// isSuitesAssertion reports whether a method is an assertion that a testify suite inherits from package assert.
func (f *File) isSuitesAssertion(method *ast.SelectorExpr) bool {
	_, ofVariable := method.X.(*ast.Ident)
	return ofVariable && testifyName.MatchString(method.Sel.Name) && bytes.Contains(f.Text, []byte("stretchr/testify"))
}

func isFunction(e ast.Expr) bool {
	_, ok := e.(*ast.FuncLit)
	return ok
}

func (f *File) gomegaCheck(a Assertion) (c model.Check, always string, ok bool) {
	want := strings.ReplaceAll(f.Tokens(a.Matcher), "gomega . ", "")
	if strings.Contains(CalledName(a.Verb), "Not") {
		want = "not " + want
	}
	if c.Routine = want == "Succeed ( )" || want == "not HaveOccurred ( )"; c.Routine {
		want = "succeeds"
	}
	arguments := ""
	for _, option := range a.Options {
		if CalledName(option) == "WithArguments" {
			arguments = " ( " + f.tokensOf(option.Args) + " )"
		} else {
			a.Timing = slices.Concat(a.Timing, option.Args)
		}
	}
	if a.Is("Consistently") {
		always = "for " + f.tokensOf(a.Timing) + " always "
	}
	c.Meanings = f.meanings(resultsOf(a.Subject), want)
	for i, meaning := range c.Meanings {
		c.Meanings[i] = strings.TrimSuffix(meaning, " "+want) + arguments + " " + want
	}
	return c, always, true
}

func (f *File) testifyCheck(call *ast.CallExpr, selector *ast.SelectorExpr) model.Check {
	name, args := selector.Sel.Name, call.Args
	if head := f.Tokens(selector.X); (head == "assert" || head == "require") && len(args) > 0 {
		args = args[1:]
	}
	switch {
	case len(args) == 0, name == "EventuallyWithT":
		return model.Check{}
	case name == "Eventually", name == "True":
		return model.Check{Meanings: f.meanings(resultsOf(args[0]), "BeTrue ( )")}
	case name == "NoError":
		return model.Check{Meanings: f.meanings(args[:1], "succeeds"), Routine: true}
	}
	return model.Check{Meanings: []string{name + " " + f.tokensOf(args)}}
}

func (f *File) tokensOf(list []ast.Expr) string {
	var each []string
	for _, e := range list {
		each = append(each, f.Tokens(e))
	}
	return strings.Join(each, " ")
}

// resultsOf returns what a function literal, bare or in RetryOnConflict, may return. Any other expression is its own result.
func resultsOf(subject ast.Expr) (results []ast.Expr) {
	if call, ok := subject.(*ast.CallExpr); ok && CalledName(call) == "RetryOnConflict" && len(call.Args) == 2 {
		subject = call.Args[1]
	}
	function, ok := subject.(*ast.FuncLit)
	if !ok {
		return []ast.Expr{subject}
	}
	ast.Inspect(function.Body, func(n ast.Node) bool {
		if r, ok := n.(*ast.ReturnStmt); ok && len(r.Results) > 0 {
			results = append(results, r.Results[0])
		}
		_, nested := n.(*ast.FuncLit)
		return !nested
	})
	return results
}

// meanings leaves out a subject that is a constant, or is compared with itself. If such a subject is the expected
// value, the assertion can pass without the others, which changes what they mean.
func (f *File) meanings(subjects []ast.Expr, want string) (all []string) {
	escape := ""
	for _, subject := range subjects {
		text := strings.TrimSuffix(f.Tokens(subject), " ( )")
		compared := strings.HasSuffix(want, "( "+text+" )") || strings.HasSuffix(want, "( "+text+" ( ) )")
		switch {
		case compared, text == "true" && want == "BeTrue ( )":
			escape = "unless " + text + ": "
		case varies(subject):
			all = append(all, text+" "+want)
		}
	}
	for i := range all {
		all[i] = escape + all[i]
	}
	return all
}

// varies reports whether an expression has any name in it but the predeclared ones.
func varies(e ast.Expr) bool {
	for n := range ast.Preorder(e) {
		if id, ok := n.(*ast.Ident); ok && types.Universe.Lookup(id.Name) == nil {
			return true
		}
	}
	return false
}
