package report

import (
	"cmp"
	"encoding/json"
	"io"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/internal/planfile"
	"github.com/unflake/unflake/stress/internal/judge"
)

const sarifName = "report.sarif"

// These are the parts of SARIF 2.1.0 that code scanning reads.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver struct {
				Name  string      `json:"name"`
				Rules []sarifRule `json:"rules"`
			} `json:"driver"`
		} `json:"tool"`
		Results []sarifResult `json:"results"`
	}
	sarifRule struct {
		ID    string    `json:"id"`
		Short sarifText `json:"shortDescription"`
		Full  sarifText `json:"fullDescription"`
		Help  sarifText `json:"help"`
	}
	sarifResult struct {
		Rule         string            `json:"ruleId"`
		Level        string            `json:"level"`
		Message      sarifText         `json:"message"`
		Locations    []sarifLocation   `json:"locations"`
		Fingerprints map[string]string `json:"partialFingerprints"`
		Fixes        []sarifFix        `json:"fixes,omitempty"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifLocation struct {
		Physical struct {
			File   sarifFile   `json:"artifactLocation"`
			Region sarifRegion `json:"region"`
		} `json:"physicalLocation"`
	}
	sarifFile struct {
		URI string `json:"uri"`
	}
	sarifRegion struct {
		StartLine int `json:"startLine"`
		EndLine   int `json:"endLine,omitempty"`
		EndColumn int `json:"endColumn,omitempty"`
	}
	sarifFix struct {
		Changes []sarifChange `json:"artifactChanges"`
	}
	sarifChange struct {
		File         sarifFile          `json:"artifactLocation"`
		Replacements []sarifReplacement `json:"replacements"`
	}
	sarifReplacement struct {
		Deleted  sarifRegion `json:"deletedRegion"`
		Inserted sarifText   `json:"insertedContent"`
	}
)

// inSARIFMessage keeps users' text from being read as a link or a placeholder.
var inSARIFMessage = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")

var sarifRules = []sarifRule{
	{
		string(judge.Race), sarifText{"The spec depends on an order of events"}, sarifText{"The spec fails when a controller, a cache or the test itself is delayed."},
		sarifText{"Run unflake replay on the finding's plan to see the failure, and unflake fix for a patch."},
	},
	{
		string(judge.Flaky), sarifText{"The spec fails at times"}, sarifText{"The spec fails in some runs with no delay, and no order of events was found that decides."},
		sarifText{"Look for randomness, clocks and state outside the cluster. The report has a failing run and a passing one."},
	},
	{
		string(judge.Broken), sarifText{"The spec always fails"}, sarifText{"The spec failed in every run, with no delay."},
		sarifText{"Run the spec with go test. If it passes there, compare the environment and the control plane."},
	},
	{
		string(judge.Polluted), sarifText{"Another spec makes this one fail"}, sarifText{"The spec passes alone, and fails after or beside another."},
		sarifText{"Have the other spec clean up what it leaves behind. For an object, unflake fix writes that."},
	},
}

// writeSARIF lists the unchecked findings too, since code scanning closes each alert that an upload lacks.
func writeSARIF(w io.Writer, r *Report, _ Policy, dir string) error {
	run := sarifRun{Results: []sarifResult{}}
	run.Tool.Driver.Name, run.Tool.Driver.Rules = "unflake", sarifRules
	unchecked := slices.DeleteFunc(slices.Clone(r.Earlier), func(f Finding) bool { return f.Status != Unchecked })
	for _, g := range grouped(slices.Concat(r.Findings, unchecked)) {
		run.Results = append(run.Results, resultOf(g, dir))
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", " ")
	return encoder.Encode(sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
}

func resultOf(g group, dir string) sarifResult {
	// Code scanning tells alerts apart by this fingerprint alone. A group's order differs from night to night.
	id := slices.MinFunc(append(g.Others, g.Finding), func(a, b Finding) int { return strings.Compare(a.ID, b.ID) }).ID
	result := sarifResult{
		Rule: string(g.Verdict), Level: "error", Locations: []sarifLocation{locationOf(g.Finding, dir)},
		Fingerprints: map[string]string{"primaryLocationLineHash": id + ":1", "unflake/v1": g.ID},
	}
	if g.Suppressed != "" {
		result.Level = "note"
	}
	text := g.text(filepath.Base(dir))
	if e, _ := readEvidence(dir, g.Finding); e.Patch != "" { // with no evidence there is no patch
		// Editors show fixes, and code scanning only the message.
		result.Fixes, text = []sarifFix{fixOf(e.Patch)}, text+"\nA verified patch:\n\n"+e.Patch
	}
	result.Message.Text = inSARIFMessage.Replace(text)
	return result
}

// locationOf returns the line of the remedy, or else of the failure or the spec, from the top of the checkout.
// Code scanning refuses a whole file for one result with none, so the module's go.mod stands in.
func locationOf(f Finding, dir string) (l sarifLocation) {
	plan, _ := planfile.Read(filepath.Join(dir, f.Plan)) // then the module is at the top
	places := []string{f.FailedAt}
	if f.Remedy != nil {
		places = []string{f.Remedy.Line, f.FailedAt}
	}
	file, line := path.Join(plan.Module, "go.mod"), 1
	if i := slices.IndexFunc(places, filepath.IsLocal); i >= 0 {
		file, line = model.SplitLine(path.Join(plan.Module, places[i]))
	} else if filepath.IsLocal(f.SpecAt) {
		file, line = model.SplitLine(f.SpecAt)
	}
	l.Physical.File, l.Physical.Region = fileOf(file), sarifRegion{StartLine: max(line, 1)}
	return l
}

func fileOf(file string) sarifFile { return sarifFile{(&url.URL{Path: file}).EscapedPath()} }

var hunkHead = regexp.MustCompile(`^@@ -(\d+)(?:,(\d+))? `)

// fixOf replaces each hunk of one of our diffs whole, with its context.
func fixOf(diff string) (fix sarifFix) {
	var change *sarifChange
	var hunk *sarifReplacement
	for line := range strings.Lines(diff) {
		file, isFile := strings.CutPrefix(line, "+++ b/")
		switch head := hunkHead.FindStringSubmatch(line); {
		case isFile:
			fix.Changes = append(fix.Changes, sarifChange{File: fileOf(strings.TrimSpace(file))})
			change, hunk = &fix.Changes[len(fix.Changes)-1], nil
		case head != nil && change != nil:
			first, _ := strconv.Atoi(head[1])
			lines, _ := strconv.Atoi(cmp.Or(head[2], "1"))
			change.Replacements = append(change.Replacements, sarifReplacement{Deleted: sarifRegion{first, first + lines, 1}})
			hunk = &change.Replacements[len(change.Replacements)-1]
		case hunk != nil && (line[0] == ' ' || line[0] == '+'):
			hunk.Inserted.Text += line[1:]
		}
	}
	return fix
}
