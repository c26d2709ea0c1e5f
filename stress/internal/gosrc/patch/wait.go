package patch

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/gosrc"
)

// Probes returns the instrumentation that records which objects the variables hold at the steps of the waits.
func Probes(program *gosrc.Program, waits []model.Edit) func(*gosrc.File) []gosrc.Edit {
	edits, done := map[string][]gosrc.Edit{}, map[string]bool{}
	for _, edit := range waits {
		s, err := locate(program, edit.At)
		if err != nil || done[edit.At.Name] {
			continue
		}
		done[edit.At.Name] = true
		for _, v := range s.variables() {
			object := pointerTo(v)
			if isKey(v.Type()) {
				object = fmt.Sprintf("unflakeKey{%[1]s.Namespace, %[1]s.Name}", v.Name())
			}
			if object != "" {
				probe := fmt.Sprintf("unflakeSee(%q, %q, func() unflakeObject { return %s }); ", edit.At.Name, v.Name(), object)
				edits[s.Path] = append(edits[s.Path], s.Before(s.step.Statement, probe))
			}
		}
	}
	return func(f *gosrc.File) []gosrc.Edit { return edits[f.Path] }
}

// pointerTo returns a pointer expression for a variable that holds a Kubernetes object, and "" for any other.
func pointerTo(v *types.Var) string {
	switch {
	case hasMethod(v.Type(), "GetNamespace") && hasMethod(v.Type(), "GetName"):
		return v.Name()
	case hasMethod(types.NewPointer(v.Type()), "GetNamespace") && hasMethod(types.NewPointer(v.Type()), "GetName"):
		return "&" + v.Name()
	}
	return ""
}

// waitShape is one way to write a wait.
type waitShape struct {
	// afterWrite puts the wait after the write that it belongs to, instead of before the step that needs it.
	afterWrite bool
	// helper uses the project's own wait helper.
	helper bool
	// otherClient reads through a different client from the step's, since the other client may be the cached one.
	otherClient bool
}

func waitWriters() []writer {
	// Before a Consistently, the spec's own assertion says best what to wait for.
	all := []writer{single((*site).awaitFirst)}
	for _, shape := range []waitShape{{afterWrite: true, helper: true}, {afterWrite: true}, {helper: true}, {}, {otherClient: true}} {
		all = append(all, func(s *site, p Problem) ([]Patch, error) { return s.wait(p, shape) })
	}
	return all
}

// wait inserts a wait for postconditions before a step. It only adds code, which reads into a fresh variable. It needs:
//   - a variable in scope that held each object or its key in a run or, failing that, a name that is not generated
//   - the object's Go type, with a field for the postcondition's path, or an unstructured object
//   - a client in scope
func (s *site) wait(p Problem, shape waitShape) (patches []Patch, err error) {
	var at int
	pause, seen := s.sleepBefore(s.index), s
	switch {
	case p.Hoist:
		if s, err = s.endOfSetUp(p.Since); err != nil {
			return nil, err
		}
		at, pause = s.endOf(s.step.Statement), sleep{}
	case shape.afterWrite:
		if s, err = s.afterWrite(p.Since); err != nil {
			return nil, err
		}
		at = s.endOf(s.step.Statement)
	default:
		s, p.Holdings = s.aboveItsRead(p)
		at = s.startOf(s.step.Statement)
	}
	if shape.otherClient {
		usual := s.commonest(isClient)
		i := slices.IndexFunc(s.variables(), func(v *types.Var) bool { return isClient(v.Type()) && v.Name() != usual })
		if i < 0 || !slices.ContainsFunc(p.Postconditions, func(f model.Postcondition) bool { return f.Cached }) {
			return nil, errDoesNotApply
		}
		s.client = s.variables()[i].Name()
	}
	add := func(code string) error {
		patch, err := s.replace(at, at, "", code)
		patches = append(patches, patch)
		return err
	}
	if p.Comment != "" {
		err = add("// " + p.Comment)
		patches[0].isComment = true
	}
	for i, postcondition := range p.Postconditions {
		object, err := s.objectOf(postcondition, p.Objects[i], p.Holdings, seen)
		if err != nil {
			return nil, err
		}
		code := ""
		if shape.helper {
			code = s.helperFor(postcondition, object)
		}
		if code == "" {
			code, err = s.pollFor(postcondition, object, pause)
		}
		if err := cmp.Or(err, add(code)); err != nil {
			return nil, err
		}
	}
	return patches, err
}

// afterWrite returns the site after an earlier step of the same node and its error check. It applies only if the spec
// neither writes nor waits between there and this site.
func (s *site) afterWrite(step model.Step) (*site, error) {
	write, err := locate(s.program, step)
	if err != nil || write.step.Body != s.step.Body {
		return nil, errDoesNotApply
	}
	for write.index+1 < len(write.block) && write.onlyChecksAnError(write.block[write.index+1]) {
		write = write.moved(write.index + 1)
	}
	write.pos = write.step.Statement.End()
	if write.index+1 < len(write.block) && write.block[write.index+1] == s.step.Statement || write.pos > s.pos {
		return nil, errDoesNotApply
	}
	for _, between := range s.Steps() {
		if statement := between.Statement; write.pos < statement.Pos() && statement.End() < s.pos {
			if e := s.effectsOf(nil, statement); !e.repeatable() {
				return nil, errDoesNotApply
			}
		}
	}
	return write, nil
}

// aboveItsRead handles a step between the read of an object and its update, where a wait would make a conflict
// likelier. It returns the site of that read and the holdings that are valid there, or else the step's own site and
// holdings.
func (s *site) aboveItsRead(p Problem) (*site, []model.Holding) {
	i := slices.IndexFunc(s.block[s.index:], func(statement ast.Stmt) bool { return s.clientCall(statement, clientWrite) != nil })
	if i < 0 {
		return s, p.Holdings
	}
	update := s.moved(s.index + i)
	write := update.clientCall(update.step.Statement, clientWrite)
	object := rootOf(s.Typed, write.Args[1])
	if gosrc.CalledName(write) != "Update" || object == nil {
		return s, p.Holdings
	}
	read, hasRead, err := update.startOfChange(object, false)
	if err != nil || !hasRead || read >= s.index {
		return s, p.Holdings
	}
	// The object's own variable may still be empty there.
	above, holdings := s.moved(read), slices.DeleteFunc(slices.Clone(p.Holdings), func(h model.Holding) bool { return h.Variable == object.Name() })
	for i, postcondition := range p.Postconditions {
		if _, err := above.objectOf(postcondition, p.Objects[i], holdings, s); err != nil {
			return s, p.Holdings
		}
	}
	return above, holdings
}

// endOfSetUp returns the site after the last statement of the set-up node that contains step.
func (s *site) endOfSetUp(step model.Step) (*site, error) {
	setUp, err := locate(s.program, step)
	if err != nil {
		return nil, err
	}
	body := setUp.step.Body
	if !strings.HasSuffix(setUp.step.Node, "BeforeEach") && setUp.step.Node != "SetupTest" || body == s.step.Body || gosrc.Leaves(body) != nil {
		return nil, errors.New("its object is not made in a set-up that the specs share")
	}
	setUp.step.Statement, setUp.pos = body.List[len(body.List)-1], body.Rbrace
	return setUp, nil
}

// object says how the spec can refer to the object of a postcondition.
type object struct {
	// pointer is the variable that holds the object, if any, and key is an expression for its ObjectKey.
	pointer, key string
	kind         *types.Named
}

// objectOf finds a way to refer to a postcondition's object, from what the variables held at the site seen during the
// probe. met is the object in that run.
func (s *site) objectOf(postcondition model.Postcondition, met model.Object, holdings []model.Holding, seen *site) (o object, err error) {
	var key, namesake, namespace string
	for _, h := range holdings {
		v, _ := s.lookUp(h.Variable).(*types.Var)
		if v == nil || v != seen.lookUp(h.Variable) {
			continue
		}
		kind, named := namedOf(v.Type()), h.Name == met.Name && h.Namespace == met.Namespace
		switch {
		case named && kind != nil && cmp.Or(h.Kind, kind.Obj().Name()) == postcondition.Kind:
			return object{pointerTo(v), s.keyOf(pointerTo(v)), kind}, nil
		case isKey(v.Type()) && named:
			key = cmp.Or(key, v.Name())
		case isKey(v.Type()):
		case named:
			namesake = cmp.Or(namesake, pointerTo(v))
		case h.Namespace == met.Namespace:
			namespace = cmp.Or(namespace, v.Name()+".GetNamespace()")
		case h.Name == met.Namespace:
			namespace = cmp.Or(namespace, v.Name()+".GetName()")
		}
	}
	if o.kind = s.kindNamed(postcondition.Kind); o.kind == nil {
		return o, fmt.Errorf("no variable at %s holds %s %s, and the suite imports no Go type of that kind", seen.place(seen.pos), postcondition.Kind, postcondition.Name)
	}
	if namespace == "" && bytes.Contains(s.Text, []byte(strconv.Quote(met.Namespace))) {
		namespace = strconv.Quote(met.Namespace)
	}
	switch {
	case key != "":
		o.key = key
	case namesake != "":
		o.key = s.keyOf(namesake)
	case postcondition.Ordinal == 0 && met.Namespace == "":
		o.key = fmt.Sprintf("%sObjectKey{Name: %q}", s.qualifier(clientPath), met.Name)
	case postcondition.Ordinal == 0 && namespace != "":
		o.key = fmt.Sprintf("%sObjectKey{Namespace: %s, Name: %q}", s.qualifier(clientPath), namespace, met.Name)
	default:
		return o, fmt.Errorf("no variable at %s holds %s %s, whose name or namespace may differ from run to run", seen.place(seen.pos), postcondition.Kind, postcondition.Name)
	}
	return o, nil
}

func (s *site) keyOf(pointer string) string {
	return s.qualifier(clientPath) + "ObjectKeyFromObject(" + pointer + ")"
}

func namedOf(t types.Type) *types.Named {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		t = pointer.Elem()
	}
	named, _ := types.Unalias(t).(*types.Named)
	return named
}

// kindNamed returns the API type with that name among the imports of the file or else of its package, or nil.
func (s *site) kindNamed(kind string) *types.Named {
	packages := []*types.Package{s.Package.Types}
	for _, spec := range s.Tree.Imports {
		if name := s.info().PkgNameOf(spec); name != nil {
			packages = append(packages, name.Imported())
		}
	}
	for _, pkg := range append(packages, s.Package.Types.Imports()...) {
		if name, ok := pkg.Scope().Lookup(kind).(*types.TypeName); ok && hasMethod(types.NewPointer(name.Type()), "DeepCopyObject") {
			return namedOf(name.Type())
		}
	}
	return nil
}

func (s *site) context() string {
	if ctx := s.commonest(isContext); ctx != "" {
		return ctx
	}
	return s.qualifier("context") + "Background()"
}

func (s *site) get(key, into string) (string, error) {
	client := cmp.Or(s.client, s.commonest(isClient))
	if client == "" {
		return "", fmt.Errorf("no client of controller-runtime is in scope at %s", s.place(s.pos))
	}
	return fmt.Sprintf("%s.Get(%s, %s, %s)", client, s.context(), key, into), nil
}

func (s *site) pollFor(postcondition model.Postcondition, o object, pause sleep) (string, error) {
	style, err := s.styleOf(nil)
	if err != nil {
		return "", err
	}
	into, current := "&"+s.typeName(o.kind)+"{}", s.freeName("current")
	var claims []claim
	if postcondition.Path != "" || o.isUnstructured() {
		claims, into = []claim{statement(current + " := " + into)}, current
	}
	if o.isUnstructured() {
		claims = append(claims, statement(fmt.Sprintf("%s.SetGroupVersionKind(%s.GroupVersionKind())", current, strings.TrimPrefix(o.pointer, "&"))))
	}
	get, err := s.get(o.key, into)
	if err != nil {
		return "", err
	}
	there := claim{subject: get}
	if postcondition.Path == "" && postcondition.Value == model.Gone {
		there = isTrue(s.qualifier(errorsPath) + "IsNotFound(" + get + ")")
	}
	var fields []claim
	switch {
	case postcondition.Path == "":
	case o.isUnstructured():
		fields, err = s.unstructuredClaims(postcondition, current)
	default:
		fields, err = s.claimsOf(postcondition, current, o.kind)
	}
	return style.poll(stateAll(style, slices.Concat(claims, []claim{there}, fields)...), pause), err
}
