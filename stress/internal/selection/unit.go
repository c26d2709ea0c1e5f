// Package selection finds specs by their code: the one at a line, or those that a change touches.
package selection

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/unflake/unflake/stress/internal/gosrc"
)

type role int

const (
	// declaration affects every unit that uses its name.
	declaration role = iota
	// specs is a spec, a table entry, or a container with its set-up nodes. It affects the specs within its lines.
	specs
	// suiteLevel affects every spec of its package.
	suiteLevel
)

// unit is a piece of a file that is compared on its own, such as a declaration or a spec.
type unit struct {
	role     role
	file     string
	from, to int
	parent   *unit
	// name is the declared name. A method's name begins with a dot.
	name string
	// test is the Go test that is or contains the unit, and subtests lists the subtest names that the unit may run under.
	test     string
	subtests []string
	// method is the name of a test in a testify suite, which runs as a subtest.
	method string
	// place is the descriptions of the unit's containers, and code is its own tokens. Both omit comments and layout.
	place, code string
	// uses has the names in the unit's code. A name after a dot keeps the dot.
	uses map[string]bool
	// imported marks an import, which only its own file sees.
	imported bool
}

func (u *unit) key() string { return u.place + "\x00" + u.code }

var (
	containerNode = regexp.MustCompile(`^[FPX]?(Describe|Context|When|DescribeTable|DescribeTableSubtree)$`)
	subjectNode   = regexp.MustCompile(`^[FPX]?(It|Specify|Entry)$`)
	testifyHook   = regexp.MustCompile(`^((Setup|TearDown)(Suite|Test|SubTest)|(Before|After)Test)$`)
	setUpNode     = regexp.MustCompile(`^(Synchronized|Just)?(Before|After)(Each|Suite)$`)
)

// splitter cuts one file into units.
type splitter struct {
	file  *token.File
	text  []byte
	units []*unit
}

// split returns a file's units, outer ones first. It ignores syntax errors, which the compiler will report.
func split(name string, text []byte) []*unit {
	fset := token.NewFileSet()
	file, _ := parser.ParseFile(fset, name, text, parser.SkipObjectResolution|parser.AllErrors)
	s := &splitter{file: fset.File(file.FileStart), text: text}
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			s.function(decl)
		case *ast.GenDecl:
			s.declare(decl, nil)
		}
	}
	return s.units
}

// add records a node as a unit, excluding the parts that inner takes as separate units.
func (s *splitter) add(n ast.Node, u *unit, inner func(ast.Node, *unit) bool) {
	u.file, u.from, u.to = s.file.Name(), s.line(n.Pos()), s.line(n.End())
	if u.parent != nil {
		u.test = u.parent.test
		u.place = u.parent.place + u.place
	}
	s.units = append(s.units, u)
	var own []byte
	next := n.Pos()
	ast.Inspect(n, func(part ast.Node) bool {
		if part == nil || part == n || inner == nil || !inner(part, u) {
			return true
		}
		own = append(own, s.between(next, part.Pos())...)
		next = part.End()
		return false
	})
	u.code, u.uses = tokens(append(own, s.between(next, n.End())...))
}

func (s *splitter) line(at token.Pos) int { return s.file.PositionFor(at, false).Line }

func (s *splitter) between(from, to token.Pos) []byte {
	return s.text[s.file.Offset(from):max(s.file.Offset(from), s.file.Offset(to))]
}

func (s *splitter) function(f *ast.FuncDecl) {
	name := f.Name.Name
	switch {
	case f.Recv != nil && strings.HasPrefix(name, "Test") && f.Type.Params.NumFields() == 0:
		s.add(f, &unit{role: specs, method: name, place: types.ExprString(f.Recv.List[0].Type)}, nil)
	case f.Recv != nil && testifyHook.MatchString(name):
		// Only type information would show which Go test runs this suite, so assume that the hook affects all.
		s.add(f, &unit{role: suiteLevel}, nil)
	case f.Recv != nil:
		s.add(f, &unit{name: "." + name}, s.node)
	case name == "init", name == "TestMain", strings.HasPrefix(name, "Test") && calls(f, regexp.MustCompile(`^RunSpecs`)):
		s.add(f, &unit{role: suiteLevel}, s.node)
	case strings.HasPrefix(name, "Test") && strings.HasSuffix(s.file.Name(), "_test.go"):
		s.add(f, &unit{role: specs, test: name, place: name}, s.subtest(f))
	default:
		s.add(f, &unit{name: name}, s.node)
	}
}

func (s *splitter) declare(decl *ast.GenDecl, parent *unit) {
	for _, spec := range decl.Specs {
		switch spec := spec.(type) {
		case *ast.ImportSpec:
			name := path.Base(strings.Trim(spec.Path.Value, `"`))
			if spec.Name != nil {
				name = spec.Name.Name
			}
			s.add(spec, &unit{name: name, imported: true}, nil)
		case *ast.TypeSpec:
			s.add(spec, &unit{name: spec.Name.Name, parent: parent}, nil)
		case *ast.ValueSpec:
			u := &unit{name: namesOf(spec.Names), parent: parent}
			if call, ok := firstOf(spec.Values).(*ast.CallExpr); ok && parent == nil && setUpNode.MatchString(gosrc.CalledName(call)) {
				u.role = suiteLevel
			}
			s.add(spec, u, s.node)
		}
	}
}

// node adds n as a unit if it is a Ginkgo spec or container, and reports whether it did.
func (s *splitter) node(n ast.Node, parent *unit) bool {
	call, ok := n.(*ast.CallExpr)
	switch {
	case !ok || len(call.Args) == 0:
		return false
	case subjectNode.MatchString(gosrc.CalledName(call)):
		s.add(call, &unit{role: specs, parent: parent}, nil)
	case containerNode.MatchString(gosrc.CalledName(call)) && len(call.Args) > 1:
		text, _ := tokens(s.between(call.Args[0].Pos(), call.Args[0].End()))
		s.add(call, &unit{role: specs, parent: parent, place: text}, s.insideOf(call))
	default:
		return false
	}
	return true
}

// insideOf returns a function like node that also takes a container's declarations, and its loops that generate specs.
func (s *splitter) insideOf(container *ast.CallExpr) func(ast.Node, *unit) bool {
	var body []ast.Stmt
	for _, arg := range container.Args {
		// A table's function is its specs' body.
		if f, ok := arg.(*ast.FuncLit); ok && f.Type.Params.NumFields() == 0 {
			body = f.Body.List
		}
	}
	return func(n ast.Node, parent *unit) bool {
		if statement, ok := n.(ast.Stmt); !ok || !slices.Contains(body, statement) {
			return s.node(n, parent)
		}
		switch n := n.(type) {
		case *ast.DeclStmt:
			s.declare(n.Decl.(*ast.GenDecl), parent)
		case *ast.AssignStmt:
			if n.Tok != token.DEFINE {
				return false
			}
			s.add(n, &unit{name: namesOf(n.Lhs), parent: parent}, s.node)
		case *ast.RangeStmt, *ast.ForStmt:
			if !calls(n, subjectNode) {
				return false
			}
			s.add(n, &unit{role: specs, parent: parent}, s.node)
		default:
			return false
		}
		return true
	}
}

// subtest returns a function like node that takes a Go test's subtests with fixed names, and the entries of its tables.
func (s *splitter) subtest(test *ast.FuncDecl) (take func(ast.Node, *unit) bool) {
	entries := tableEntries(test)
	return func(n ast.Node, parent *unit) bool {
		if entries[n] {
			s.add(n, &unit{role: specs, parent: parent, subtests: textsIn(n)}, nil)
			return true
		}
		call, ok := n.(*ast.CallExpr)
		if !ok || gosrc.CalledName(call) != "Run" || len(call.Args) != 2 {
			return false
		}
		name, fixed := call.Args[0].(*ast.BasicLit)
		if fixed {
			s.add(call, &unit{role: specs, parent: parent, subtests: textsIn(name), place: name.Value}, take)
		}
		return fixed
	}
}

func tableEntries(test *ast.FuncDecl) map[ast.Node]bool {
	entries, values := map[ast.Node]bool{}, map[string]ast.Expr{}
	for n := range ast.Preorder(test) {
		switch n := n.(type) {
		case *ast.AssignStmt:
			values[namesOf(n.Lhs)] = firstOf(n.Rhs)
		case *ast.ValueSpec:
			values[namesOf(n.Names)] = firstOf(n.Values)
		case *ast.RangeStmt:
			table := n.X
			if name, ok := table.(*ast.Ident); ok {
				table = values[name.Name]
			}
			if literal, ok := table.(*ast.CompositeLit); ok && calls(n.Body, regexp.MustCompile(`^Run$`)) {
				for _, entry := range literal.Elts {
					entries[entry] = true
				}
			}
		}
	}
	return entries
}

// textsIn returns the strings in a node, as go test would write them in a subtest's name.
func textsIn(node ast.Node) (texts []string) {
	for n := range ast.Preorder(node) {
		if literal, ok := n.(*ast.BasicLit); ok && literal.Kind == token.STRING {
			text, _ := strconv.Unquote(literal.Value) // it has been parsed
			texts = append(texts, strings.ReplaceAll(text, " ", "_"))
		}
	}
	return append(texts, "")
}

func calls(node ast.Node, name *regexp.Regexp) bool {
	for n := range ast.Preorder(node) {
		if call, ok := n.(*ast.CallExpr); ok && name.MatchString(gosrc.CalledName(call)) {
			return true
		}
	}
	return false
}

func firstOf(values []ast.Expr) ast.Expr {
	if len(values) == 0 {
		return nil
	}
	return values[0]
}

// namesOf joins the names that one statement declares with spaces.
func namesOf[E ast.Expr](declared []E) string {
	var names []string
	for _, e := range declared {
		if name, ok := ast.Expr(e).(*ast.Ident); ok && name.Name != "_" {
			names = append(names, name.Name)
		}
	}
	return strings.Join(names, " ")
}

// tokens returns code without its comments and layout, and the names in it. A name after a dot keeps the dot.
func tokens(code []byte) (text string, uses map[string]bool) {
	text, uses = gosrc.Tokens(code), map[string]bool{}
	for _, word := range strings.Fields(strings.ReplaceAll(text, ". ", ".")) {
		uses[word] = true
	}
	return text, uses
}
