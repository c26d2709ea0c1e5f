package main

import "testing"

func TestSurprises(t *testing.T) {
	race := []string{"expect:race"}
	for want, specs := range map[int][]spec{
		0: {{Verdict: "race", Labels: race}, {Verdict: "clean"}},
		1: nil,
		2: {{Verdict: "clean", Labels: race}, {Verdict: "untested"}},
	} {
		if got := surprises(specs); len(got) != want {
			t.Errorf("%v: got %q, want %d surprises", specs, got, want)
		}
	}
}
