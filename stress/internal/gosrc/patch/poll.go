package patch

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/gosrc"
)

// poll repeats a read together with the assertion that failed. It needs:
//   - the assertion in the read's block, or nested in a statement of that block
//   - that no code from the read to the assertion writes, waits, accumulates, or calls a function with unknown effects
//   - that none of that code leaves the block
//
// A sleep before the read is kept, since the spec may also rely on nothing else happening in that time.
func (s *site) poll(p Problem) (Patch, error) {
	last, err := s.indexOf(p.Through)
	if err != nil {
		return Patch{}, err
	}
	if err := s.checkPollable(s.block[s.index : last+1]); err != nil {
		return Patch{}, err
	}
	return s.wrap(s.index, last, nil, p.Comment)
}

func (s *site) checkPollable(statements []ast.Stmt) error {
	if e := s.effectsOf(nil, statements...); !e.repeatable() {
		return fmt.Errorf("the code from %s on cannot be polled: %s", s.place(statements[0].Pos()), e.whyNot())
	}
	return nil
}

// pollFunction turns Expect(f()) into Eventually(f), which is how komega's functions are meant to be used.
func (s *site) pollFunction(p Problem) (Patch, error) {
	a, ok := gosrc.AssertionOf(gosrc.CallOf(s.step.Statement))
	call, isCall := a.Subject.(*ast.CallExpr)
	if !ok || p.At.Name != p.Through.Name || !a.Is("Expect") || len(a.Root.Args) > 1 || len(a.Options) > 0 || !isCall || len(call.Args) > 0 {
		return Patch{}, errDoesNotApply
	}
	// A method value would bind its receiver once, so later tries would not see a new one.
	if _, isMethod := call.Fun.(*ast.SelectorExpr); isMethod || !s.effectsOf(nil, &ast.ExprStmt{X: call}).reads {
		return Patch{}, errDoesNotApply
	}
	if err := s.checkPollable(s.block[s.index : s.index+1]); err != nil {
		return Patch{}, err
	}
	style, verb := s.gomega(a, nil), "Should"
	if strings.Contains(gosrc.CalledName(a.Verb), "Not") {
		verb = "ShouldNot"
	}
	t := style.timing(s.sleepBefore(s.index))
	code := fmt.Sprintf("%sEventually(%s%s)%s.%s(%s)", style.receiver, s.Source(call.Fun), t.arguments, t.options, verb, s.arguments(a.Verb))
	return s.replace(s.Offset(s.pos), s.Offset(s.step.Statement.End()), p.Comment, code)
}

func (s *site) arguments(call *ast.CallExpr) string {
	return string(s.Text[s.Offset(call.Lparen+1):s.Offset(call.Rparen)])
}

// pollWithItsRead polls an assertion whose read is in another By or node. The read stays, and the poll gets a copy of
// it, so its identifiers must resolve to the same objects in both places.
func (s *site) pollWithItsRead(p Problem) (Patch, error) {
	target, err := locate(s.program, p.Through)
	if err != nil {
		return Patch{}, err
	}
	if target.function() == s.function() {
		return Patch{}, errDoesNotApply
	}
	end := s.index + 1
	for end < len(s.block) && s.onlyChecksAnError(s.block[end]) {
		end++
	}
	read := s.block[s.index:end]
	if err := cmp.Or(s.checkPollable(read), target.checkPollable(target.block[:target.index+1])); err != nil {
		return Patch{}, err
	}
	target.pos = target.block[0].Pos()
	declared, _ := s.declaredBy(read[0])
	hides := slices.ContainsFunc(declared, func(v types.Object) bool { return v.Type().String() != "error" })
	if target.Path != s.Path || hides || !target.meansTheSame(s.Typed, blockOf(read)) {
		return Patch{}, fmt.Errorf("the read at %s has variables that are not in scope at %s", s.place(s.pos), target.place(target.pos))
	}
	return target.wrap(0, target.index, func(style style) string {
		return s.code(read, adaptAll(style, read))
	}, p.Comment)
}

func blockOf(statements []ast.Stmt) *ast.BlockStmt {
	return &ast.BlockStmt{Lbrace: statements[0].Pos(), List: statements, Rbrace: statements[len(statements)-1].End()}
}

// function returns the innermost function around the step.
func (s *site) function() (innermost ast.Node) {
	for n := range ast.Preorder(s.Tree) {
		_, isLiteral := n.(*ast.FuncLit)
		_, isDeclared := n.(*ast.FuncDecl)
		if (isLiteral || isDeclared) && n.Pos() < s.step.Statement.Pos() && s.step.Statement.End() < n.End() {
			innermost = n
		}
	}
	return innermost
}

// onlyChecksAnError reports whether a statement is a plain error check, such as Expect(err).NotTo(HaveOccurred()).
func (s *site) onlyChecksAnError(statement ast.Stmt) bool {
	e := s.effectsOf(nil, statement)
	return e.repeatable() && !e.reads && slices.ContainsFunc(s.Checks(), func(c model.Check) bool { return c.Routine && c.First == s.Line(statement.Pos()) })
}

// awaitFirst inserts an Eventually with the same assertion before a Consistently. It applies only to a requested workaround.
func (s *site) awaitFirst(p Problem) (Patch, error) {
	a, ok := gosrc.AssertionOf(gosrc.CallOf(s.step.Statement))
	if !ok || !a.Is("Consistently") || cmp.Or(p.Through.Name, p.At.Name) != p.At.Name || p.Hoist || p.Comment == "" {
		return Patch{}, errDoesNotApply
	}
	if s.effectsOf(nil, s.step.Statement).writes > 0 {
		return Patch{}, fmt.Errorf("the Consistently at %s writes", s.place(s.pos))
	}
	style, options := s.gomega(a, nil), ""
	for _, option := range a.Options {
		if gosrc.CalledName(option) == "WithArguments" {
			options += ".WithArguments(" + s.arguments(option) + ")"
		}
	}
	t, at := style.timing(s.sleepBefore(s.index)), s.startOf(s.step.Statement)
	code := fmt.Sprintf("%sEventually(%s%s)%s%s.%s(%s)", style.receiver, s.Source(a.Subject), t.arguments, options, t.options, gosrc.CalledName(a.Verb), s.Source(a.Matcher))
	return s.replace(at, at, p.Comment, code)
}

// adaptAll returns the edits that make the statements' assertions fit for a poll.
func adaptAll(style style, statements []ast.Stmt) (edits []gosrc.Edit) {
	for _, statement := range statements {
		for n := range ast.Preorder(statement) {
			if call, ok := n.(*ast.CallExpr); ok {
				if edit, ok := style.adapt(call); ok {
					edits = append(edits, edit)
				}
			}
		}
	}
	return edits
}

// wrap puts statements of the block into a poll. begin, if set, returns the code that each try begins with.
func (s *site) wrap(first, last int, begin func(style) string, comment string) (Patch, error) {
	body := s.block[first : last+1]
	s.pos = body[0].Pos()
	style, err := s.styleOf(body)
	if err != nil {
		return Patch{}, err
	}
	declarations, edits, err := s.enclose(first, last)
	if err != nil {
		return Patch{}, err
	}
	if len(adaptAll(style, body[len(body)-1:])) == 0 {
		return Patch{}, fmt.Errorf("the assertion at %s is inside a helper, which would end the test at the first try", s.place(body[len(body)-1].Pos()))
	}
	code := s.code(body, slices.Concat(edits, adaptAll(style, body)))
	if begin != nil {
		code = lines(begin(style), code)
	}
	return s.replace(s.Offset(body[0].Pos()), s.endOf(body[len(body)-1]), comment, declarations+style.poll(code, s.sleepBefore(first)))
}

// enclose returns the declarations and edits needed to move statements of the block into a function literal.
func (s *site) enclose(first, last int) (declarations string, edits []gosrc.Edit, err error) {
	if leaves := gosrc.Leaves(&ast.BlockStmt{List: s.block[first : last+1]}); leaves != nil {
		return "", nil, fmt.Errorf("%s would mean something else inside a poll", s.place(leaves.Pos()))
	}
	return s.keepDeclarations(first, last)
}

// keepDeclarations keeps each name bound to the same variable. A variable that the body declares and later code uses
// is declared before the poll.
func (s *site) keepDeclarations(first, last int) (declarations string, edits []gosrc.Edit, err error) {
	later := &ast.BlockStmt{List: s.block[last+1:]}
	for i, statement := range s.block[first : last+1] {
		declared, reused := s.declaredBy(statement)
		if !reused && !slices.ContainsFunc(declared, func(v types.Object) bool { return s.uses(later, v) }) {
			continue
		}
		assignment, ok := statement.(*ast.AssignStmt)
		if !ok {
			return "", nil, fmt.Errorf("what %s declares is used after the poll", s.place(statement.Pos()))
		}
		for _, v := range declared {
			// The new declaration would shadow an outer variable that the body uses up to here.
			if outer := s.lookUp(v.Name()); outer != nil && s.uses(&ast.BlockStmt{List: s.block[first : first+i+1]}, outer) {
				return "", nil, fmt.Errorf("%s names two variables at %s", v.Name(), s.place(statement.Pos()))
			}
			declarations += fmt.Sprintf("var %s %s\n", v.Name(), s.typeName(v.Type()))
		}
		edits = append(edits, s.edit(assignment.TokPos, assignment.TokPos+token.Pos(len(":=")), "="))
	}
	return declarations, edits, nil
}

// declaredBy returns what a statement declares in its block, and whether it is a := that also sets an earlier variable.
func (s *site) declaredBy(statement ast.Stmt) (declared []types.Object, reused bool) {
	switch statement := statement.(type) {
	case *ast.AssignStmt:
		for _, target := range statement.Lhs {
			id, _ := target.(*ast.Ident)
			if statement.Tok != token.DEFINE || id.Name == "_" {
				continue
			}
			if v := s.info().Defs[id]; v != nil {
				declared = append(declared, v)
			} else {
				reused = true
			}
		}
	case *ast.DeclStmt:
		for n := range ast.Preorder(statement) {
			if id, ok := n.(*ast.Ident); ok && s.info().Defs[id] != nil {
				declared = append(declared, s.info().Defs[id])
			}
		}
	}
	return declared, reused
}
