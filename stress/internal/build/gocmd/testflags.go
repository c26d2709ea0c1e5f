package gocmd

import (
	"slices"
	"strings"

	"github.com/onsi/ginkgo/v2/types"
)

// TestFlags is the flags of a CI job's go test or ginkgo command.
type TestFlags struct {
	// Own is those for that command, and Passed those after a second "--", which ginkgo passes to the suites.
	Own, Passed []string
	// Ginkgo is set if a flag is one that only the ginkgo command has.
	Ginkgo bool
	// ForTrials is those that a hunt of the job's failures needs.
	ForTrials Flags
	// CoverPackages is the value of -coverpkg.
	CoverPackages string
	// Run is the pattern of -run.
	Run string
	// Shuffles is set if Go tests run in a random order, which a trial cannot repeat.
	Shuffles bool
	// Unrecordable names a flag with which the suites cannot be instrumented, or is "".
	Unrecordable string
}

// flag is one flag with its words on the command line.
type flag struct {
	name, value string
	words       []string
}

// splitFlags takes a word that does not begin with a dash for the value of the flag before it.
func splitFlags(args []string) (flags []flag) {
	for i := 0; i < len(args); i++ {
		name, value, joined := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		f := flag{name: strings.TrimPrefix(name, "test."), value: value, words: args[i : i+1]}
		// The value of such a flag is a list of flags itself.
		takesFlags := strings.HasSuffix(name, "flags")
		if !joined && i+1 < len(args) && (takesFlags || !strings.HasPrefix(args[i+1], "-")) {
			f.value, f.words = args[i+1], args[i:i+2]
			i++
		}
		flags = append(flags, f)
	}
	return flags
}

func (f flag) isGoTests() bool {
	_, isRefused := refused[f.name]
	known := slices.Concat(buildSwitches, buildOptions, testSwitches, testOptions, ignoredSwitches, ignoredOptions, []string{"timeout"})
	// For go, -p takes a number.
	return (isRefused || slices.Contains(known, f.name)) && (f.name != "p" || f.value != "")
}

func (f flag) isGinkgos() bool {
	all := slices.Concat(types.SuiteConfigFlags, types.ReporterConfigFlags, types.GinkgoCLISharedFlags, types.GinkgoCLIRunAndWatchFlags, types.GinkgoCLIRunFlags)
	return slices.ContainsFunc(all, func(known types.GinkgoFlag) bool { return known.Name == f.name })
}

// selecting is the flags of ginkgo that decide which specs run, and in which order.
var selecting = []string{"randomize-all", "fail-fast", "label-filter", "focus", "skip", "focus-file", "skip-file"}

// ParseTestFlags classifies the arguments of unflake test after "--".
func ParseTestFlags(args []string) (t TestFlags, err error) {
	t.Own = args
	if dash := slices.Index(args, "--"); dash >= 0 {
		t.Own, t.Passed = args[:dash], args[dash+1:]
	}
	// All that follows -args is for the suites.
	own := len(t.Own)
	if i := slices.Index(t.Own, "-args"); i >= 0 {
		own = i
	}
	flags := splitFlags(t.Own[:own])
	t.Ginkgo = t.Passed != nil || slices.ContainsFunc(flags, func(f flag) bool { return f.isGinkgos() && !f.isGoTests() })
	var forTrials []string
	for _, f := range flags {
		switch f.name {
		case "coverpkg":
			t.CoverPackages = f.value
		case "run":
			t.Run = f.value
		case "shuffle":
			t.Shuffles = f.value != "off"
		case "overlay", "C", "modfile":
			t.Unrecordable = "-" + f.name
		}
		_, isRefused := refused[f.name]
		switch isForBuild := slices.Contains(buildSwitches, f.name) || slices.Contains(buildOptions, f.name); {
		// The job's limit is on all of its specs, and its coverage would cost the trials a second build.
		case isRefused, f.name == "timeout", f.name == "p", f.name == "shuffle", strings.HasPrefix(f.name, "cover"):
		case t.Ginkgo && slices.Contains(selecting, f.name):
			forTrials = append(forTrials, strings.TrimSuffix("-ginkgo."+f.name+"="+f.value, "="))
		case !t.Ginkgo || isForBuild:
			forTrials = append(forTrials, f.words...)
		}
	}
	t.ForTrials, err = ParseFlags(slices.Concat(forTrials, t.Own[own:], t.Passed))
	return t, err
}
