package gocmd

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Flags holds the flags of go test, split into those for the build and those for the test binary.
type Flags struct {
	// Given is the flags as the user wrote them.
	Given []string
	Build []string
	Test  []string
	// Timeout is -timeout, which unflake applies to each trial.
	Timeout time.Duration
}

var (
	buildSwitches = []string{"a", "asan", "buildvcs", "cover", "linkshared", "modcacherw", "msan", "race", "trimpath"}
	buildOptions  = []string{"asmflags", "buildmode", "compiler", "covermode", "coverpkg", "gccgoflags", "gcflags", "installsuffix", "ldflags", "mod", "modfile", "p", "pgo", "pkgdir", "tags", "toolexec"}
	testSwitches  = []string{"short", "failfast"}
	testOptions   = []string{"cpu", "parallel", "shuffle", "skip"}
	// People pass these flags out of habit. They are dropped, because a hunt controls these settings itself.
	ignoredSwitches = []string{"v", "json", "fullpath", "x", "work", "artifacts", "benchmem"}
	ignoredOptions  = []string{
		"count", "vet", "coverprofile", "outputdir", "trace", "cpuprofile", "memprofile", "memprofilerate",
		"blockprofile", "blockprofilerate", "mutexprofile", "mutexprofilefraction",
	}
	refused = map[string]string{
		"run": "use unflake's --run", "overlay": "unflake needs the overlay for its engine",
		"c": "unflake builds the binary itself", "o": "unflake builds the binary itself", "C": "change to that folder first",
		"exec": "unflake starts the binary itself", "list": "unflake lists the specs itself",
		"bench": "benchmarks are not specs", "fuzz": "fuzz targets are not specs",
	}
)

// goFlag matches one word of GOFLAGS. The go command allows a whole word to be quoted.
var goFlag = regexp.MustCompile(`"([^"]*)"|'([^']*)'|(\S+)`)

// parseGOFLAGS classifies the flags in GOFLAGS, which the go command would apply implicitly.
func parseGOFLAGS(value string) (Flags, error) {
	var args []string
	for _, word := range goFlag.FindAllStringSubmatch(value, -1) {
		args = append(args, word[1]+word[2]+word[3])
	}
	f, err := ParseFlags(args)
	if err != nil {
		return f, fmt.Errorf("GOFLAGS: %w", err)
	}
	// Unknown flags in GOFLAGS are meant for other go subcommands, not for the suite.
	f.Test = slices.DeleteFunc(f.Test, func(arg string) bool { return !strings.HasPrefix(arg, "-test.") })
	return f, nil
}

// ParseFlags classifies the arguments after "--". Flags that go test does not know are passed to the test binary.
func ParseFlags(args []string) (Flags, error) {
	f := Flags{Given: args}
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		name, value, joined := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		name = strings.TrimPrefix(name, "test.")
		if !strings.HasPrefix(arg, "-") {
			f.Test = append(f.Test, arg)
			continue
		}
		if why, ok := refused[name]; ok {
			return f, fmt.Errorf("-%s cannot be passed on: %s", name, why)
		}
		takesValue := name == "timeout" || slices.Contains(slices.Concat(buildOptions, testOptions, ignoredOptions), name)
		if takesValue && !joined {
			if len(args) == 0 {
				return f, fmt.Errorf("-%s needs a value", name)
			}
			value, args, joined = args[0], args[1:], true
		}
		whole := name
		if joined {
			whole += "=" + value
		}
		switch {
		case name == "args":
			f.Test = append(f.Test, args...)
			return f, nil
		case name == "timeout":
			var err error
			if f.Timeout, err = time.ParseDuration(value); err != nil {
				return f, fmt.Errorf("-timeout: %w", err)
			}
		case slices.Contains(buildSwitches, name), slices.Contains(buildOptions, name):
			f.Build = append(f.Build, "-"+whole)
		case slices.Contains(testSwitches, name), slices.Contains(testOptions, name):
			f.Test = append(f.Test, "-test."+whole)
		case !slices.Contains(ignoredSwitches, name) && !slices.Contains(ignoredOptions, name):
			f.Test = append(f.Test, arg)
		}
	}
	return f, nil
}
