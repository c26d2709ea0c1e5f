package patch

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/gosrc"
)

// retry wraps a refused write in a poll. It needs:
//   - the write to be the step's only client write, and not inside a helper or closure
//   - its error to be asserted in that step or the next, and expected to be nil
func (s *site) retry(p Problem) (Patch, error) {
	write, err := s.onlyWrite()
	if err != nil {
		return Patch{}, err
	}
	last, err := s.indexOf(p.Through)
	if err != nil {
		return Patch{}, err
	}
	if last > s.index+1 || last > s.index && !s.effectsOf(nil, s.block[last]).repeatable() {
		return Patch{}, fmt.Errorf("the error of the write at %s is not asserted right after it", s.place(s.pos))
	}
	// If the spec expects a refusal, a poll would hide a wrong success by trying again until the write is refused.
	if s.asserts(s.block[last]) {
		return Patch{}, fmt.Errorf("the spec expects the write at %s to be refused", s.place(s.pos))
	}
	first, begin, err := s.beginningOfRetry(write, s.block[s.index:s.index+1])
	if err != nil {
		return Patch{}, err
	}
	return s.wrap(first, last, begin, p.Comment)
}

func (s *site) onlyWrite() (*ast.CallExpr, error) {
	write := s.clientCall(s.step.Statement, clientWrite)
	if e := s.effectsOf(nil, s.step.Statement); write == nil || e.writes != 1 || e.waits || e.unknown != "" {
		return nil, fmt.Errorf("%s is not just one write of a client, so repeating it may repeat something else", s.place(s.pos))
	}
	return write, nil
}

// retryOnConflict wraps the write in client-go's RetryOnConflict. Any other result still reaches the spec unchanged.
func (s *site) retryOnConflict(p Problem) (Patch, error) {
	write, err := s.onlyWrite()
	if err != nil || !p.OnConflict || s.info().TypeOf(write).String() != "error" {
		return Patch{}, cmp.Or(err, errDoesNotApply)
	}
	first, begin, err := s.beginningOfRetry(write, s.block[s.index:s.index+1])
	if err != nil {
		return Patch{}, err
	}
	s.pos = s.block[first].Pos()
	declarations, edits, err := s.enclose(first, s.index-1)
	if err != nil {
		return Patch{}, err
	}
	retry := s.qualifier(retryPath)
	body := lines(begin(plainStyle{site: s}), s.code(s.block[first:s.index], edits), "return "+s.Source(write))
	loop := s.edit(write.Pos(), write.End(), fmt.Sprintf("%sRetryOnConflict(%[1]sDefaultBackoff, func() error {\n%s\n})", retry, body))
	return s.replace(s.Offset(s.pos), s.endOf(s.step.Statement), p.Comment, declarations+s.code(s.block[s.index:s.index+1], []gosrc.Edit{loop}))
}

// repairRetry fixes an Eventually that cannot recover from a conflict: its read is outside the loop, its change
// accumulates, or its assertion is fatal.
func (s *site) repairRetry(p Problem) (Patch, error) {
	var write *ast.CallExpr
	var loop *ast.FuncLit
	for n := range ast.Preorder(s.step.Statement) {
		if function, ok := n.(*ast.FuncLit); ok && write == nil {
			write, loop = s.clientCall(function.Body, clientWrite), function
		}
	}
	if write == nil {
		return Patch{}, errDoesNotApply
	}
	first, begin, err := s.beginningOfRetry(write, loop.Body.List)
	if err != nil {
		return Patch{}, err
	}
	if a, ok := gosrc.AssertionOf(gosrc.CallOf(s.step.Statement)); ok && a.Subject == loop {
		return s.rewritePoll(a, first, s.index, begin, p.Comment)
	}
	declarations, edits, err := s.enclose(first, s.index-1)
	if err != nil {
		return Patch{}, err
	}
	added := lines(begin(plainStyle{site: s}), s.code(s.block[first:s.index], edits))
	if added == "" || !strings.HasSuffix(s.info().TypeOf(loop).String(), ") error") {
		return Patch{}, fmt.Errorf("the retry at %s does not get past a conflict, and unflake cannot repair a loop of that kind", s.place(s.pos))
	}
	body := s.edit(loop.Body.Pos(), loop.Body.End(), "{\n"+lines(added, s.inside(loop.Body, loop.Body.Rbrace, nil))+"\n}")
	return s.replace(s.Offset(s.block[first].Pos()), s.endOf(s.step.Statement), p.Comment, declarations+s.code(s.block[s.index:s.index+1], []gosrc.Edit{body}))
}

// beginningOfRetry returns the first statement that a retry of a write must repeat, and the code to run before it in each
// try. repeated is the statements that are repeated in any case. An update is repeated from its read, which needs:
//   - the object in a variable
//   - that all code from its first change to the update can be repeated, so that no change is lost
//   - no assertion on the object among its changes, since a retry would give that assertion a second chance
func (s *site) beginningOfRetry(write *ast.CallExpr, repeated []ast.Stmt) (first int, begin func(style) string, err error) {
	var claims []claim
	begin = func(style style) string { return stateAll(style, claims...) }
	if name := gosrc.CalledName(write); name != "Update" && name != "Patch" {
		return s.index, begin, nil
	}
	object, target := rootOf(s.Typed, write.Args[1]), s.Source(write.Args[1])
	if object == nil || !isVariable(write.Args[1]) {
		return 0, nil, fmt.Errorf("the object that %s writes is in no variable of its own", s.place(s.pos))
	}
	inLoop := s.effectsOf(object, repeated...)
	first, hasRead := s.index, inLoop.reads
	if !hasRead {
		if first, hasRead, err = s.startOfChange(object, s.isChanged(object, repeated)); err != nil {
			return 0, nil, err
		}
	}
	// A read does not clear fields that the API server's copy lacks, so what one try adds would carry over to the next.
	all, isOuter := slices.Concat(s.block[first:s.index], repeated), object.Pos() < s.block[first].Pos()
	if isOuter && s.effectsOf(object, all...).grows && !s.uses(&ast.BlockStmt{List: s.block[s.index+1:]}, object) {
		claims = append(claims, statement(fmt.Sprintf("%s := %s%[1]s.DeepCopy()", object.Name(), strings.Repeat("*", strings.Count(target, "&")))))
	}
	if hasRead {
		return first, begin, nil
	}
	get, err := s.get(s.keyOf(target), target)
	claims = append(claims, claim{subject: get})
	return first, begin, err
}

// isChanged reports whether any of the statements, other than a write, may change an object.
func (s *site) isChanged(object types.Object, statements []ast.Stmt) bool {
	return slices.ContainsFunc(statements, func(statement ast.Stmt) bool {
		return s.clientCall(statement, clientWrite) == nil && s.effectsOf(object, statement).mentions
	})
}

func isVariable(e ast.Expr) bool {
	if address, ok := e.(*ast.UnaryExpr); ok {
		e = address.X
	}
	_, ok := e.(*ast.Ident)
	return ok
}

// clientCall returns the statement's call of a client method that matches name, or nil. It does not look into closures.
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

// startOfChange searches back from the update for the statement that last loaded the object from the API server. The
// retry starts there if that statement can be repeated, and otherwise at the first change after it. changed says
// whether the step itself changes the object.
func (s *site) startOfChange(object types.Object, changed bool) (first int, hasRead bool, err error) {
	first, barrier := s.index, ""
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
				return 0, false, fmt.Errorf("no statement before %[2]s is seen to change %[1]s, so a new read could lose a change", object.Name(), s.place(s.pos))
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
	// The object was read in another block. If it was changed there too, the comparison of the writes shows that.
	if !changed {
		return 0, false, fmt.Errorf("%s is changed outside the block of %s, so a new read would lose that change", object.Name(), s.place(s.pos))
	}
	return first, false, nil
}

// asserts reports whether a statement checks more than an error.
func (s *site) asserts(statement ast.Stmt) bool {
	return slices.ContainsFunc(s.Checks(), func(c model.Check) bool {
		return !c.Opaque && !c.Routine && s.Line(statement.Pos()) <= c.First && c.Last <= s.Line(statement.End())
	})
}

// refreshes reports whether a statement that calls the API server stores the response in the object: it declares the
// object or passes all of it to the call, and assigns to none of its fields.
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
