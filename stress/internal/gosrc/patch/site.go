package patch

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/format"
	"go/token"
	"go/types"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/gosrc"
)

// site is a place in the source: a step in its block, with type information.
type site struct {
	gosrc.Typed
	program *gosrc.Program
	step    gosrc.Step
	block   []ast.Stmt
	index   int
	// pos is where new code goes, which decides what is in scope.
	pos     token.Pos
	imports map[string]string
	// client, if set, is the one to read with.
	client string
}

func locate(program *gosrc.Program, step model.Step) (*site, error) {
	for _, file := range program.Suite {
		if !strings.HasSuffix(file.Path, "_test.go") {
			continue
		}
		for _, found := range file.Steps() {
			if found.Name == step.Name {
				return newSite(program, file, found), nil
			}
		}
	}
	return nil, fmt.Errorf("the step that was at %s has changed or is gone; hunt again", step.Line)
}

func newSite(program *gosrc.Program, file gosrc.Typed, step gosrc.Step) *site {
	s := &site{Typed: file, program: program, step: step, pos: step.Statement.Pos(), imports: map[string]string{}}
	for n := range ast.Preorder(step.Body) {
		if i := slices.Index(gosrc.Statements(n), step.Statement); i >= 0 {
			s.block, s.index = gosrc.Statements(n), i
		}
	}
	return s
}

// moved returns the site of another statement of the block.
func (s *site) moved(index int) *site {
	other := *s
	other.index, other.step.Statement, other.pos = index, s.block[index], s.block[index].Pos()
	return &other
}

// indexOf returns the index of the statement in the site's block that is or contains another step.
func (s *site) indexOf(step model.Step) (int, error) {
	other, err := locate(s.program, step)
	if err != nil {
		return 0, err
	}
	i := slices.IndexFunc(s.block, func(statement ast.Stmt) bool { return statement.Pos() <= other.pos && other.pos < statement.End() })
	if i < s.index {
		return 0, fmt.Errorf("%s and %s are not in one block", s.place(s.pos), other.place(other.pos))
	}
	return i, nil
}

func (s *site) info() *types.Info { return s.Package.TypesInfo }

func (s *site) place(pos token.Pos) string {
	return fmt.Sprintf("%s:%d", filepath.Base(s.Path), s.Line(pos))
}

// lookUp returns what a name means at the site, or nil.
func (s *site) lookUp(name string) types.Object {
	_, object := s.Package.Types.Scope().Innermost(s.pos).LookupParent(name, s.pos)
	return object
}

// variables returns the variables in scope, the innermost first.
func (s *site) variables() (all []*types.Var) {
	for scope := s.Package.Types.Scope().Innermost(s.pos); scope != nil; scope = scope.Parent() {
		for _, name := range scope.Names() {
			if v, ok := scope.Lookup(name).(*types.Var); ok && s.lookUp(name) == v && v.Pkg() == s.Package.Types && name != "_" {
				all = append(all, v)
			}
		}
	}
	return all
}

// meansTheSame reports whether each identifier in e, which is from file, resolves to the same object at the site.
func (s *site) meansTheSame(file gosrc.Typed, e ast.Node) bool {
	same := true
	var visit func(ast.Node) bool
	visit = func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.SelectorExpr:
			ast.Inspect(n.X, visit)
			return false
		case *ast.KeyValueExpr:
			ast.Inspect(n.Value, visit)
			return false
		case *ast.Ident:
			there, here := file.Package.TypesInfo.Uses[n], s.lookUp(n.Name)
			imported, isImport := there.(*types.PkgName)
			importedHere, isImportHere := here.(*types.PkgName)
			declaredWithin := there == nil || e.Pos() <= there.Pos() && there.Pos() < e.End()
			same = same && (there == here || declaredWithin || isImport && isImportHere && imported.Imported() == importedHere.Imported())
		}
		return true
	}
	ast.Inspect(e, visit)
	return same
}

// commonest returns the most frequent expression of a matching type in the step, or else in its node or its file. It
// falls back to any matching variable in scope.
func (s *site) commonest(is func(types.Type) bool) string {
	for _, within := range []ast.Node{s.step.Statement, s.step.Body, s.Tree} {
		best, counts := "", map[string]int{}
		for n := range ast.Preorder(within) {
			e, ok := n.(ast.Expr)
			if !ok || !s.info().Types[e].IsValue() || !is(s.info().TypeOf(e)) || !isPlain(e) || !s.meansTheSame(s.Typed, e) {
				continue
			}
			if counts[s.Source(e)]++; counts[s.Source(e)] > counts[best] {
				best = s.Source(e)
			}
		}
		if best != "" {
			return best
		}
	}
	for _, v := range s.variables() {
		if is(v.Type()) {
			return v.Name()
		}
	}
	return ""
}

// isPlain reports whether an expression is a name, a field or a getter call, and so is safe to duplicate.
func isPlain(e ast.Expr) bool {
	switch e := e.(type) {
	case *ast.Ident:
		return true
	case *ast.SelectorExpr:
		return isPlain(e.X)
	case *ast.CallExpr:
		return len(e.Args) == 0 && isPlain(e.Fun)
	}
	return false
}

// freeName returns name, with a number appended if it is already used at the site or in the nodes.
func (s *site) freeName(name string, nodes ...ast.Stmt) string {
	taken := func(candidate string) bool {
		return s.lookUp(candidate) != nil || slices.ContainsFunc(nodes, func(n ast.Stmt) bool {
			return slices.Contains(strings.Fields(s.Tokens(n)), candidate)
		})
	}
	candidate := name
	for n := 2; taken(candidate); n++ {
		candidate = fmt.Sprint(name, n)
	}
	return candidate
}

// uses reports whether a node mentions an object.
func (s *site) uses(n ast.Node, object types.Object) bool {
	for n := range ast.Preorder(n) {
		if id, ok := n.(*ast.Ident); ok && s.info().ObjectOf(id) == object {
			return true
		}
	}
	return false
}

// startOf returns the offset of a statement, or of the comment directly above it.
func (s *site) startOf(statement ast.Stmt) int {
	start := statement.Pos()
	for _, group := range s.Tree.Comments {
		if s.Line(group.End()) == s.Line(statement.Pos())-1 && s.isFirstOnLine(group.Pos()) {
			start = group.Pos()
		}
	}
	return s.Offset(start)
}

// endOf is the end of a statement, with the comment after it on its line.
func (s *site) endOf(statement ast.Stmt) int {
	for _, group := range s.Tree.Comments {
		if c := group.List[0]; c.Pos() >= statement.End() && strings.TrimSpace(string(s.Text[s.Offset(statement.End()):s.Offset(c.Pos())])) == "" && s.Line(c.Pos()) == s.Line(statement.End()) {
			return s.Offset(c.End())
		}
	}
	return s.Offset(statement.End())
}

func (s *site) lineUpTo(offset int) string {
	return string(s.Text[bytes.LastIndexByte(s.Text[:offset], '\n')+1 : offset])
}

func (s *site) isFirstOnLine(pos token.Pos) bool {
	return strings.TrimSpace(s.lineUpTo(s.Offset(pos))) == ""
}

// code returns the source of consecutive statements, after applying the edits that lie inside them.
func (s *site) code(statements []ast.Stmt, edits []gosrc.Edit) string {
	if len(statements) == 0 {
		return ""
	}
	return s.edited(s.Offset(statements[0].Pos()), s.endOf(statements[len(statements)-1]), edits)
}

// codeWithComments is like code, but includes the comment above the first statement.
func (s *site) codeWithComments(statements []ast.Stmt, edits []gosrc.Edit) string {
	if len(statements) == 0 {
		return ""
	}
	return s.edited(s.startOf(statements[0]), s.endOf(statements[len(statements)-1]), edits)
}

func (s *site) edited(from, to int, edits []gosrc.Edit) string {
	var inside []gosrc.Edit
	for _, e := range edits {
		if from <= e.From && e.To <= to {
			inside = append(inside, gosrc.Edit{From: e.From - from, To: e.To - from, Text: e.Text})
		}
	}
	return string(gosrc.Apply(s.Text[from:to], inside))
}

// lines joins the pieces of code that are not empty.
func lines(code ...string) string {
	return strings.Join(slices.DeleteFunc(code, func(piece string) bool { return piece == "" }), "\n")
}

// replace returns the patch that replaces a byte range with code. If the range is empty, the code is inserted on its
// own line before or after the step.
func (s *site) replace(from, to int, comment, code string) (Patch, error) {
	if comment != "" {
		code = "// " + comment + "\n" + code
	}
	line := s.lineUpTo(s.Offset(s.step.Statement.Pos()))
	indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
	// The formatter keeps the indentation of the first line of a list of statements.
	formatted, err := format.Source([]byte(indent + code))
	if err != nil {
		return Patch{}, fmt.Errorf("the code for it does not parse: %w\n%s", err, code)
	}
	text := strings.TrimSpace(string(formatted))
	switch {
	case from < to:
	case from > s.Offset(s.step.Statement.Pos()):
		text = "\n" + indent + text
	default:
		text += "\n" + indent
	}
	// A writer may have asked for a package for a piece of code that it then did not use.
	imports := maps.Clone(s.imports)
	maps.DeleteFunc(imports, func(_, name string) bool { return !strings.Contains(text, name+".") })
	return Patch{Path: s.Path, Edit: gosrc.Edit{From: from, To: to, Text: text}, Imports: imports, Line: fmt.Sprintf("%s:%d", s.Path, s.Line(s.pos))}, nil
}
