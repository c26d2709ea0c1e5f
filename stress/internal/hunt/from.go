package hunt

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/build/gocmd"
	"github.com/unflake/unflake/stress/internal/report"
	"github.com/unflake/unflake/stress/internal/report/cireport"
	"github.com/unflake/unflake/stress/internal/runner"
)

// assignCases gives a package's specs their failures in the file of --from, and the specs
// that ran before them there.
func (h *hunt) assignCases(p gocmd.Package, all []*target, n names) {
	cases, ranBefore := inOrderOfRunning(h.casesOf(p), n), map[int][]string{}
	for _, c := range cases {
		matches := n.twins(c.Name)
		if c.Failed && slices.ContainsFunc(cases, func(sub cireport.Case) bool { return sub.Failed && strings.HasPrefix(sub.Name, c.Name+"/") }) {
			h.matched[c] = true // a test fails with its subtest
		} else if c.Name == "" {
			matches = aroundItsLines(c, all)
		} else if c.Failed && len(matches) == 0 {
			matches = within(c.Name, all)
		}
		for _, i := range matches {
			if t := all[i]; c.Failed {
				t.ci, t.ranBeforeInCI, h.matched[c] = append(t.ci, c), slices.Clip(ranBefore[c.Process]), true
			} else if !slices.Contains(ranBefore[c.Process], t.Spec.Name) {
				ranBefore[c.Process] = append(ranBefore[c.Process], t.Spec.Name)
			}
		}
	}
	for _, t := range all {
		if len(t.ci) > 0 && (t.ci[0].Seed != 0 || t.Spec.Plain) {
			t.ranBeforeInCI = slices.DeleteFunc(ranBeforeByOrder(t, all), func(name string) bool {
				return slices.ContainsFunc(cases, func(c cireport.Case) bool { return c.Failed && t.Spec.Plain && c.Name == name })
			})
		}
	}
}

// ranBeforeByOrder returns the specs that run before one, for a log that names only those that failed. Ginkgo's seed
// gives its order. A Go test follows the earlier ones, and may run beside any subtest of its own parent.
func ranBeforeByOrder(t *target, all []*target) []string {
	var before []*target
	for _, other := range all {
		if other != t && other.Spec.Test == t.Spec.Test && !other.Spec.Pending && (t.Spec.Plain || other.Spec.Place < t.Spec.Place) {
			before = append(before, other)
		}
	}
	slices.SortStableFunc(before, func(a, b *target) int { return a.Spec.Place - b.Spec.Place })
	return slices.Concat(t.Spec.EarlierTests, namesOf(before))
}

// selectedBy leaves out the Go tests that a pattern of -run kept from running, since those cannot be to blame for a failure.
func selectedBy(pattern string, specs []runner.Spec) []runner.Spec {
	if pattern == "" {
		return specs
	}
	// Each spec lists all the tests before it, so a name comes up many times.
	leftOut := map[string]bool{}
	isLeftOut := func(test string) bool {
		if _, known := leftOut[test]; !known {
			leftOut[test] = !gocmd.Selects(pattern, test)
		}
		return leftOut[test]
	}
	specs = slices.DeleteFunc(specs, func(s runner.Spec) bool { return s.Plain && isLeftOut(s.Name) })
	for i, s := range specs {
		if s.Plain {
			specs[i].EarlierTests = slices.DeleteFunc(slices.Clone(s.EarlierTests), isLeftOut)
			specs[i].Predecessors = slices.DeleteFunc(slices.Clone(s.Predecessors), isLeftOut)
		}
	}
	return specs
}

// aroundItsLines returns the specs that a failure with no name can be of: the last to begin above one of its lines, in that file.
func aroundItsLines(c cireport.Case, all []*target) (found []int) {
	for _, place := range slices.Backward(strings.Fields(c.Lines)) {
		file, line := model.SplitLine(place)
		nearest := 0
		for i, t := range all {
			switch specFile, begins := model.SplitLine(t.Spec.At); {
			case filepath.Base(specFile) != file || begins > line || begins < nearest:
			case begins > nearest:
				nearest, found = begins, []int{i}
			default:
				found = append(found, i)
			}
		}
		if len(found) > 0 {
			break
		}
	}
	return found
}

// inOrderOfRunning falls back on the order of definition, in which Go tests run.
func inOrderOfRunning(cases []cireport.Case, n names) []cireport.Case {
	if !slices.ContainsFunc(cases, func(c cireport.Case) bool { return c.Unordered }) {
		return cases
	}
	places := map[string]int{}
	for _, c := range cases {
		places[c.Name] = slices.IndexFunc(n.all, func(name string) bool { return strings.HasPrefix(name+"/", c.Name+"/") })
	}
	return slices.SortedStableFunc(slices.Values(cases), func(a, b cireport.Case) int { return places[a.Name] - places[b.Name] })
}

// within returns a Go test's subtests, or the specs of its Ginkgo suite.
func within(test string, all []*target) (found []int) {
	for i, t := range all {
		if t.Spec.Test == test || strings.HasPrefix(t.Spec.Name, test+"/") {
			found = append(found, i)
		}
	}
	return found
}

func (h *hunt) nameUnmatched() {
	for _, c := range h.ci {
		if c.Failed && !h.matched[c] {
			h.say("not hunted, since no spec here has its name: %s", report.OneLine(cmp.Or(c.Name, c.Lines)))
		}
	}
}

func caseIn(p gocmd.Package) func(cireport.Case) bool {
	dir, _ := filepath.Rel(gocmd.Root(p.Dir), p.Dir)
	return func(c cireport.Case) bool { return c.In(p.ImportPath, dir) }
}

// casesOf returns the package's cases in the file of --from, or all if it names none so.
func (h *hunt) casesOf(p gocmd.Package) []cireport.Case {
	in := caseIn(p)
	if own := slices.DeleteFunc(slices.Clone(h.ci), func(c cireport.Case) bool { return !in(c) }); len(own) > 0 {
		return own
	}
	return h.ci
}

// failedInCI saves building the packages that had no failure, where the file tells.
func (h *hunt) failedInCI(all []gocmd.Package) []gocmd.Package {
	hasFailed := func(p gocmd.Package) bool {
		in := caseIn(p)
		return slices.ContainsFunc(h.ci, func(c cireport.Case) bool { return c.Failed && in(c) })
	}
	// Our own run names each package, so the failures may all be elsewhere.
	if !slices.ContainsFunc(all, hasFailed) && (!h.Lenient || slices.ContainsFunc(h.ci, func(c cireport.Case) bool { return c.Failed && c.Package == "" })) {
		return all
	}
	// The folder of a suite at the top of its module may have any name in CI.
	return slices.DeleteFunc(all, func(p gocmd.Package) bool { return !hasFailed(p) && p.Dir != gocmd.Root(p.Dir) })
}

// failedTestsOf returns a pattern for the Go tests that failed in CI, so that listing need not run the others.
func (h *hunt) failedTestsOf(suite *build.Suite) string {
	var names []string
	for _, c := range h.casesOf(suite.Package) {
		if c.Failed {
			names = append(names, c.Name)
		}
	}
	return runner.TestsOf(suite, names)
}
