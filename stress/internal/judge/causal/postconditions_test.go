package causal

import (
	"testing"

	"github.com/unflake/unflake/internal/model"
)

func TestTheFieldThatAnAssertionNamesRanksAboveAWordInItsMessage(t *testing.T) {
	r := RelevanceOf(nil, 0, model.Failure{Statement: "Expect(ready.Message).To(Equal(want))", Says: `Expected "" to equal "no quota for main"`})
	for change, want := range map[model.Change]int{
		{Path: "status.conditions[Ready].message", Value: "other"}: 0,
		{Path: "status.conditions[Ready].status", Value: "True"}:   0,
		{Path: "status.reason", Value: "No quota"}:                 1,
		{Path: "status.requests[main].name", Value: "main"}:        1,
		{Path: "status.requests[main].cpu", Value: "1"}:            1,
		{Path: "status.phase", Value: "True"}:                      2,
		{Value: model.Gone}:                                        2,
	} {
		if got := r.mentions(model.Postcondition{Change: change}); got != want {
			t.Errorf("%+v: got %d, want %d", change, got, want)
		}
	}
}
