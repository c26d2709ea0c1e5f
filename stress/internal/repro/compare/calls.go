package compare

import (
	"github.com/unflake/unflake/internal/model"
)

// Version is a spec's code and runs, on one side of a change.
type Version struct {
	// Edited is the calls on the lines that the change has touched.
	Edited []model.Call
	// Reached counts the runs of each statement, for each passing trial.
	Reached []map[string]int
}

// counts returns the fewest and the most times that a trial has made a call from an edited line.
func (v Version) counts(code string) (fewest, most int) {
	for i, reached := range v.Reached {
		n := 0
		for _, call := range v.Edited {
			if call.Code == code {
				n += reached[call.Mark]
			}
		}
		if most = max(most, n); i == 0 || n < fewest {
			fewest = n
		}
	}
	return fewest, most
}

// Repeated returns the calls that the original made a fixed number of times and the changed spec makes more often,
// which means that the change has moved them into a poll or a retry.
func Repeated(original, changed Version) (calls []model.Call) {
	for _, call := range changed.Edited {
		fewest, most := original.counts(call.Code)
		if _, now := changed.counts(call.Code); most > 0 && fewest == most && now > most {
			calls = append(calls, call)
		}
	}
	return calls
}
