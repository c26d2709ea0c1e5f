package stats

import (
	"math"
	"testing"
)

func TestKnownValues(t *testing.T) {
	low, high := Wilson(5, 10)
	for name, c := range map[string][2]float64{
		"5 of 5 against 0 of 5": {Counts{5, 5, 0, 5}.Fisher(), 1.0 / 252},
		"3 of 4 against 1 of 4": {Counts{3, 4, 1, 4}.Fisher(), 17.0 / 70},
		"Wilson, low":           {low, 0.2366},
		"Wilson, high":          {high, 0.7634},
		"29 runs":               {Bound(29), 0.0981},
	} {
		if math.Abs(c[0]-c[1]) > 1e-4 {
			t.Errorf("%s: got %g, want %g", name, c[0], c[1])
		}
	}
}
