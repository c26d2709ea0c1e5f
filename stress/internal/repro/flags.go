package repro

import (
	"fmt"
	"slices"
	"strings"

	"github.com/unflake/unflake/stress/internal/build/gocmd"
	"github.com/unflake/unflake/stress/internal/report"
)

// harmless is the build flags that can neither run a program nor choose the code that is built.
var harmless = []string{"a", "asan", "buildvcs", "cover", "covermode", "coverpkg", "mod", "modcacherw", "msan", "p", "race", "tags", "trimpath"}

// checkFlags rejects a plan's build flags unless they are harmless or the user passed them too. A plan is untrusted
// input, and -toolexec, or -ldflags with -extld, runs a command.
func checkFlags(ofPlan, ofUser []string) error {
	plan, err := gocmd.ParseFlags(ofPlan)
	if err != nil {
		return err
	}
	user, err := gocmd.ParseFlags(ofUser)
	if err != nil {
		return err
	}
	for _, flag := range plan.Build {
		name, _, _ := strings.Cut(strings.TrimPrefix(flag, "-"), "=")
		if !slices.Contains(harmless, name) && !slices.Contains(user.Build, flag) && !onlySetsVariables(flag) {
			return fmt.Errorf("its flag -%s can run other programs; if you trust the plan, add: -- %s", name, report.ShellWord(report.OneLine(flag)))
		}
	}
	return nil
}

// onlySetsVariables reports whether a flag is the usual -ldflags, which stamps a version.
func onlySetsVariables(flag string) bool {
	value, linker := strings.CutPrefix(flag, "-ldflags=")
	return linker && !strings.ContainsAny(value, `'"@`) && !slices.ContainsFunc(strings.Fields(value), func(word string) bool {
		return strings.HasPrefix(word, "-") && !slices.Contains([]string{"-X", "-s", "-w"}, word)
	})
}
