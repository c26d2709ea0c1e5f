package cireport

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/onsi/ginkgo/v2/types"
)

type junitSuite struct {
	XMLName xml.Name
	Name    string       `xml:"name,attr"`
	Package string       `xml:"package,attr"`
	Suites  []junitSuite `xml:"testsuite"`
	Cases   []struct {
		Name     string      `xml:"name,attr"`
		Skipped  *struct{}   `xml:"skipped"`
		Failures []junitNote `xml:"failure"`
		Errors   []junitNote `xml:"error"`
	} `xml:"testcase"`
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func parseJUnit(text []byte) ([]Case, error) {
	dec := xml.NewDecoder(bytes.NewReader(text))
	// The text is UTF-8 by now, whatever its header says.
	dec.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	var root junitSuite
	if err := dec.Decode(&root); err != nil {
		return nil, fmt.Errorf("not a JUnit file: %w", err)
	}
	if !strings.HasPrefix(root.XMLName.Local, "testsuite") {
		return nil, fmt.Errorf("not a JUnit file: it begins with <%s>", root.XMLName.Local)
	}
	return root.cases(), nil
}

func (s junitSuite) cases() []Case {
	var all []Case
	for _, tc := range s.Cases {
		c := Case{Package: cmp.Or(s.Package, s.Name), Name: tc.Name}
		for _, note := range slices.Concat(tc.Failures, tc.Errors) {
			c.Failed, c.Output = true, c.Output+note.Message+"\n"+note.Text+"\n"
		}
		if tc.Skipped == nil {
			all = append(all, ginkgoFailures(c)...)
		}
	}
	for _, inner := range s.Suites {
		all = append(all, inner.cases()...)
	}
	return all
}

func parseGinkgo(text []byte) ([]Case, error) {
	var reports []types.Report
	if err := json.Unmarshal(text, &reports); err != nil {
		return nil, fmt.Errorf("not a Ginkgo JSON report: %w", err)
	}
	var all []Case
	for _, r := range reports {
		slices.SortStableFunc(r.SpecReports, func(a, b types.SpecReport) int { return a.StartTime.Compare(b.StartTime) })
		for _, s := range r.SpecReports {
			if s.State.Is(types.SpecStateSkipped|types.SpecStatePending) || s.LeafNodeType != types.NodeTypeIt && !s.Failed() {
				continue
			}
			c := Case{Package: r.SuitePath, Name: cmp.Or(s.FullText(), "["+s.LeafNodeType.String()+"]"), Failed: s.Failed(), Process: s.ParallelProcess}
			f := s.Failure
			// A spec that passed on a later attempt has flaked too.
			if !c.Failed && len(s.AdditionalFailures) > 0 {
				c.Failed, f = true, s.AdditionalFailures[0].Failure
			}
			c.Output = f.Location.String() + "\n" + f.Location.FullStackTrace
			all = append(all, c)
		}
	}
	return all, nil
}

func parseGoTest(text []byte) ([]Case, error) {
	var all []Case
	output := map[[2]string][]byte{}
	number := 0
	for line := range bytes.Lines(text) {
		// The go command's own messages often land in the same file.
		if number++; !bytes.HasPrefix(bytes.TrimSpace(line), []byte("{")) {
			continue
		}
		var e struct{ Action, Package, Test, Output string }
		if err := json.Unmarshal(line, &e); err != nil {
			return nil, fmt.Errorf("line %d is not from go test -json: %w", number, err)
		}
		switch key := [2]string{e.Package, e.Test}; {
		case e.Test == "":
		case e.Action == "output":
			output[key] = append(output[key], e.Output...)
		case e.Action == "pass", e.Action == "fail":
			all = append(all, ginkgoFailures(Case{Package: e.Package, Name: e.Test, Failed: e.Action == "fail", Output: string(output[key])})...)
			delete(output, key)
		}
	}
	return all, nil
}
