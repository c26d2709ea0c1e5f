package patch

import (
	"slices"
	"strconv"
	"strings"

	"github.com/dave/dst"

	"github.com/unflake/unflake/stress/internal/judge/causal"
)

// awaitState waits before a step until an object has a state. The call at objectLine names the object.
func (f *file) awaitState(stepLine, objectLine string, state causal.State) bool {
	steps := f.placesOf(stepLine)
	object, named := f.objectAt(objectLine)
	if len(steps) == 0 || !named {
		return false
	}
	at := f.startOfStep(steps[0])
	s, ok := f.styleAt(steps[0].statement(), at.block, f.tree)
	if !ok {
		return false
	}
	// A copy leaves the spec's own object as it was.
	current := f.freeName("current", "latest", "observed")
	code := []string{current + " := " + strings.TrimPrefix(object.object, "&") + ".DeepCopy()", s.succeeds(f.get(object, current))}
	switch state.Change {
	case causal.Condition:
		meta := f.need("k8s.io/apimachinery/pkg/api/meta", "meta", "apimeta")
		code = append(code, s.isTrue(meta+"IsStatusConditionTrue("+current+".Status.Conditions, "+strconv.Quote(state.Condition)+")"))
	case causal.Finalizer:
		code = append(code, s.notEmpty(current+".GetFinalizers()"))
	}
	wait := s.poll(statements(strings.Join(code, "\n")))
	at.block.List = slices.Insert(at.block.List, at.index, wait)
	return true
}

// startOfStep goes back over the statements that only prepare a step, such as the read before an update.
func (f *file) startOfStep(at place) place {
	step, ok := f.clientCallIn(at.statement(), "Update", "Patch")
	for ok && at.index > 0 {
		previous := at.block.List[at.index-1]
		_, reading := f.clientCallIn(previous, "Get")
		prepares := reading || changesObject(previous, step.variable()) || declaresEmpty(previous)
		if !prepares || !mentions(previous, step.variable()) || !f.repeatable([]dst.Stmt{previous}) {
			break
		}
		at.index--
	}
	return at
}

func declaresEmpty(s dst.Stmt) bool {
	for literal := range all[*dst.CompositeLit](s) {
		_, assigns := s.(*dst.AssignStmt)
		return assigns && len(literal.Elts) == 0
	}
	_, declares := s.(*dst.DeclStmt)
	return declares
}

// objectAt returns the object of the call at a line. If a helper made the call, it is what that returned.
func (f *file) objectAt(line string) (clientCall, bool) {
	places := f.placesOf(line)
	if len(places) == 0 {
		return clientCall{}, false
	}
	statement, names := places[0].statement(), slices.Concat(writes, []string{"Get"})
	if call, ok := f.clientCallIn(statement, names...); ok {
		return call, true
	}
	assignment, assigns := statement.(*dst.AssignStmt)
	call, ok := f.clientCallIn(f.tree, names...)
	if !assigns || !ok {
		return clientCall{}, false
	}
	call.object = f.text(assignment.Lhs[0])
	return call, true
}

// awaitDeletion waits after a delete until the object is gone, in place of a sleep that stood for that.
func (f *file) awaitDeletion(line string) bool {
	places := f.placesOf(line)
	if len(places) == 0 {
		return false
	}
	block, next := places[0].block, places[0].index+1
	deleted, found := f.clientCallIn(places[0].statement(), "Delete")
	s, ok := f.styleAt(places[0].statement(), block, f.tree)
	if !found || !ok {
		return false
	}
	// The error may be checked on the line after the call.
	if _, asserts := f.styleAt(places[0].statement()); !asserts && next < len(block.List) && mentions(block.List[next], "err") {
		next++
	}
	errors := f.need("k8s.io/apimachinery/pkg/api/errors", "apierrors", "k8serrors")
	wait := s.poll(statements(s.isTrue(errors + "IsNotFound(" + f.get(deleted, strings.TrimPrefix(deleted.object, "&")+".DeepCopy()") + ")")))
	if next < len(block.List) && f.isSleep(block.List[next]) {
		*wait.Decorations() = *block.List[next].Decorations()
		block.List[next] = wait
		f.dropIfUnused("time")
		return true
	}
	block.List = slices.Insert(block.List, next, wait)
	return true
}

func (f *file) isSleep(s dst.Stmt) bool { return strings.HasPrefix(f.text(s), "time.Sleep(") }

func (f *file) dropIfUnused(standardPackage string) {
	if mentions(f.tree, standardPackage) {
		return
	}
	for imports := range all[*dst.GenDecl](f.tree) {
		imports.Specs = slices.DeleteFunc(imports.Specs, func(spec dst.Spec) bool {
			imported, ok := spec.(*dst.ImportSpec)
			return ok && imported.Path.Value == strconv.Quote(standardPackage)
		})
	}
}
