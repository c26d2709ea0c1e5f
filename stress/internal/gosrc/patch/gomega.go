package patch

import (
	"bytes"
	"cmp"
	"fmt"
	"go/ast"
	"slices"
	"strings"

	"github.com/unflake/unflake/stress/internal/gosrc"
)

// gomegaStyle writes Gomega assertions. receiver qualifies Eventually: it is empty, the package, or a variable from NewWithT.
type gomegaStyle struct {
	*site
	receiver, inner string
}

func (s *site) gomega(a gosrc.Assertion, body []ast.Stmt) gomegaStyle {
	style := gomegaStyle{site: s, receiver: strings.TrimSuffix(s.Source(a.Root.Fun), gosrc.CalledName(a.Root))}
	// The poll's Gomega parameter may shadow the test's g, since it replaces g inside the poll.
	if style.inner = "g"; style.receiver != "g." {
		style.inner = s.freeName("g", body...)
	}
	return style
}

// timing returns the project's usual timing, unless its timeout is shorter than a sleep that the spec relied on.
func (s gomegaStyle) timing(atLeast sleep) timing {
	usual, _ := s.usualTiming(gomegaTiming)
	if usual.arguments+usual.options == "" && !s.setsDefaultTimeout() {
		usual.timeout = gomegaTimeout
	}
	if usual.timeout > 0 && usual.timeout < atLeast.length {
		usual = timing{arguments: ", " + atLeast.source}
	}
	return usual
}

func (s gomegaStyle) poll(body string, atLeast sleep) string {
	usual, q := s.timing(atLeast), s.qualifier(gomegaPath)
	return fmt.Sprintf("%sEventually(func(%s %sGomega) {\n%s\n}%s)%s.Should(%sSucceed())", s.receiver, s.inner, q, body, usual.arguments, usual.options, q)
}

func (s gomegaStyle) setsDefaultTimeout() bool {
	return slices.ContainsFunc(s.program.Suite, func(f gosrc.Typed) bool { return bytes.Contains(f.Text, []byte("SetDefaultEventuallyTimeout(")) })
}

func gomegaTiming(file gosrc.Typed, call *ast.CallExpr) (t timing, parts []ast.Expr, ok bool) {
	a, ok := gosrc.AssertionOf(call)
	if !ok || !a.Is("Eventually") {
		return t, nil, false
	}
	for _, e := range a.Timing {
		t.arguments += ", " + file.Source(e)
	}
	if parts = a.Timing; len(parts) > 0 {
		t.timeout = lengthOf(file, parts[0])
	}
	for _, option := range a.Options {
		switch name := gosrc.CalledName(option); name {
		case "WithTimeout", "Within":
			t.timeout = lengthOf(file, option.Args[0])
			fallthrough
		case "WithPolling", "ProbeEvery":
			t.options += "." + name + "(" + file.Source(option.Args[0]) + ")"
			parts = slices.Concat(parts, option.Args)
		}
	}
	return t, parts, true
}

func (s gomegaStyle) state(c claim) string {
	matcher := cmp.Or(c.matcher, "To(·Succeed())")
	return fmt.Sprintf("%s.Expect(%s).%s", s.inner, c.subject, strings.ReplaceAll(matcher, "·", s.qualifier(gomegaPath)))
}

func (s gomegaStyle) adapt(call *ast.CallExpr) (gosrc.Edit, bool) {
	// A helper that takes a Gomega asserts with the one that it is given.
	if i := slices.IndexFunc(call.Args, func(e ast.Expr) bool { return isGomega(s.info().TypeOf(e)) }); i >= 0 {
		return s.edit(call.Args[i].Pos(), call.Args[i].End(), s.inner), true
	}
	a, ok := gosrc.AssertionOf(call)
	if !ok || a.Is("Eventually") || a.Is("Consistently") {
		return gosrc.Edit{}, false
	}
	return s.edit(a.Root.Fun.Pos(), a.Root.Fun.End(), s.inner+"."+gosrc.CalledName(a.Root)), true
}
