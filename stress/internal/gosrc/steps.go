package gosrc

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"go/ast"
	"go/token"
	"regexp"
	"strings"
)

var (
	// runsBody matches the functions that run a function literal as a part of a spec, on the test's goroutine.
	runsBody = regexp.MustCompile(`^([FPX]?(It|Specify|DescribeTable)|(Just)?(Before|After)(Each|All)|DeferCleanup|Cleanup|By|Run)$`)
	specBody = regexp.MustCompile(`^([FPX]?(It|Specify|DescribeTable)|Run|Test.*)$`)
	// namesScope matches the functions whose first argument names a part of the file, such as a spec or a container.
	namesScope = regexp.MustCompile(`^([FPX]?(It|Specify|Describe\w*|Context|When)|Run)$`)
	polls      = regexp.MustCompile(`^(Eventually|Consistently|Never|Poll|Retry|OnError)`)
	testName   = regexp.MustCompile(`^(Test[^a-z].*|Test|(Setup|TearDown)(Test|SubTest)|(Before|After)Test)$`)
	// doesNothing matches the calls that are not worth a step.
	doesNothing = regexp.MustCompile(`^(By|GinkgoHelper|Helper|Parallel|RegisterFailHandler|RunSpecs\w*)$`)
	textLiteral = regexp.MustCompile(`"(\\.|[^"\\])*"|` + "`[^`]*`")
)

// Step is one statement of a spec, or of its set-up or teardown.
type Step struct {
	// Name has the step's node and text, and a hash of those and of the enclosing nodes, so edits elsewhere do not change it.
	Name string
	// Node is the Ginkgo node or the Go function that it is a part of.
	Node string
	// Body is the body of that node.
	Body      *ast.BlockStmt
	Statement ast.Stmt
	// test names the *testing.T parameter of the enclosing function. It is empty in a clean-up.
	test string
}

// scope is the position of the walk: the enclosing containers, node and test.
type scope struct {
	path, node, test string
	body             *ast.BlockStmt
}

type stepFinder struct {
	*File
	steps []Step
	ends  []*ast.BlockStmt
	twins map[string]int
	// bodies maps each function that is passed to a node by name, as in BeforeEach(setUp), to that node.
	bodies map[string]string
}

// Steps returns the file's steps. A call of a helper is one step, and so is a loop that may be a poll.
func (f *File) Steps() []Step { return f.findSteps().steps }

func (f *File) findSteps() stepFinder {
	finder := stepFinder{File: f, twins: map[string]int{}, bodies: map[string]string{}}
	for n := range ast.Preorder(f.Tree) {
		if call, ok := n.(*ast.CallExpr); ok && runsBody.MatchString(CalledName(call)) && len(call.Args) > 0 {
			if name, ok := call.Args[len(call.Args)-1].(*ast.Ident); ok {
				finder.bodies[name.Name] = CalledName(call)
			}
		}
	}
	for _, decl := range f.Tree.Decls {
		function, ok := decl.(*ast.FuncDecl)
		if !ok || function.Body == nil {
			finder.findBodies(decl, scope{})
			continue
		}
		name := function.Name.Name
		if testName.MatchString(name) && name != "TestMain" || finder.bodies[name] != "" {
			finder.addSteps(function.Body, scope{name, name, finder.testOf(function.Type), function.Body})
			finder.addEnd(cmp.Or(finder.bodies[name], name), function.Type, function.Body)
		} else {
			finder.findBodies(function.Body, scope{name, name, "", function.Body})
		}
	}
	return finder
}

// findBodies adds the steps of the function literals under a node that are parts of a spec.
func (f *stepFinder) findBodies(root ast.Node, in scope) {
	ast.Inspect(root, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.GoStmt:
			return false
		case *ast.KeyValueExpr:
			// A table entry may contain the subtest's body.
			if body, ok := n.Value.(*ast.FuncLit); ok && f.takesT(body) {
				in.body, in.test = body.Body, f.testOf(body.Type)
				f.addSteps(body.Body, in)
				return false
			}
		case *ast.CallExpr:
			f.findInCall(n, in)
			return false
		}
		return true
	})
}

func (f *stepFinder) takesT(function *ast.FuncLit) bool {
	return strings.Contains(f.Tokens(function.Type.Params), "* testing . T")
}

// testOf names a function's only parameter if it is a *testing.T. A function with more may be called from anywhere.
func (f *stepFinder) testOf(function *ast.FuncType) string {
	if name, isTest := strings.CutSuffix(f.Tokens(function.Params), " * testing . T )"); isTest && token.IsIdentifier(name[min(2, len(name)):]) && name != "( _" {
		return name[2:]
	}
	return ""
}

func (f *stepFinder) findInCall(call *ast.CallExpr, in scope) {
	name := CalledName(call)
	// A Run call without a subtest name belongs to a mock, whose function runs on a controller's goroutine.
	if polls.MatchString(name) || name == "Run" && len(call.Args) < 2 {
		return
	}
	if namesScope.MatchString(name) && len(call.Args) > 1 {
		in.path += "/" + f.Tokens(call.Args[0])
	}
	if runsBody.MatchString(name) && name != "By" && name != "Run" {
		in.node = strings.TrimLeft(name, "FPX")
	}
	f.findBodies(call.Fun, in)
	for _, arg := range call.Args {
		if body, ok := arg.(*ast.FuncLit); ok && runsBody.MatchString(name) {
			if name != "By" {
				in.body = body.Body
			}
			in.test = f.testOf(body.Type)
			f.addSteps(body.Body, in)
			f.addEnd(name, body.Type, body.Body)
		} else {
			f.findBodies(arg, in)
		}
	}
}

// addEnd records a spec's body for an end mark. It skips a function with results, where nothing may follow the last return.
func (f *stepFinder) addEnd(node string, typ *ast.FuncType, body *ast.BlockStmt) {
	if specBody.MatchString(node) && typ.Results == nil {
		f.ends = append(f.ends, body)
	}
}

// addSteps adds the statements of a block, and those of its branches.
func (f *stepFinder) addSteps(block ast.Node, in scope) {
	for _, s := range Statements(block) {
		if isStep(s) {
			f.steps = append(f.steps, Step{f.nameOf(s, in), in.node, in.body, s, in.test})
		}
		f.descend(s, in)
	}
}

func (f *stepFinder) descend(s ast.Stmt, in scope) {
	switch s := s.(type) {
	case nil:
	case *ast.BlockStmt:
		f.addSteps(s, in)
	case *ast.IfStmt:
		f.addSteps(s.Body, in)
		f.descend(s.Else, in)
	case *ast.SwitchStmt:
		for _, clause := range s.Body.List {
			f.addSteps(clause, in)
		}
	default:
		if body := plainLoop(s); body != nil {
			f.addSteps(body, in)
		} else {
			f.findBodies(s, in)
		}
	}
}

// plainLoop returns the body of a loop that ranges or counts to its end, or nil. One that can end sooner may be a poll.
func plainLoop(s ast.Stmt) (body *ast.BlockStmt) {
	switch s := s.(type) {
	case *ast.RangeStmt:
		body = s.Body
	case *ast.ForStmt:
		_, counts := s.Post.(*ast.IncDecStmt)
		if limit, ok := s.Cond.(*ast.BinaryExpr); counts && ok && limit.Op != token.LAND {
			body = s.Body
		}
	}
	if body == nil || Leaves(body) != nil {
		return nil
	}
	return body
}

// Leaves returns a statement under a node that returns, jumps or defers, or nil.
func Leaves(root ast.Node) (found ast.Node) {
	ast.Inspect(root, func(n ast.Node) bool {
		switch n.(type) {
		case *ast.ReturnStmt, *ast.DeferStmt, *ast.BranchStmt, *ast.LabeledStmt:
			found = n
		}
		_, closure := n.(*ast.FuncLit)
		return !closure
	})
	return found
}

func isStep(s ast.Stmt) bool {
	switch s := s.(type) {
	case *ast.DeferStmt, *ast.BlockStmt, *ast.EmptyStmt, *ast.BranchStmt:
		return false
	case *ast.DeclStmt:
		return s.Decl.(*ast.GenDecl).Tok == token.VAR
	}
	call := CallOf(s)
	return call == nil || !doesNothing.MatchString(CalledName(call)) && !runsBody.MatchString(CalledName(call)) || CalledName(call) == "Run"
}

func (f *stepFinder) nameOf(s ast.Stmt, in scope) string {
	const maxRunes = 60
	identity := in.path + "\x00" + in.node + "\x00" + f.Tokens(s)
	f.twins[identity]++
	sum := sha256.Sum256(fmt.Appendf(nil, "%s\x00%d", identity, f.twins[identity]))
	// A literal may be the value of a Secret, and plans are stored.
	head, _, _ := strings.Cut(textLiteral.ReplaceAllString(f.Source(s), `"…"`), "\n")
	text := []rune(strings.TrimSpace(head))
	return fmt.Sprintf("%s: %s #%x", in.node, string(text[:min(len(text), maxRunes)]), sum[:3])
}
