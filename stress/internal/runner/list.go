package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/internal/nearest"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/build/gocmd"
	"github.com/unflake/unflake/stress/internal/runner/failure"
	"github.com/unflake/unflake/stress/internal/runner/plane"
	"github.com/unflake/unflake/stress/internal/runner/worktree"
)

// listLimit is the timeout of a listing. It is long because listing runs the plain Go tests.
const listLimit = 30 * time.Minute

// Spec is a Ginkgo spec, or a Go test or subtest.
type Spec struct {
	Name   string
	Labels []string
	// Test is the top-level Go test that runs it.
	Test    string
	Plain   bool
	Pending bool
	// At is the file:line of the spec, or of its top-level Go test.
	At string
	// Nodes has the file:line of a Ginkgo spec, its containers and their setup nodes.
	Nodes []string
	// Predecessors lists the earlier specs in its Ordered container or, if it has none, in its top-level container or test.
	Predecessors []string
	Ordered      bool
	// EarlierTests lists the top-level Go tests that go test runs before Test.
	EarlierTests []string
	// followed is set if its Ordered container has later specs. StopsOthers is set if its failure keeps any spec from running.
	followed, StopsOthers bool
	// Place is a Ginkgo spec's position in the listing's random order. The specs of one Unit stay together, unless that is 0.
	Place int
	Unit  uint
}

// Selection filters a listing.
type Selection struct {
	// Run is a pattern as for go test -run.
	Run         string
	LabelFilter string
	// PreferGinkgo leaves out plain tests if the package has a Ginkgo suite.
	PreferGinkgo bool
	// Order is the flags that decide Ginkgo's order, such as its seed.
	Order []string
}

// List returns a suite's specs. Subtests can only be discovered by running them, so each selected plain test runs once.
func (p *Pool) List(ctx context.Context, suite *build.Suite, sel Selection) ([]Spec, error) {
	specs, err := p.list(ctx, suite, sel)
	return mapped(specs, func(s Spec) Spec { return s.renamed(p.historyOf(suite).disclosure.publicName) }), err
}

func (p *Pool) list(ctx context.Context, suite *build.Suite, sel Selection) ([]Spec, error) {
	tests, bootstraps, lines := declaredTests(suite)
	if sel.Run == "" && sel.PreferGinkgo && len(bootstraps) > 0 {
		sel.Run = exactly(bootstraps)
	}
	args := []string{"-test.run=" + sel.Run}
	if len(bootstraps) > 0 {
		args = append(args, sel.Order...)
	}
	if sel.LabelFilter != "" {
		if !suite.Imports("github.com/onsi/ginkgo/v2") {
			return nil, nil
		}
		args = append(args, "-ginkgo.label-filter="+sel.LabelFilter)
	}
	loan := p.planes.Loan(plane.Terms{Ahead: true})
	r, err := p.runListing(ctx, suite, loan, args)
	loan.Close(ctx.Err() == nil)
	if err == nil {
		err = r.blocked()
	}
	if err != nil {
		return nil, err
	}

	var specs []Spec
	for _, listing := range r.listings {
		specs, bootstraps = append(specs, ginkgoSpecs(listing)...), append(bootstraps, listing.Test)
	}
	began := r.anyTestBegan()
	switch {
	case r.notes.Unstarted != "":
		return nil, r.cannotStart(r.notes.Unstarted)
	case len(r.listings) == 0 && !r.exit.Success() && (!began || slices.ContainsFunc(bootstraps, r.started)):
		return nil, r.cannotStart("")
	case sel.LabelFilter != "":
		return specs, nil
	}
	// After a panic, a hang or an early exit, the tests that did not get to run are known by name only.
	for _, name := range tests {
		ended := slices.IndexFunc(r.tests, func(t testResult) bool { return t.name == name })
		switch bootstrap := slices.Contains(bootstraps, name); {
		case !gocmd.Selects(sel.Run, name):
		case bootstrap && began && ended < 0 && !r.started(name) && sel.Run != exactly([]string{name}):
			more, err := p.list(ctx, suite, Selection{Run: exactly([]string{name}), Order: sel.Order})
			if err != nil {
				return nil, err
			}
			specs = append(specs, more...)
		case bootstrap && (!began || ended >= 0 && r.tests[ended].verdict == "SKIP"):
			// List a suite that skips itself as one spec, so that it is reported as untested.
			specs = append(specs, Spec{Name: name, Test: name, Plain: true})
		case ended < 0 && (!began || !r.exit.Success()):
			r.tests = append(r.tests, testResult{name: name})
		}
	}
	for _, spec := range plainSpecs(r.tests, bootstraps) {
		spec.At = lines[spec.Test]
		earlier := slices.Clone(tests[:max(0, slices.Index(tests, spec.Test))])
		spec.EarlierTests = slices.DeleteFunc(earlier, func(name string) bool { return slices.Contains(bootstraps, name) })
		specs = append(specs, spec)
	}
	return specs, nil
}

// runListing locks the checkout, because the Go tests that a listing runs may modify it.
func (p *Pool) runListing(ctx context.Context, suite *build.Suite, loan *plane.Loan, args []string) (record, error) {
	turn, err := p.historyOf(suite).files.Enter(ctx, worktree.Trial{Spec: strings.Join(args, " ")})
	if err != nil {
		return record{}, err
	}
	r, err := p.runProcess(ctx, suite, loan, model.Request{List: true, Plain: true, Unhurried: true}, args, cmp.Or(suite.Flags.Timeout, listLimit))
	return r, errors.Join(err, turn.Leave(err == nil && r.exit.Success()))
}

func (r *record) started(test string) bool {
	return slices.ContainsFunc(r.lines, func(l failure.Printed) bool { return l.Text == "=== RUN   "+test+"\n" })
}

func ginkgoSpecs(listing model.Listing) []Spec {
	var specs []Spec
	groups, last := map[uint][]string{}, map[uint]string{}
	for _, s := range listing.Specs {
		if !s.Pending {
			last[s.Group] = s.Name
		}
	}
	for _, s := range listing.Specs {
		group, followed := cmp.Or(s.Group, s.Container), s.Group != 0 && last[s.Group] != s.Name
		if !s.Filtered {
			specs = append(specs, Spec{
				Name: s.Name, Labels: s.Labels, Test: listing.Test, Pending: s.Pending,
				At: s.At, Nodes: s.Nodes, Predecessors: slices.Clip(groups[group]), Ordered: s.Group != 0,
				Place: s.Place, Unit: s.Unit, followed: followed, StopsOthers: followed || s.FailFast,
			})
		}
		if group != 0 && !s.Pending {
			groups[group] = append(groups[group], s.Name)
		}
	}
	return specs
}

// plainSpecs returns a spec for each leaf test. A parent test runs whenever one of its subtests does.
func plainSpecs(tests []testResult, bootstraps []string) []Spec {
	parents := map[string]bool{}
	for _, t := range tests {
		for name := t.name; strings.Contains(name, "/"); {
			name = name[:strings.LastIndex(name, "/")]
			parents[name] = true
		}
	}
	var specs []Spec
	earlier := map[string][]string{}
	for _, t := range tests {
		top, _, _ := strings.Cut(t.name, "/")
		if parents[t.name] || slices.Contains(bootstraps, top) || !strings.HasPrefix(top, "Test") {
			continue
		}
		specs = append(specs, Spec{Name: t.name, Test: top, Plain: true, Predecessors: slices.Clip(earlier[top])})
		earlier[top] = append(earlier[top], t.name)
	}
	return specs
}

// declaredTests returns the package's Go tests, those of them that call RunSpecs, and the line of each.
func declaredTests(suite *build.Suite) (tests, bootstraps []string, lines map[string]string) {
	lines = map[string]string{}
	for _, file := range suite.TestFiles() {
		for _, test := range file.Tests() {
			tests = append(tests, test.Name)
			lines[test.Name] = test.At
			if test.RunsSpecs && suite.Imports("github.com/onsi/ginkgo/v2") {
				bootstraps = append(bootstraps, test.Name)
			}
		}
	}
	return tests, bootstraps, lines
}

// exactly returns a pattern for go test -run that selects just these tests.
func exactly(names []string) string {
	patterns := make([]string, len(names))
	for i, name := range names {
		levels := strings.Split(name, "/")
		for j, level := range levels {
			levels[j] = "^" + regexp.QuoteMeta(level) + "$"
		}
		patterns[i] = strings.Join(levels, "/")
	}
	return strings.Join(patterns, "|")
}

// ListFor lists the named specs and their siblings, without running unrelated Go tests.
func (p *Pool) ListFor(ctx context.Context, suite *build.Suite, names []string) ([]Spec, error) {
	return p.List(ctx, suite, Selection{Run: TestsOf(suite, names)})
}

// TestsOf returns a pattern for the Go tests that run the named specs. It is empty if any test may.
func TestsOf(suite *build.Suite, names []string) string {
	tests, bootstraps, _ := declaredTests(suite)
	var wanted []string
	for _, name := range names {
		if top, _, _ := strings.Cut(name, "/"); slices.Contains(tests, top) {
			wanted = append(wanted, top)
		} else if wanted = append(wanted, bootstraps...); len(bootstraps) == 0 {
			return ""
		}
	}
	return exactly(slices.Compact(slices.Sorted(slices.Values(wanted))))
}

// Find returns the spec with that name.
func (p *Pool) Find(ctx context.Context, suite *build.Suite, name string) (Spec, error) {
	specs, err := p.ListFor(ctx, suite, []string{name})
	if err != nil {
		return Spec{}, err
	}
	var names []string
	for _, spec := range specs {
		if spec.Name == name {
			return spec, nil
		}
		names = append(names, spec.Name)
	}
	return Spec{}, fmt.Errorf("%s has no spec %q; the nearest: %q", suite.ImportPath, name, nearest.Names(name, names, 3))
}
