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

// poll repeats a read together with the assertion that failed. It needs:
//   - both in one block
//   - that nothing from the one to the other writes, waits, adds up, or calls what we cannot see into
//   - that nothing there leaves the block
//
// A sleep before them stays, since the spec may also count on nothing else happening in that time.
func (s *site) poll(p Problem) (Patch, error) {
	last, err := s.indexOf(p.Through)
	if err != nil {
		return Patch{}, err
	}
	if a, ok := gosrc.AssertionOf(gosrc.CallOf(s.block[last])); ok && a.Is("Consistently") && last == s.index && p.Comment != "" {
		return s.awaitFirst(a, p.Comment)
	}
	if e := s.effectsOf(nil, s.block[s.index:last+1]...); !e.repeatable() {
		return Patch{}, fmt.Errorf("the code from %s on cannot be polled: %s", s.place(s.pos), e.whyNot())
	}
	return s.wrap(s.index, last, nil, p.Comment)
}

// awaitFirst puts before a Consistently an Eventually of the same. It needs to be a workaround that was asked for.
func (s *site) awaitFirst(a gosrc.Assertion, comment string) (Patch, error) {
	if len(a.Options) > 0 || s.effectsOf(nil, s.step.Statement).writes > 0 {
		return Patch{}, fmt.Errorf("the Consistently at %s has options, or writes", s.place(s.pos))
	}
	usual, _ := s.usualTiming(gomegaTiming)
	receiver := strings.TrimSuffix(s.Source(a.Root.Fun), gosrc.CalledName(a.Root))
	at := s.startOf(s.step.Statement)
	return s.replace(at, at, comment, fmt.Sprintf("%sEventually(%s%s)%s.%s(%s)", receiver, s.Source(a.Subject), usual.arguments, usual.options, gosrc.CalledName(a.Verb), s.Source(a.Matcher)))
}

// wrap puts statements of the block into a poll, after the claims.
func (s *site) wrap(first, last int, claims []claim, comment string) (Patch, error) {
	body := s.block[first : last+1]
	s.pos = body[0].Pos()
	style, err := s.styleOf(body)
	if err != nil {
		return Patch{}, err
	}
	if leaves := gosrc.Leaves(&ast.BlockStmt{List: body}); leaves != nil {
		return Patch{}, fmt.Errorf("%s would mean something else inside a poll", s.place(leaves.Pos()))
	}
	declarations, edits, err := s.keepDeclarations(first, last)
	if err != nil {
		return Patch{}, err
	}
	asserts := false
	for n := range ast.Preorder(&ast.BlockStmt{List: body}) {
		if call, ok := n.(*ast.CallExpr); ok {
			if edit, ok := style.adapt(call); ok {
				edits, asserts = append(edits, edit), true
			}
		}
	}
	if !asserts {
		return Patch{}, fmt.Errorf("the assertion at %s is inside a helper, which would end the test at the first try", s.place(body[len(body)-1].Pos()))
	}

	from, to := s.Offset(body[0].Pos()), s.endOf(body[len(body)-1])
	for i := range edits {
		edits[i].From -= from
		edits[i].To -= from
	}
	code := string(gosrc.Apply(s.Text[from:to], edits))
	for _, c := range slices.Backward(claims) {
		code = style.state(c) + "\n" + code
	}
	return s.replace(from, to, comment, declarations+style.poll(code, s.sleepBefore(first)))
}

// keepDeclarations keeps each name referring to the variable that it did. One that the body declares and later
// code uses is declared before the poll.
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
			// The new declaration would hide an outer namesake from the code up to here.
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
