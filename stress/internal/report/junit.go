package report

import (
	"cmp"
	"encoding/xml"
	"io"
	"slices"

	"github.com/unflake/unflake/stress/internal/judge"
)

// Ginkgo has such types too. With those, a user's own junit.xml would look like ours, and be replaced.
type junitSuites struct {
	XMLName xml.Name      `xml:"testsuites"`
	Time    float64       `xml:"time,attr"`
	Suites  []*junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Skipped  int    `xml:"skipped,attr"`
	// Time is 0, since specs are hunted side by side. Some readers show NaN without it.
	Time  int          `xml:"time,attr"`
	Cases []*junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string     `xml:"name,attr"`
	Class   string     `xml:"classname,attr"`
	Time    int        `xml:"time,attr"`
	Failure *junitNote `xml:"failure"`
	Error   *junitNote `xml:"error"`
	Skipped *junitNote `xml:"skipped"`
	Out     string     `xml:"system-out,omitempty"`
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// writeJUnit writes a case for each spec. It fails if a finding fails the job.
func writeJUnit(w io.Writer, r *Report, p Policy, dir string) error {
	all := junitSuites{Time: r.Seconds}
	suites, cases := map[string]*junitSuite{}, map[[2]string]*junitCase{}
	at := func(pkg, name string) (*junitSuite, *junitCase) {
		if suites[pkg] == nil {
			suites[pkg] = &junitSuite{Name: pkg}
			all.Suites = append(all.Suites, suites[pkg])
		}
		s, key := suites[pkg], [2]string{pkg, name}
		if cases[key] == nil {
			cases[key] = &junitCase{Name: name, Class: pkg}
			s.Cases, s.Tests = append(s.Cases, cases[key]), s.Tests+1
		}
		return s, cases[key]
	}
	for _, spec := range r.Specs {
		s, c := at(spec.Package, spec.Name)
		c.Out = string(spec.Verdict) + ": " + spec.Detail() + "\n"
		if spec.Verdict == judge.Untested {
			c.Skipped, s.Skipped = &junitNote{Message: spec.Reason}, s.Skipped+1
		}
	}
	for _, f := range slices.Concat(r.Findings, r.Remarks) {
		s, c := at(f.Package, f.Title())
		if !f.Verdict.IsFinding() || !p.Fails(f) {
			c.Out += f.Text(dir)
			continue
		}
		if c.Failure == nil {
			c.Failure, s.Failures = &junitNote{Message: f.Summary}, s.Failures+1
		}
		c.Failure.Text += f.Text(dir)
	}
	for _, problem := range r.Problems {
		s, c := at(cmp.Or(problem.Package, "unflake"), "could not be hunted")
		if c.Error == nil {
			c.Error, s.Errors = &junitNote{Message: OneLine(problem.Cause)}, s.Errors+1
		}
		c.Error.Text += problem.Cause + "\n"
	}
	if _, err := io.WriteString(w, xml.Header); err != nil {
		return err
	}
	enc := xml.NewEncoder(w)
	enc.Indent("", " ")
	return enc.Encode(all)
}
