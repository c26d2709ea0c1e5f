package report

import (
	"cmp"
	"encoding/json"
	"io"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/internal/planfile"
)

const sarifName = "report.sarif"

// These are the parts of SARIF 2.1.0 that code scanning reads.
type (
	sarifLog struct {
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver struct {
				Name string `json:"name"`
			} `json:"driver"`
		} `json:"tool"`
		Results []sarifResult `json:"results"`
	}
	sarifResult struct {
		Rule         string            `json:"ruleId"`
		Level        string            `json:"level"`
		Message      sarifText         `json:"message"`
		Locations    []sarifLocation   `json:"locations,omitempty"`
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

func writeSARIF(w io.Writer, r *Report, _ Policy, dir string) error {
	run := sarifRun{Results: []sarifResult{}}
	run.Tool.Driver.Name = "unflake"
	for _, g := range grouped(r.Findings) {
		result := sarifResult{
			Rule: string(g.Verdict), Level: "error", Message: sarifText{inSARIFMessage.Replace(g.text(filepath.Base(dir)))},
			Locations: locationsOf(g.Finding, dir), Fingerprints: map[string]string{"unflake/v1": g.ID},
		}
		if g.Suppressed != "" {
			result.Level = "note"
		}
		if e, _ := readEvidence(dir, g.Finding); e.Patch != "" { // with no evidence there is no patch
			result.Fixes = []sarifFix{fixOf(e.Patch)}
		}
		run.Results = append(run.Results, result)
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", " ")
	return encoder.Encode(sarifLog{"2.1.0", []sarifRun{run}})
}

// locationsOf returns the line of the remedy, or else of the failure or the spec, from the top of the checkout.
func locationsOf(f Finding, dir string) []sarifLocation {
	place := f.FailedAt
	if f.Remedy != nil {
		place = f.Remedy.Line
	}
	if filepath.IsLocal(place) {
		plan, _ := planfile.Read(filepath.Join(dir, f.Plan)) // then the module is at the top
		place = path.Join(plan.Module, place)
	} else {
		place = f.SpecAt
	}
	file, line := model.SplitLine(place)
	if line == 0 {
		return nil
	}
	var l sarifLocation
	l.Physical.File, l.Physical.Region = fileOf(file), sarifRegion{StartLine: line}
	return []sarifLocation{l}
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
