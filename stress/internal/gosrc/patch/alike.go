package patch

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/gosrc"
)

// Alike returns the other places in the suite that have an aid's step after the same step, as file:number.
// For a step that is first in its node, the step before is the last of the set-up.
func Alike(program *gosrc.Program, aid model.Aid) (places []string) {
	s, err := locate(program, aid.At)
	if err != nil {
		return nil
	}
	steps := s.Steps()
	own := slices.IndexFunc(steps, func(step gosrc.Step) bool { return step.Name == aid.At.Name })
	for _, file := range program.Suite {
		if !strings.HasSuffix(file.Path, "_test.go") {
			continue
		}
		others := file.Steps()
		for i, other := range others {
			if other.Name != aid.At.Name && file.Tokens(other.Statement) == s.Tokens(s.step.Statement) && before(file, others, i) == before(s.Typed, steps, own) {
				places = append(places, fmt.Sprintf("%s:%d", file.Path, file.Line(other.Statement.Pos())))
			}
		}
	}
	return places
}

func before(file gosrc.Typed, steps []gosrc.Step, i int) string {
	for _, earlier := range slices.Backward(steps[:i]) {
		if earlier.Body == steps[i].Body || strings.Contains(earlier.Node, "Before") {
			return file.Tokens(earlier.Statement)
		}
	}
	return ""
}

// Sketch returns an aid as code for a person to adapt.
func Sketch(aid model.Aid) string {
	line := filepath.Base(aid.At.Line)
	var body []string
	switch aid.Kind {
	case model.RemedyMove:
		return fmt.Sprintf("// before %s:\n%s", line, statementOf(aid.Through))
	case model.RemedyWait:
		line = "before " + line
		for _, f := range aid.Facts {
			body = append(body, sketchOf(f)...)
		}
	case model.RemedyRetry:
		line = "in place of " + line
		body = []string{"// Read the object again, and repeat each change to it. Then, asserting with g:", "// " + statementOf(aid.At)}
	default:
		line = "in place of " + line
		body = []string{"// The statements from there through " + filepath.Base(aid.Through.Line) + ", asserting with g."}
	}
	return fmt.Sprintf("// %s:\nEventually(func(g Gomega) {\n\t%s\n}).Should(Succeed())", line, strings.Join(body, "\n\t"))
}

func sketchOf(f model.Fact) []string {
	get := fmt.Sprintf("c.Get(ctx, client.ObjectKey{Namespace: ns, Name: %q}, obj)", f.Name)
	lines := []string{fmt.Sprintf("obj = &%s{}", f.Kind), "g.Expect(" + get + ").To(Succeed())"}
	switch {
	case f.Value == model.Set:
		return append(lines, fmt.Sprintf("g.Expect(obj /* %s */).NotTo(BeZero())", f.Path))
	case f.Path != "":
		return append(lines, fmt.Sprintf("g.Expect(obj /* %s */).To(Equal(%q))", f.Path, f.Value))
	case f.Value == model.Gone:
		lines[1] = "g.Expect(apierrors.IsNotFound(" + get + ")).To(BeTrue())"
	}
	return lines
}

// statementOf returns the beginning of a step's statement, which its name has.
func statementOf(step model.Step) string {
	_, text, _ := strings.Cut(step.Name, ": ")
	return text[:max(0, strings.LastIndex(text, " #"))]
}
