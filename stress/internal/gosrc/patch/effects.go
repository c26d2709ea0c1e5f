package patch

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/gosrc"
)

// effects summarises what code may do when it runs. Anything not known to be harmless is assumed to write.
type effects struct {
	reads, waits bool
	// mentions is set if the code, or a closure or helper that it calls, names the inspector's refreshed variable.
	mentions bool
	// grows is set if the code accumulates into a part of that variable, as append or += does.
	grows bool
	// writes counts the code's write calls on a client.
	writes int
	// unknown describes the first construct that may be unsafe to repeat.
	unknown string
}

func (e effects) repeatable() bool { return e.writes == 0 && !e.waits && e.unknown == "" }

// whyNot says why code with these effects may not be repeated.
func (e effects) whyNot() string {
	switch {
	case e.writes > 0:
		return "it writes"
	case e.waits:
		return "it waits"
	}
	return e.unknown
}

var (
	clientRead  = regexp.MustCompile(`^(Get|List)$`)
	clientWrite = regexp.MustCompile(`^(Create|Update|UpdateStatus|Patch|Apply|Delete|DeleteAllOf|DeleteCollection)$`)
	komegaRead  = regexp.MustCompile(`/envtest/komega\.(Komega\)\.)?(Get|List|Object|ObjectList|EqualObject)$`)
	waitName    = regexp.MustCompile(`^(Eventually|Consistently|Never|Poll)`)
	// getterName matches the methods of other modules that by convention change nothing.
	getterName = regexp.MustCompile(`^((Get|Is|Has|Equal|Cmp)([A-Z]\w*)?|Equals|DeepCopy|String|Error|Len|Load|Value|MilliValue|Context|T|Helper)$`)
	// doesMore matches the names that only look like getters, such as GetOrCreate.
	doesMore = regexp.MustCompile(`^Get\w*(Or|And)[A-Z]`)
	// harmless matches the functions whose only effect is on their arguments, or on the test's result or log.
	harmless = regexp.MustCompile(`^[(*]*(` + strings.Join([]string{
		`(strings|strconv|bytes|errors|slices|maps|cmp|math|reflect|sort|encoding/json|encoding/base64)\.`, `fmt\.(Sprint|Errorf)`, `context\.(Background|TODO)`,
		`time\.(Sleep|Now|Since|Duration|Time)`, `testing\.(common|T|TB)\)\.(Fatal|Error|Log)`, `github.com/onsi/gomega`, `github.com/stretchr/testify/(assert|require|suite)`,
		`github.com/onsi/ginkgo/v2\.(By|GinkgoHelper|GinkgoWriterInterface\))`, `github.com/go-logr/`, `github.com/google/go-cmp/`, `k8s.io/utils/ptr\.`, `k8s.io/api/`, `k8s.io/apimachinery/pkg/(api|apis|types|labels)`,
		`sigs.k8s.io/controller-runtime/pkg/client\.[A-Z]\w*$`, `sigs.k8s.io/controller-runtime/pkg/client\.(StatusClient|SubResourceClientConstructor)\)`,
		`sigs.k8s.io/controller-runtime/pkg/controller/controllerutil\.\w*(Finalizer|Reference)$`, `k8s.io/client-go/kubernetes\.`, `k8s.io/client-go/kubernetes/typed/.*Getter\)`,
		`github.com/prometheus/client_golang/prometheus/testutil\.`,
	}, "|") + `)`)
)

// maxDepth is how deep helpers are followed. Deeper ones are unknown.
const maxDepth = 6

// inspector follows code into the module's own helpers.
type inspector struct {
	effects
	program *gosrc.Program
	// refreshed is a variable that each try reads again, so changes to it do not accumulate.
	refreshed types.Object
	depth     int
}

func (s *site) effectsOf(refreshed types.Object, statements ...ast.Stmt) effects {
	in := &inspector{program: s.program, refreshed: refreshed}
	for _, statement := range statements {
		in.inspect(s.Typed, statement, &ast.BlockStmt{Lbrace: statements[0].Pos(), Rbrace: statements[len(statements)-1].End()})
	}
	return in.effects
}

// inspect adds the effects of a node. Variables declared inside local are new in each try, so they cannot accumulate.
func (in *inspector) inspect(file gosrc.Typed, root, local ast.Node) {
	for n := range ast.Preorder(root) {
		switch n := n.(type) {
		case *ast.Ident:
			in.mentions = in.mentions || in.refreshed != nil && file.Package.TypesInfo.ObjectOf(n) == in.refreshed
		case *ast.CallExpr:
			in.call(file, n)
		case *ast.GoStmt, *ast.SendStmt, *ast.SelectStmt:
			in.note(file, n, "may not be repeated")
		case *ast.UnaryExpr:
			if n.Op == token.ARROW {
				in.note(file, n, "takes from a channel")
			}
		case *ast.IncDecStmt:
			in.accumulates(file, n, n.X, local)
		case *ast.AssignStmt:
			for i, target := range n.Lhs {
				growing := n.Tok != token.ASSIGN && n.Tok != token.DEFINE
				if growing || n.Tok == token.ASSIGN && i < len(n.Rhs) && strings.Contains(" "+file.Tokens(n.Rhs[i])+" ", " "+file.Tokens(target)+" ") {
					in.accumulates(file, n, target, local)
				}
			}
		}
	}
}

func (in *inspector) note(file gosrc.Typed, n ast.Node, what string) {
	code, _, _ := strings.Cut(file.Source(n), "\n")
	in.unknown = cmp.Or(in.unknown, fmt.Sprintf("%s (%s:%d) %s", code, filepath.Base(file.Path), file.Line(n.Pos()), what))
}

func (in *inspector) accumulates(file gosrc.Typed, n ast.Node, target ast.Expr, local ast.Node) {
	object := rootOf(file, target)
	if v, ok := object.(*types.Var); ok && v.Kind() == types.ResultVar && in.depth > 0 {
		return // a helper's named result begins empty in each call
	}
	in.grows = in.grows || object != nil && object == in.refreshed
	if object == nil || object != in.refreshed && (object.Pos() < local.Pos() || object.Pos() > local.End()) {
		in.note(file, n, "would accumulate with each try")
	}
}

// rootOf returns the variable at the root of an expression such as &a.b[c], or nil.
func rootOf(file gosrc.Typed, e ast.Expr) types.Object {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		return file.Package.TypesInfo.ObjectOf(e)
	case *ast.SelectorExpr:
		return rootOf(file, e.X)
	case *ast.IndexExpr:
		return rootOf(file, e.X)
	case *ast.StarExpr:
		return rootOf(file, e.X)
	case *ast.UnaryExpr:
		return rootOf(file, e.X)
	}
	return nil
}

func (in *inspector) call(file gosrc.Typed, call *ast.CallExpr) {
	info := file.Package.TypesInfo
	switch callee := typeutil.Callee(info, call).(type) {
	case *types.Func:
		in.function(file, call, callee)
	case *types.Builtin:
		if callee.Name() == "close" {
			in.note(file, call, "may not be repeated")
		}
	case *types.Var:
		in.variable(file, call, callee)
	default:
		// A function literal, or a call that returns the function, is inspected where it appears.
		switch ast.Unparen(call.Fun).(type) {
		case *ast.FuncLit, *ast.CallExpr:
		default:
			if !info.Types[call.Fun].IsType() {
				in.note(file, call, "may write")
			}
		}
	}
}

func (in *inspector) function(file gosrc.Typed, call *ast.CallExpr, callee *types.Func) {
	declared, decl := in.program.Declaration(callee)
	switch name := callee.Name(); {
	case isClientMethod(callee) && clientWrite.MatchString(name):
		in.writes++
	case isClientMethod(callee) && clientRead.MatchString(name), komegaRead.MatchString(callee.FullName()):
		in.reads = true
	case decl != nil && !slices.ContainsFunc(call.Args, func(e ast.Expr) bool { return isOpaqueFunction(file, e) }):
		in.follow(file, call, declared, decl.Body)
	case waitName.MatchString(name):
		in.waits = true
	case clientRead.MatchString(name) && slices.ContainsFunc(call.Args, func(e ast.Expr) bool { return isClient(file.Package.TypesInfo.TypeOf(e)) }):
		in.reads = true
	case harmless.MatchString(callee.FullName()), makesMatcher(callee), callee.Signature().Recv() != nil && getterName.MatchString(name) && !doesMore.MatchString(name):
	default:
		in.note(file, call, "may write")
	}
}

func makesMatcher(f *types.Func) bool {
	results := f.Signature().Results()
	return results.Len() == 1 && hasMethod(results.At(0).Type(), "NegatedFailureMessage")
}

func isClientMethod(f *types.Func) bool {
	return f.Signature().Recv() != nil && f.Signature().Params().Len() > 0 && isContext(f.Signature().Params().At(0).Type())
}

func (in *inspector) follow(file gosrc.Typed, call ast.Node, declared gosrc.Typed, body ast.Node) {
	if in.depth == maxDepth {
		in.note(file, call, "may write")
		return
	}
	in.depth++
	in.inspect(declared, body, body)
	in.depth--
}

// variable inspects a call through a function variable, by following every value that the file assigns to it.
func (in *inspector) variable(file gosrc.Typed, call *ast.CallExpr, v *types.Var) {
	values := valuesOf(file, v)
	// A helper is followed only if all its function arguments are literals, and those are inspected at the call.
	given := v.Kind() == types.ParamVar && in.depth > 0
	if len(values) == 0 && !given && !harmless.MatchString(v.Pkg().Path()+"."+v.Name()) {
		in.note(file, call, "may write")
	}
	for _, value := range values {
		made, isMade := value.(*ast.CallExpr)
		switch maker := typeutil.StaticCallee(file.Package.TypesInfo, cmp.Or(made, call)); {
		case isMade && maker != nil && in.program.Owns(maker.Pkg()):
			in.function(file, made, maker)
		case file.Package.TypesInfo.Types[value].IsNil():
		case isFunctionLiteral(value):
			in.follow(file, call, file, value)
		default:
			in.note(file, call, "may write")
		}
	}
}

func isOpaqueFunction(file gosrc.Typed, e ast.Expr) bool {
	_, isFunction := file.Package.TypesInfo.TypeOf(e).Underlying().(*types.Signature)
	return isFunction && !isFunctionLiteral(e)
}

func isFunctionLiteral(e ast.Expr) bool {
	_, ok := e.(*ast.FuncLit)
	return ok
}

// valuesOf returns the values that a file assigns to a variable. For a field or a parameter, they come from table entries.
func valuesOf(file gosrc.Typed, v *types.Var) (values []ast.Expr) {
	add := func(target ast.Expr, i int, from []ast.Expr) {
		if id, ok := target.(*ast.Ident); ok && file.Package.TypesInfo.ObjectOf(id) == v && len(from) > 0 {
			values = append(values, from[min(i, len(from)-1)])
		}
	}
	for n := range ast.Preorder(file.Tree) {
		switch n := n.(type) {
		case *ast.AssignStmt:
			for i, target := range n.Lhs {
				add(target, i, n.Rhs)
			}
		case *ast.ValueSpec:
			for i, target := range n.Names {
				add(target, i, n.Values)
			}
		case *ast.KeyValueExpr:
			if v.IsField() {
				add(n.Key, 0, []ast.Expr{n.Value})
			}
		case *ast.CallExpr:
			values = append(values, entryValues(file, n, v)...)
		}
	}
	return values
}

// entryValues returns the arguments of a parameter's type in the entries of a DescribeTable, if the table has that parameter.
func entryValues(file gosrc.Typed, table *ast.CallExpr, v *types.Var) (values []ast.Expr) {
	if !strings.HasSuffix(gosrc.CalledName(table), "DescribeTable") || v.Kind() != types.ParamVar || v.Pos() < table.Pos() || v.Pos() > table.End() {
		return nil
	}
	for _, arg := range table.Args {
		entry, isCall := arg.(*ast.CallExpr)
		if _, isList := file.Package.TypesInfo.TypeOf(arg).Underlying().(*types.Slice); isList {
			values = append(values, arg) // entries defined elsewhere may pass any value
		} else if isCall {
			values = append(values, slices.DeleteFunc(slices.Clone(entry.Args), func(e ast.Expr) bool { return !types.AssignableTo(file.Package.TypesInfo.TypeOf(e), v.Type()) })...)
		}
	}
	return values
}

func isContext(t types.Type) bool {
	return hasMethod(t, "Deadline") && hasMethod(t, "Done") && hasMethod(t, "Value")
}

// isClient reports whether a type reads objects as controller-runtime's client does.
func isClient(t types.Type) bool {
	get := method(t, "Get")
	return get != nil && get.Signature().Params().Len() >= 3 && isKey(get.Signature().Params().At(1).Type()) && hasMethod(t, "List")
}

func isKey(t types.Type) bool {
	return types.Unalias(t).String() == "k8s.io/apimachinery/pkg/types.NamespacedName"
}

func hasMethod(t types.Type, name string) bool { return method(t, name) != nil }

func method(t types.Type, name string) *types.Func {
	if t == nil {
		return nil
	}
	if selection := types.NewMethodSet(t).Lookup(nil, name); selection != nil {
		return selection.Obj().(*types.Func)
	}
	return nil
}

// IsRepeatable reports whether a call is known only to read, assert and write through a client. Such writes are
// allowed because they show in the trace.
func IsRepeatable(program *gosrc.Program, call model.Call) bool {
	for _, file := range program.Suite {
		if file.Path != call.File {
			continue
		}
		for n := range ast.Preorder(file.Tree) {
			if found, ok := n.(*ast.CallExpr); ok && file.Offset(found.Lparen) == call.Offset {
				in := &inspector{program: program}
				in.call(file, found)
				return in.unknown == ""
			}
		}
	}
	return false
}
