package patch

import (
	"fmt"
	"go/ast"
	"regexp"

	"github.com/unflake/unflake/stress/internal/gosrc"
)

const ginkgoPath = "github.com/onsi/ginkgo/v2"

var clientCreate = regexp.MustCompile(`^Create$`)

// cleanUp has an object deleted, and awaited, when the spec that creates it ends. The step itself must call Create.
func (s *site) cleanUp(p Problem) (Patch, error) {
	create := s.clientCall(s.step.Statement, clientCreate)
	if create == nil || !isPlain(create.Fun) || !isClient(s.info().TypeOf(receiverOf(create))) {
		return Patch{}, fmt.Errorf("the object is created inside a helper, called at %s, which other specs may use", s.place(s.pos))
	}
	last := s
	for last.index+1 < len(last.block) && last.onlyChecksAnError(last.block[last.index+1]) {
		last = last.moved(last.index + 1)
	}
	// The spec may go on to use its variable for another object, so the clean-up has one of its own.
	statements, created := s.block[s.index:last.index+1], create.Args[1]
	name := s.freeName("created"+p.Postconditions[0].Kind, s.block...)
	code := lines(name+" := "+s.Source(created), s.code(statements, []gosrc.Edit{s.edit(created.Pos(), created.End(), name)}))
	if variable, isVariable := plainObject(s, created); isVariable {
		code = lines(s.code(statements, nil), name+" := "+variable+".DeepCopy()")
	}
	deferred, err := s.deferDeletion(s.Source(receiverOf(create)), name)
	if err != nil {
		return Patch{}, err
	}
	return s.replace(s.Offset(statements[0].Pos()), s.endOf(last.step.Statement), "", lines(code, deferred))
}

func receiverOf(call *ast.CallExpr) ast.Expr {
	if selector, ok := call.Fun.(*ast.SelectorExpr); ok {
		return selector.X
	}
	return call.Fun
}

// plainObject returns the variable that an expression names or takes the address of.
func plainObject(s *site, e ast.Expr) (string, bool) {
	if address, ok := e.(*ast.UnaryExpr); ok {
		e = address.X
	}
	_, isCall := e.(*ast.CallExpr)
	return s.Source(e), isPlain(e) && !isCall
}

// deferDeletion returns the clean-up. It has a context of its own, since a spec's or a test's has ended by then.
func (s *site) deferDeletion(client, object string) (string, error) {
	style, err := s.styleOf(nil)
	if err != nil {
		return "", err
	}
	var head, ctx string
	if t := s.testingT(); t != "" {
		head, ctx = t+".Cleanup(func() {", s.qualifier("context")+"Background()"
	} else {
		head, ctx = fmt.Sprintf("%[1]sDeferCleanup(func(ctx %[1]sSpecContext) {", s.qualifier(ginkgoPath)), "ctx"
	}
	deleted := claim{subject: fmt.Sprintf("%sIgnoreNotFound(%s.Delete(%s, %s))", s.qualifier(clientPath), client, ctx, object)}
	gone := isTrue(fmt.Sprintf("%sIsNotFound(%s.Get(%s, %s, %s))", s.qualifier(errorsPath), client, ctx, s.keyOf(object), object))
	return lines(head, style.poll(stateAll(style, deleted, gone), sleep{}), "})"), nil
}
