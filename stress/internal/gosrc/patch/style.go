package patch

import (
	"slices"
	"strings"

	"github.com/dave/dst"
)

const (
	gomegaPath  = "github.com/onsi/gomega"
	assertPath  = "github.com/stretchr/testify/assert"
	requirePath = "github.com/stretchr/testify/require"
)

// style is how a file asserts and polls. The assertions that it writes are for the inside of a poll.
type style interface {
	// poll returns a statement that repeats the body until its assertions hold.
	poll(body []dst.Stmt) dst.Stmt
	succeeds(call string) string
	isTrue(condition string) string
	notEmpty(value string) string
}

// styleAt returns the style of the first assertion in the first of the nodes that has one.
func (f *file) styleAt(nodes ...dst.Node) (style, bool) {
	for _, n := range nodes {
		for call := range all[*dst.CallExpr](n) {
			receiver := strings.TrimSuffix(f.text(call.Fun), nameOf(call))
			if slices.Contains(expects, nameOf(call)) {
				return gomegaStyle{f, receiver}, true
			}
			if f.isTestify(receiver) && len(call.Args) > 0 {
				return testifyStyle{f, receiver, f.text(call.Args[0])}, true
			}
		}
	}
	return nil, false
}

func (f *file) isTestify(qualifier string) bool {
	return slices.ContainsFunc([]string{assertPath, requirePath}, func(path string) bool {
		own, has := f.qualifier(path)
		return has && own == qualifier && own != ""
	})
}

// usualTiming returns the commonest of the timings that read finds in the file's calls.
func (f *file) usualTiming(read func(*dst.CallExpr) (string, bool)) (usual string, found bool) {
	counts := map[string]int{}
	for call := range all[*dst.CallExpr](f.tree) {
		if timing, ok := read(call); ok {
			counts[timing]++
			if !found || counts[timing] > counts[usual] {
				usual, found = timing, true
			}
		}
	}
	return usual, found
}

func (f *file) arguments(args []dst.Expr) (text string) {
	for _, arg := range args {
		text += ", " + f.text(arg)
	}
	return text
}

// wrap returns code, which has one empty function, with the body in that. The comments and the space
// around the body go around the whole.
func wrap(code string, body []dst.Stmt) dst.Stmt {
	wrapper := statements(code)[0]
	for function := range all[*dst.FuncLit](wrapper) {
		function.Body.List = body
		break
	}
	outer, first, last := wrapper.Decorations(), body[0].Decorations(), body[len(body)-1].Decorations()
	outer.Before, first.Before = first.Before, dst.NewLine
	outer.Start, first.Start = first.Start, nil
	outer.After, last.After = last.After, dst.NewLine
	return wrapper
}

var expects = []string{"Expect", "ExpectWithOffset", "Ω"}

// gomegaStyle has the receiver of Expect: none, the package, or a variable from NewWithT.
type gomegaStyle struct {
	*file
	receiver string
}

func (s gomegaStyle) matchers() string { return s.need(gomegaPath, "gomega") }

func (s gomegaStyle) timing() string {
	timing, _ := s.usualTiming(func(call *dst.CallExpr) (string, bool) {
		// The whole chain up to Should, since it may set the timeout.
		should, ok := call.Fun.(*dst.SelectorExpr)
		if !ok || !strings.HasPrefix(should.Sel.Name, "Should") {
			return "", false
		}
		return s.timingOf(should.X)
	})
	if timing == "" {
		return ")"
	}
	return timing
}

// timingOf returns what follows the function in an Eventually and its chain of options.
func (s gomegaStyle) timingOf(chain dst.Expr) (string, bool) {
	call, ok := chain.(*dst.CallExpr)
	if !ok || len(call.Args) == 0 {
		return "", false
	}
	if nameOf(call) == "Eventually" {
		// A context comes before the function.
		_, functionSecond := call.Args[min(1, len(call.Args)-1)].(*dst.FuncLit)
		if functionSecond && len(call.Args) > 1 {
			return s.arguments(call.Args[2:]) + ")", true
		}
		return s.arguments(call.Args[1:]) + ")", true
	}
	option, ok := call.Fun.(*dst.SelectorExpr)
	if !ok {
		return "", false
	}
	timing, ok := s.timingOf(option.X)
	if slices.Contains([]string{"WithTimeout", "Within", "WithPolling", "ProbeEvery"}, option.Sel.Name) {
		timing += "." + option.Sel.Name + "(" + s.text(call.Args[0]) + ")"
	}
	return timing, ok
}

func (s gomegaStyle) poll(body []dst.Stmt) dst.Stmt {
	inner := "g"
	if s.receiver != "g." && slices.ContainsFunc(body, func(n dst.Stmt) bool { return usesAsValue(n, inner) }) {
		inner = "gm"
	}
	for _, statement := range body {
		for call := range all[*dst.CallExpr](statement) {
			if slices.Contains(expects, nameOf(call)) {
				call.Fun = &dst.SelectorExpr{X: dst.NewIdent(inner), Sel: dst.NewIdent(nameOf(call))}
			}
		}
	}
	return wrap(s.receiver+"Eventually(func("+inner+" "+s.matchers()+"Gomega) {\n}"+s.timing()+".Should("+s.matchers()+"Succeed())", body)
}

// usesAsValue reports whether the name stands for anything but the receiver of an assertion.
func usesAsValue(n dst.Node, name string) bool {
	uses := 0
	for id := range all[*dst.Ident](n) {
		if id.Name == name {
			uses++
		}
	}
	for selector := range all[*dst.SelectorExpr](n) {
		if id, ok := selector.X.(*dst.Ident); ok && id.Name == name && slices.Contains(expects, selector.Sel.Name) {
			uses--
		}
	}
	return uses > 0
}

func (s gomegaStyle) succeeds(call string) string {
	return "Expect(" + call + ").To(" + s.matchers() + "Succeed())"
}

func (s gomegaStyle) isTrue(condition string) string {
	return "Expect(" + condition + ").To(" + s.matchers() + "BeTrue())"
}

func (s gomegaStyle) notEmpty(value string) string {
	return "Expect(" + value + ").NotTo(" + s.matchers() + "BeEmpty())"
}

// testifyStyle has the package of the assertion, and the name of its test.
type testifyStyle struct {
	*file
	qualifier, t string
}

func (s testifyStyle) poll(body []dst.Stmt) dst.Stmt {
	timing, found := s.usualTiming(func(call *dst.CallExpr) (string, bool) {
		if !strings.HasPrefix(nameOf(call), "Eventually") || len(call.Args) < 4 {
			return "", false
		}
		return s.arguments(call.Args[2:4]), true
	})
	if !found {
		time := s.need("time", "time")
		timing = ", 10*" + time + "Second, 100*" + time + "Millisecond"
	}
	for _, statement := range body {
		for call := range all[*dst.CallExpr](statement) {
			selector, ok := call.Fun.(*dst.SelectorExpr)
			if !ok || len(call.Args) == 0 {
				continue
			}
			if id, ok := selector.X.(*dst.Ident); ok && s.isTestify(id.Name+".") {
				call.Args[0] = dst.NewIdent("collect")
			}
		}
	}
	return wrap(s.qualifier+"EventuallyWithT("+s.t+", func(collect *"+s.need(assertPath, "assert")+"CollectT) {\n}"+timing+")", body)
}

func (s testifyStyle) succeeds(call string) string { return s.qualifier + "NoError(t, " + call + ")" }

func (s testifyStyle) isTrue(condition string) string {
	return s.qualifier + "True(t, " + condition + ")"
}

func (s testifyStyle) notEmpty(value string) string {
	return s.qualifier + "NotEmpty(t, " + value + ")"
}
