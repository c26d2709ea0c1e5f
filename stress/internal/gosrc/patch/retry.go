package patch

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/types"
	"regexp"
	"slices"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/gosrc"
)

// retry repeats a write that was refused. It needs:
//   - the write to be the step's own call of a client, and its only one
//   - its error to be asserted in that step or the next
//
// An update is repeated from its read, which needs too:
//   - the object in a variable, and the statement that last read it in the same block
//   - that all from there to the update can be repeated, so that no change to the object is lost
//   - that no assertion on the object lies among its changes, since a retry would give that a second chance
func (s *site) retry(p Problem) (Patch, error) {
	write := s.clientCall(s.step.Statement, clientWrite)
	if e := s.effectsOf(nil, s.step.Statement); write == nil || e.writes != 1 || e.waits || e.unknown != "" {
		return Patch{}, fmt.Errorf("%s is not just one write of a client, so repeating it may repeat something else", s.place(s.pos))
	}
	last, err := s.indexOf(p.Through)
	if err != nil {
		return Patch{}, err
	}
	if last > s.index+1 || last > s.index && !s.effectsOf(nil, s.block[last]).repeatable() {
		return Patch{}, fmt.Errorf("the error of the write at %s is not asserted right after it", s.place(s.pos))
	}
	if name := gosrc.CalledName(write); name != "Update" && name != "Patch" {
		return s.wrap(s.index, last, nil, p.Comment)
	}

	object := rootOf(s.Typed, write.Args[1])
	if object == nil || !isVariable(write.Args[1]) {
		return Patch{}, fmt.Errorf("the object that %s writes is in no variable of its own", s.place(s.pos))
	}
	first, hasRead, err := s.startOfChange(object)
	if err != nil {
		return Patch{}, err
	}
	if hasRead {
		return s.wrap(first, last, nil, p.Comment)
	}
	s.pos = s.block[first].Pos()
	target := s.Source(write.Args[1])
	get, err := s.get(s.keyOf(target), target)
	if err != nil {
		return Patch{}, err
	}
	return s.wrap(first, last, []claim{{subject: get}}, p.Comment)
}

func isVariable(e ast.Expr) bool {
	if address, ok := e.(*ast.UnaryExpr); ok {
		e = address.X
	}
	_, ok := e.(*ast.Ident)
	return ok
}

// clientCall returns the statement's own call of a client's method with such a name, or nil.
func (s *site) clientCall(statement ast.Stmt, name *regexp.Regexp) (found *ast.CallExpr) {
	ast.Inspect(statement, func(n ast.Node) bool {
		if call, ok := n.(*ast.CallExpr); ok && len(call.Args) > 1 {
			if callee, ok := typeutil.Callee(s.info(), call).(*types.Func); ok && isClientMethod(callee) && name.MatchString(callee.Name()) {
				found = call
			}
		}
		_, closure := n.(*ast.FuncLit)
		return !closure
	})
	return found
}

// startOfChange goes back from the update to the statement that last took the object from the API server. If that can
// be repeated, it is the first of the retry. Otherwise the one after it is.
func (s *site) startOfChange(object types.Object) (first int, hasRead bool, err error) {
	first, changed := s.index, false
	barrier := ""
	for i := s.index - 1; i >= 0; i-- {
		statement := s.block[i]
		e := s.effectsOf(object, statement)
		read, mentions := s.clientCall(statement, clientRead), e.mentions
		switch {
		case mentions && read == nil && !e.reads && e.writes == 0 && s.asserts(statement):
			barrier = cmp.Or(barrier, s.place(statement.Pos())+" asserts on it")
		case barrier == "" && read != nil && e.repeatable() && len(read.Args) > 2 && rootOf(s.Typed, read.Args[2]) == object:
			return i, true, nil
		case mentions && (e.reads || e.writes > 0) && s.refreshes(statement, object):
			if !changed {
				return 0, false, fmt.Errorf("no change to %s is in sight before %s, so a new read could lose one", object.Name(), s.place(s.pos))
			}
			return first, false, nil
		case mentions && (barrier != "" || !e.repeatable()):
			return 0, false, fmt.Errorf("the change at %s would have to be repeated, and cannot be: %s", s.place(statement.Pos()), cmp.Or(barrier, e.whyNot()))
		case !e.repeatable():
			barrier = cmp.Or(barrier, s.place(statement.Pos())+" lies before the update, and "+e.whyNot())
		case mentions:
			first, changed = i, true
		}
	}
	return 0, false, fmt.Errorf("%s was last read outside the block of %s, so a new read could lose a change", object.Name(), s.place(s.pos))
}

// asserts reports whether a statement checks more than an error.
func (s *site) asserts(statement ast.Stmt) bool {
	return slices.ContainsFunc(s.Checks(), func(c model.Check) bool {
		return !c.Opaque && !c.Routine && s.Line(statement.Pos()) <= c.First && c.Last <= s.Line(statement.End())
	})
}

// refreshes reports whether a statement that calls the API server gives the object its answer: it declares the
// object, or hands the whole of it to such a call, and sets no part of it.
func (s *site) refreshes(statement ast.Stmt, object types.Object) (whole bool) {
	for n := range ast.Preorder(statement) {
		switch n := n.(type) {
		case *ast.AssignStmt:
			for _, target := range n.Lhs {
				if rootOf(s.Typed, target) == object {
					return isVariable(target)
				}
			}
		case *ast.CallExpr:
			handed := slices.ContainsFunc(n.Args, func(e ast.Expr) bool { return isVariable(e) && rootOf(s.Typed, e) == object })
			whole = whole || handed && s.callsServer(n)
		}
	}
	return whole
}

// callsServer reports whether the function that is called reads or writes, whatever its arguments do.
func (s *site) callsServer(call *ast.CallExpr) bool {
	in := &inspector{program: s.program}
	in.call(s.Typed, call)
	return in.reads || in.writes > 0
}
