package patch

import (
	"errors"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"
	"strings"
	"time"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/unflake/unflake/stress/internal/gosrc"
)

// style is how a spec asserts and polls.
type style interface {
	// poll returns a statement that repeats body until its assertions hold. Its timeout is no shorter than atLeast.
	poll(body string, atLeast sleep) string
	// state returns a claim as an assertion for such a body.
	state(claim) string
	// adapt returns the edit that makes a call of the spec fit for such a body, if it is an assertion.
	adapt(call *ast.CallExpr) (gosrc.Edit, bool)
}

// claim is something to assert, in each style's words.
type claim struct {
	// subject is the value that matcher checks. If matcher is empty, subject is an error that must be nil.
	subject string
	// matcher has "·" as a placeholder for Gomega's package qualifier.
	matcher string
	// condition is the claim as a Go expression.
	condition string
}

// statement returns a claim that asserts nothing, and only emits code for later claims to use.
func statement(code string) claim { return claim{condition: code} }

func stateAll(style style, claims ...claim) (code string) {
	for _, c := range claims {
		if c.subject == "" {
			code = lines(code, c.condition)
		} else {
			code = lines(code, style.state(c))
		}
	}
	return code
}

// sleep is a pause that the spec makes before a step.
type sleep struct {
	length time.Duration
	source string
}

const (
	// usualTimeout is the default for a project that has no timeout of its own. It matches kubebuilder's scaffolds.
	usualTimeout  = 10 * time.Second
	gomegaTimeout = time.Second
)

// sleepBefore returns the constant pause just before a statement of the block.
func (s *site) sleepBefore(index int) sleep {
	if index == 0 {
		return sleep{}
	}
	if call := gosrc.CallOf(s.block[index-1]); call != nil && s.calleeOf(call) == "time.Sleep" {
		return sleep{lengthOf(s.Typed, call.Args[0]), s.Source(call.Args[0])}
	}
	return sleep{}
}

// lengthOf returns the value of a duration expression, or 0 if it is not a constant.
func lengthOf(file gosrc.Typed, e ast.Expr) time.Duration {
	value := file.Package.TypesInfo.Types[e].Value
	switch {
	case value == nil:
		return 0
	case value.Kind() == constant.String:
		length, _ := time.ParseDuration(constant.StringVal(value))
		return length
	}
	length, _ := constant.Float64Val(constant.ToFloat(value))
	if file.Package.TypesInfo.TypeOf(e).String() != "time.Duration" {
		length *= float64(time.Second) // Gomega reads a plain number as seconds
	}
	return time.Duration(length)
}

func (s *site) calleeOf(call *ast.CallExpr) string {
	if f := typeutil.StaticCallee(s.info(), call); f != nil {
		return f.FullName()
	}
	return ""
}

func (s *site) packageOf(call *ast.CallExpr) string {
	if callee := typeutil.Callee(s.info(), call); callee != nil && callee.Pkg() != nil {
		return callee.Pkg().Path()
	}
	return ""
}

// styleOf returns the style of the first assertion in the body, or else in the step's node or file.
func (s *site) styleOf(body []ast.Stmt) (style, error) {
	for _, within := range []ast.Node{&ast.BlockStmt{List: body}, s.step.Body, s.Tree} {
		for n := range ast.Preorder(within) {
			call, ok := n.(*ast.CallExpr)
			if !ok {
				continue
			}
			if a, ok := gosrc.AssertionOf(call); ok && strings.HasPrefix(s.packageOf(a.Root), gomegaPath) && s.meansTheSame(s.Typed, a.Root.Fun) {
				return s.gomega(a, body), nil
			}
			if t := s.testingT(); t != "" && (s.packageOf(call) == assertPath || s.packageOf(call) == requirePath) {
				return s.testify(t, body), nil
			}
		}
		// A test that calls t.Fatal directly keeps that style, even if the rest of its file uses a library.
		if t := s.testingT(); t != "" && within == s.step.Body {
			return plainStyle{s, t}, nil
		}
	}
	if t := s.testingT(); t != "" {
		return plainStyle{s, t}, nil
	}
	return nil, errors.New("its file has no assertion to take the style from")
}

// testingT returns an expression for the *testing.T at the site, or "".
func (s *site) testingT() string {
	for _, v := range s.variables() {
		// A global is the T of a whole Ginkgo suite, and not that of the spec.
		if v.Type().String() == "*testing.T" && v.Kind() != types.PackageVar {
			return v.Name()
		}
		if hasMethod(v.Type(), "T") && hasMethod(v.Type(), "Require") {
			return v.Name() + ".T()"
		}
	}
	return ""
}

// timing is the timeout and interval of a poll, as source.
type timing struct {
	// arguments go after the polled function, and options are chained to the call.
	arguments, options string
	timeout            time.Duration
}

// usualTiming returns the most frequent timing that read finds in the site's file, or else in the suite. It skips
// timings whose identifiers are not in scope at the site.
func (s *site) usualTiming(read func(gosrc.Typed, *ast.CallExpr) (timing, []ast.Expr, bool)) (usual timing, found bool) {
	for _, files := range [][]gosrc.Typed{{s.Typed}, s.program.Suite} {
		counts := map[timing]int{}
		for _, file := range files {
			for n := range ast.Preorder(file.Tree) {
				call, ok := n.(*ast.CallExpr)
				if !ok {
					continue
				}
				t, parts, ok := read(file, call)
				if !ok || slices.ContainsFunc(parts, func(e ast.Expr) bool { return !s.meansTheSame(file, e) }) {
					continue
				}
				if counts[t]++; counts[t] > counts[usual] || !found {
					usual, found = t, true
				}
			}
		}
		if found {
			break
		}
	}
	return usual, found
}

func (s *site) edit(from, to token.Pos, text string) gosrc.Edit {
	return gosrc.Edit{From: s.Offset(from), To: s.Offset(to), Text: text}
}
