package patch

import (
	"fmt"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/gosrc"
)

// Alike returns, as file:number, the other places in the suite that repeat both a wait's step and the step before it.
// If a step is first in its node, the step before it is the last one of the set-up.
func Alike(program *gosrc.Program, edit model.Edit) (places []string) {
	s, err := locate(program, edit.At)
	if err != nil || edit.Kind != model.RemedyWait {
		return nil
	}
	steps := s.Steps()
	own := slices.IndexFunc(steps, func(step gosrc.Step) bool { return step.Name == edit.At.Name })
	for _, file := range program.Suite {
		if !strings.HasSuffix(file.Path, "_test.go") {
			continue
		}
		others := file.Steps()
		for i, other := range others {
			if other.Name != edit.At.Name && file.Tokens(other.Statement) == s.Tokens(s.step.Statement) && before(file, others, i) == before(s.Typed, steps, own) {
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
