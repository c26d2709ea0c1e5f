// Package nearest suggests what a user may have meant.
package nearest

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxCompared bounds the work on a pasted page of text.
const maxCompared = 300

// Names returns up to n of the names, the most like want first. A name counts as
// near if some run of its words is.
func Names(want string, names []string, n int) []string {
	want = strings.ToLower(want[:min(len(want), maxCompared)])
	words := len(strings.Fields(want))
	distance := make(map[string]int, len(names))
	for _, name := range names {
		lower := strings.ToLower(name)
		best := levenshtein.ComputeDistance(want, lower)
		for fields := strings.Fields(lower); words > 0 && len(fields) >= words; fields = fields[1:] {
			best = min(best, 1+levenshtein.ComputeDistance(want, strings.Join(fields[:words], " ")))
		}
		distance[name] = best
	}
	ranked := slices.SortedFunc(maps.Keys(distance), func(a, b string) int {
		return cmp.Or(distance[a]-distance[b], cmp.Compare(a, b))
	})
	return ranked[:min(n, len(ranked))]
}
