package gocmd

import (
	"fmt"
	"strings"
	"testing"
)

func TestTheFlagsOfAJob(t *testing.T) {
	for args, want := range map[string]string{
		"-race -run TestA -coverprofile c.out -timeout 1m -p 2 -ginkgo.seed=3": "go [-race] [-ginkgo.seed=3]",
		"-v -tags e2e -ldflags -s -shuffle on -own value":                      "go [-tags=e2e -ldflags=-s] [-own value]",
		"-args -seed=5":             "go [] [-seed=5]",
		"-randomize-all -fail-fast": "ginkgo [] [-ginkgo.randomize-all -ginkgo.fail-fast]",
		"-p -race":                  "ginkgo [-race] []",
		"--procs 4 --label-filter !slow --junit-report j.xml -tags=e2e": "ginkgo [-tags=e2e] [-ginkgo.label-filter=!slow]",
		"-v -- -own=value": "ginkgo [] [-own=value]",
	} {
		flags, err := ParseTestFlags(strings.Fields(args))
		got := fmt.Sprint(map[bool]string{true: "ginkgo", false: "go"}[flags.Ginkgo], " ", flags.ForTrials.Build, flags.ForTrials.Test)
		if err != nil || got != want {
			t.Errorf("%s: got %s, %v; want %s", args, got, err, want)
		}
	}
}
