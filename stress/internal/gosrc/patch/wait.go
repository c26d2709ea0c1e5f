package patch

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/gosrc"
)

// Probes returns the marks that show which objects the variables hold at the steps of those aids.
func Probes(program *gosrc.Program, aids []model.Aid) func(*gosrc.File) []gosrc.Edit {
	edits, done := map[string][]gosrc.Edit{}, map[string]bool{}
	for _, aid := range aids {
		s, err := locate(program, aid.At)
		if err != nil || done[aid.At.Name] {
			continue
		}
		done[aid.At.Name] = true
		for _, v := range s.variables() {
			if object := pointerTo(v); object != "" {
				probe := fmt.Sprintf("unflakeSee(%q, %q, func() unflakeObject { return %s }); ", aid.At.Name, v.Name(), object)
				edits[s.Path] = append(edits[s.Path], s.Before(s.step.Statement, probe))
			}
		}
	}
	return func(f *gosrc.File) []gosrc.Edit { return edits[f.Path] }
}

// pointerTo returns the expression for a variable that has a name and a namespace, and "" for any other.
func pointerTo(v *types.Var) string {
	switch {
	case hasMethod(v.Type(), "GetNamespace") && hasMethod(v.Type(), "GetName"):
		return v.Name()
	case hasMethod(types.NewPointer(v.Type()), "GetNamespace") && hasMethod(types.NewPointer(v.Type()), "GetName"):
		return "&" + v.Name()
	}
	return ""
}

// wait waits for facts before a step. It only adds code, which reads into a fresh variable. It needs:
//   - a variable in scope that held each object in a run or, failing that, one with its name or namespace
//   - the object's Go type, with a field for the fact's path
//   - a client in scope
func (s *site) wait(p Problem) (patches []Patch, err error) {
	var at int
	pause, seen := s.sleepBefore(s.index), s
	if p.Hoist {
		if s, err = s.endOfSetUp(p.Since); err != nil {
			return nil, err
		}
		at, pause = s.endOf(s.step.Statement), sleep{}
	} else {
		s, p.Holdings = s.aboveItsRead(p)
		at = s.startOf(s.step.Statement)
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
	for i, fact := range p.Facts {
		object, err := s.objectOf(fact, p.Names[i], p.Holdings, seen)
		if err != nil {
			return nil, err
		}
		code := ""
		if !p.Inline {
			code = s.helperFor(fact, object)
		}
		if code == "" {
			code, err = s.pollFor(fact, object, pause)
		}
		if err := cmp.Or(err, add(code)); err != nil {
			return nil, err
		}
	}
	return patches, err
}

// aboveItsRead is for a step between the read of an object and its update, where a wait would make a conflict
// likelier. It returns the site of that read and the holdings that are good there, or the step's own if there is none.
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
	read, hasRead, err := update.startOfChange(object)
	if err != nil || !hasRead || read >= s.index {
		return s, p.Holdings
	}
	// The object's own variable may still be empty there.
	above, holdings := s.moved(read), slices.DeleteFunc(slices.Clone(p.Holdings), func(h model.Holding) bool { return h.Variable == object.Name() })
	for i, fact := range p.Facts {
		if _, err := above.objectOf(fact, p.Names[i], holdings, s); err != nil {
			return s, p.Holdings
		}
	}
	return above, holdings
}

// endOfSetUp returns the site after the last statement of the set-up node that has a step.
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

// object is how the spec can name the object of a fact.
type object struct {
	// pointer is its own variable, if it has one.
	pointer, key string
	kind         *types.Named
}

// objectOf goes by what the variables held at the site seen. name is the object's in that run.
func (s *site) objectOf(fact model.Fact, name string, holdings []model.Holding, seen *site) (o object, err error) {
	var namesake, neighbour string
	for _, h := range holdings {
		v, _ := s.lookUp(h.Variable).(*types.Var)
		if v == nil || v != seen.lookUp(h.Variable) {
			continue
		}
		kind := namedOf(v.Type())
		switch {
		case h.Name == name && kind != nil && kind.Obj().Name() == fact.Kind:
			return object{pointerTo(v), s.keyOf(pointerTo(v)), kind}, nil
		case h.Name == name && namesake == "":
			namesake = fmt.Sprintf("{Namespace: %[1]s.GetNamespace(), Name: %[1]s.GetName()}", v.Name())
		case h.Namespace != "" && neighbour == "" && fact.Ordinal == 0:
			neighbour = fmt.Sprintf("{Namespace: %s.GetNamespace(), Name: %q}", v.Name(), name)
		}
	}
	if o.kind = s.kindNamed(fact.Kind); o.kind == nil || namesake+neighbour == "" {
		return o, fmt.Errorf("no variable at %s holds %s %s", seen.place(seen.pos), fact.Kind, fact.Name)
	}
	o.key = s.qualifier(clientPath) + "ObjectKey" + cmp.Or(namesake, neighbour)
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

// kindNamed returns the API type with that name among the imports of the suite's package, or nil.
func (s *site) kindNamed(kind string) *types.Named {
	for _, pkg := range append([]*types.Package{s.Package.Types}, s.Package.Types.Imports()...) {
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
	client := s.commonest(isClient)
	if client == "" {
		return "", fmt.Errorf("no client of controller-runtime is in scope at %s", s.place(s.pos))
	}
	return fmt.Sprintf("%s.Get(%s, %s, %s)", client, s.context(), key, into), nil
}

func (s *site) pollFor(fact model.Fact, o object, pause sleep) (string, error) {
	style, err := s.styleOf(nil)
	if err != nil {
		return "", err
	}
	fresh, current := "&"+s.typeName(o.kind)+"{}", s.freeName("current")
	if fact.Path == "" {
		get, err := s.get(o.key, fresh)
		there := claim{subject: get}
		if fact.Value == model.Gone {
			there = isTrue(s.qualifier(errorsPath) + "IsNotFound(" + get + ")")
		}
		return style.poll(style.state(there), pause), err
	}
	get, err := s.get(o.key, current)
	if err != nil {
		return "", err
	}
	claims, err := s.claimsOf(fact, current, o.kind)
	lines := []string{current + " := " + fresh, style.state(claim{subject: get})}
	for _, c := range claims {
		lines = append(lines, style.state(c))
	}
	return style.poll(strings.Join(lines, "\n"), pause), err
}
