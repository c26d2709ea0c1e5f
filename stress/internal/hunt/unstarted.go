package hunt

import (
	"slices"
	"strings"

	"github.com/unflake/unflake/stress/internal/build"
)

// whyUnstarted adds the variables that a suite lacks to its error. Many suites expect their Makefile to set some.
func whyUnstarted(suite *build.Suite, err error) string {
	var unset []string
	for _, file := range suite.TestFiles() {
		unset = append(unset, file.Variables()...)
	}
	unset = slices.DeleteFunc(unset, func(name string) bool {
		return slices.ContainsFunc(suite.Env, func(set string) bool { return strings.HasPrefix(set, name+"=") })
	})
	if len(unset) == 0 {
		return err.Error()
	}
	slices.Sort(unset)
	return err.Error() + "\nIts tests read variables that are not set; set those that the project's own test command does: " + strings.Join(slices.Compact(unset), ", ")
}
