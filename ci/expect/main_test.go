package main

import "testing"

func TestSurprises(t *testing.T) {
	race := []string{"expect:race"}
	for want, specs := range map[int][]spec{
		0: {{Verdict: "race", Labels: race}, {Verdict: "clean", Trials: 30}},
		1: nil,
		3: {{Verdict: "clean", Labels: race, Trials: 30}, {Verdict: "clean", Trials: 29}, {Verdict: "untested"}},
	} {
		if got := surprises(specs, 30); len(got) != want {
			t.Errorf("%v: got %q, want %d surprises", specs, got, want)
		}
	}
}
