package search

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
)

// Any one or two of a long list of earlier specs may be what a failure needs.
func TestTheShrinkerFindsThePolluters(t *testing.T) {
	for seed := range uint64(30) {
		r := rand.New(rand.NewPCG(seed, 0))
		var earlier, polluters []string
		for i := range 2 + r.IntN(40) {
			earlier = append(earlier, fmt.Sprint("spec ", i))
		}
		for _, i := range slices.Sorted(slices.Values(r.Perm(len(earlier))[:1+seed%2])) {
			polluters = append(polluters, earlier[i])
		}
		s := New(Config{Phases: Quick()})
		s.RanBefore = earlier
		var evidence judge.Evidence
		for next := s.Next(nil); len(next) > 0; next = s.Next(evidence) {
			o, ran := model.Outcome{NewPlane: true, Trace: model.Trace{}}, slices.Concat(next[0].After, next[0].HeldAfter)
			if !slices.ContainsFunc(polluters, func(name string) bool { return !slices.Contains(ran, name) }) {
				o.Failure = &model.Failure{ID: "x"}
			}
			evidence = evidence.Add(next[0].Query, o)
		}
		j := judge.Judge(evidence)
		if j.Verdict != judge.Polluted || j.Findings[0].Polluter != polluters[0] || !slices.Equal(j.Findings[0].HeldAfter, polluters) {
			t.Errorf("seed %d: got %s after %q, want %q", seed, j.Verdict, j.Findings[0].HeldAfter, polluters)
		}
	}
}
