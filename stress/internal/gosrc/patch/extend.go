package patch

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/unflake/unflake/stress/internal/gosrc"
)

// This file changes a poll that the spec already has.

// extendPoll moves the assertions that follow an Eventually into it, and makes those already inside it non-fatal.
func (s *site) extendPoll(p Problem) (Patch, error) {
	last, err := s.indexOf(p.Through)
	call := gosrc.CallOf(s.step.Statement)
	a, isGomega := gosrc.AssertionOf(call)
	isTestify := call != nil && strings.Contains(s.packageOf(call), "stretchr/testify") && strings.HasPrefix(gosrc.CalledName(call), "Eventually")
	if !isTestify && (!isGomega || !a.Is("Eventually")) {
		return Patch{}, errDoesNotApply
	} else if err != nil {
		return Patch{}, err
	}
	if last > s.index {
		if err := s.checkPollable(s.block[s.index+1 : last+1]); err != nil {
			return Patch{}, err
		}
	}
	if isTestify {
		return s.extendTestifyPoll(call, last, p.Comment)
	}
	return s.rewritePoll(a, s.index, last, nil, p.Comment)
}

// rewritePoll moves the statements around an Eventually into its function, and gives the function a Gomega parameter.
// begin, if set, returns the code that each try begins with.
func (s *site) rewritePoll(a gosrc.Assertion, first, last int, begin func(style) string, comment string) (Patch, error) {
	declarations, edits, err := s.enclose(first, last)
	if err != nil {
		return Patch{}, err
	}
	all := s.block[first : last+1]
	style := s.gomega(a, all)
	function, _ := a.Subject.(*ast.FuncLit)
	if function != nil && takesGomega(s.info().TypeOf(function)) && len(function.Type.Params.List[0].Names) > 0 {
		style.inner = function.Type.Params.List[0].Names[0].Name
	}
	edits = append(edits, adaptAll(style, all)...)
	before, after := s.code(s.block[first:s.index], edits), s.codeWithComments(s.block[s.index+1:last+1], edits)
	if begin != nil {
		before = lines(begin(style), before)
	}
	changes, err := style.withBody(a, before, after, edits)
	if err != nil {
		return Patch{}, err
	}
	code := s.code(s.block[s.index:s.index+1], changes)
	if gosrc.Tokens([]byte(code)) == s.Tokens(s.step.Statement) {
		return Patch{}, fmt.Errorf("the Eventually at %s fails inside a helper, which ends the test at the first try", s.place(s.pos))
	}
	return s.replace(s.Offset(all[0].Pos()), s.endOf(all[len(all)-1]), comment, declarations+code)
}

// withBody returns the edits that add code before and after the body of an Eventually's function.
func (s gomegaStyle) withBody(a gosrc.Assertion, before, after string, edits []gosrc.Edit) ([]gosrc.Edit, error) {
	signature, isFunction := s.info().TypeOf(a.Subject).Underlying().(*types.Signature)
	if !isFunction || signature.Params().Len() > 1 || signature.Params().Len() == 1 && !takesGomega(signature) {
		return nil, fmt.Errorf("the Eventually at %s polls no function, or one with arguments", s.place(s.pos))
	}
	head := fmt.Sprintf("func(%s %sGomega)", s.inner, s.qualifier(gomegaPath))
	own, result := s.Source(a.Subject)+"("+strings.Repeat(s.inner, signature.Params().Len())+")", ""
	function, isLiteral := a.Subject.(*ast.FuncLit)
	switch {
	case !isLiteral && signature.Results().Len() > 0:
		own, result = "", own
	case isLiteral && signature.Results().Len() == 0:
		own = s.inside(function.Body, function.Body.Rbrace, edits)
	case isLiteral:
		end, returns := function.Body.List[len(function.Body.List)-1].(*ast.ReturnStmt)
		if !returns || len(end.Results) == 0 {
			return nil, fmt.Errorf("the function that %s polls does not end by returning a value", s.place(s.pos))
		}
		own, result = s.inside(function.Body, end.Pos(), edits), s.edited(s.Offset(end.Results[0].Pos()), s.Offset(end.End()), edits)
	}
	verb, check := "To", ""
	if strings.Contains(gosrc.CalledName(a.Verb), "Not") {
		verb = "NotTo"
	}
	if result != "" && result != "nil" && result != "true" {
		check = fmt.Sprintf("%s.Expect(%s).%s(%s)", s.inner, result, verb, s.arguments(a.Verb))
	}
	// If the function returns early, it keeps its result and the Eventually keeps its matcher.
	if isLiteral && result != "" && (check == "" || hasReturn(function.Body.List[:len(function.Body.List)-1])) {
		if after == "" {
			check = ""
		}
		code := fmt.Sprintf("%s %s {\n%s\n}", head, s.Source(function.Type.Results), lines(before, own, check, after, "return "+result))
		return []gosrc.Edit{s.edit(a.Subject.Pos(), a.Subject.End(), code)}, nil
	}
	var changes []gosrc.Edit
	if result != "" {
		changes = append(changes, s.edit(a.Verb.Fun.(*ast.SelectorExpr).Sel.Pos(), a.Verb.End(), "Should("+s.qualifier(gomegaPath)+"Succeed())"))
	}
	return append(changes, s.edit(a.Subject.Pos(), a.Subject.End(), head+" {\n"+lines(before, own, check, after)+"\n}")), nil
}

// inside returns a block's code up to a position, with its comments.
func (s *site) inside(block *ast.BlockStmt, until token.Pos, edits []gosrc.Edit) string {
	return strings.TrimSpace(s.edited(s.Offset(block.Lbrace+1), s.Offset(until), edits))
}

func hasReturn(statements []ast.Stmt) (found bool) {
	ast.Inspect(&ast.BlockStmt{List: statements}, func(n ast.Node) bool {
		_, returns := n.(*ast.ReturnStmt)
		_, closure := n.(*ast.FuncLit)
		found = found || returns
		return !closure
	})
	return found
}

func takesGomega(t types.Type) bool {
	function, ok := t.Underlying().(*types.Signature)
	return ok && function.Params().Len() > 0 && isGomega(function.Params().At(0).Type())
}

func isGomega(t types.Type) bool { return hasMethod(t, "Expect") && hasMethod(t, "Eventually") }

// extendTestifyPoll is extendPoll for testify. It needs a function literal that takes a CollectT or only returns a condition.
func (s *site) extendTestifyPoll(call *ast.CallExpr, last int, comment string) (Patch, error) {
	declarations, edits, err := s.enclose(s.index, last)
	if err != nil {
		return Patch{}, err
	}
	i := slices.IndexFunc(call.Args, isFunctionLiteral)
	if i < 0 {
		return Patch{}, fmt.Errorf("the Eventually at %s polls no function literal", s.place(s.pos))
	}
	function, moved := call.Args[i].(*ast.FuncLit), s.block[s.index+1:last+1]
	style := testifyStyle{site: s, t: s.testingT(), collect: s.freeName("collect", s.block[s.index:last+1]...)}
	var changes []gosrc.Edit
	body, until, condition := function.Body.List, function.Body.Rbrace, ""
	if parameters := function.Type.Params.List; len(parameters) > 0 && len(parameters[0].Names) > 0 {
		style.collect = parameters[0].Names[0].Name
	} else if end, ok := body[len(body)-1].(*ast.ReturnStmt); ok && len(end.Results) == 1 && !hasReturn(body[:len(body)-1]) {
		until, condition = end.Pos(), style.state(isTrue(s.Source(end.Results[0])))
		name := call.Fun.End() - token.Pos(len(gosrc.CalledName(call)))
		changes = append(changes, s.edit(name, name+token.Pos(len("Eventually")), "EventuallyWithT"))
	} else {
		return Patch{}, fmt.Errorf("the condition that %s polls returns in several places", s.place(s.pos))
	}
	edits = slices.Concat(edits, adaptAll(style, body), adaptAll(style, moved))
	code := lines(s.inside(function.Body, until, edits), condition, s.codeWithComments(moved, edits))
	changes = append(changes, s.edit(function.Pos(), function.End(), fmt.Sprintf("func(%s *%sCollectT) {\n%s\n}", style.collect, s.qualifier(assertPath), code)))
	return s.replace(s.Offset(s.pos), s.endOf(s.block[last]), comment, declarations+s.code(s.block[s.index:s.index+1], changes))
}
