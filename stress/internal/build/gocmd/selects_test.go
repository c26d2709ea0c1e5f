package gocmd

import (
	"slices"
	"strings"
	"testing"
)

func TestAPatternSelectsAsGoTestDoes(t *testing.T) {
	tests := []string{"TestA", "TestA/one", "TestA/a_b", "TestAB", "TestB", "TestB/one", "TestB/x|y"}
	for pattern, want := range map[string]string{
		"":                 strings.Join(tests, " "),
		"TestA":            "TestA TestA/one TestA/a_b TestAB",
		"^TestA$/a b":      "TestA TestA/a_b",
		"TestA$/one|TestB": "TestA TestA/one TestB TestB/one TestB/x|y",
		"^Test(A|B)$/one":  "TestA TestA/one TestB TestB/one",
		"TestB/x[|/(]y":    "TestB TestB/x|y",
		`TestB/x\|z`:       "TestB",
	} {
		selected := slices.DeleteFunc(slices.Clone(tests), func(test string) bool { return !Selects(pattern, test) })
		if got := strings.Join(selected, " "); got != want {
			t.Errorf("-run %q selects %s, want %s", pattern, got, want)
		}
	}
}
