package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/unflake/unflake/stress/internal/report/explain"
	"github.com/unflake/unflake/stress/internal/triage"
)

// Failure is a test that failed in CI, with the answer to whether that is a flake.
type Failure struct {
	Package string      `json:"package,omitempty"`
	Spec    string      `json:"spec"`
	Triage  triage.Kind `json:"triage"`
	// Why is the evidence, or what was tried.
	Why string `json:"why"`
	// Finding is the id of the finding or remark that has the details.
	Finding string `json:"finding,omitempty"`
	// ChangedLines is the changed lines that a regression runs, as file:first-last from the top of the checkout.
	ChangedLines []string `json:"changedLines,omitempty"`
	// StopsOthers is set if the specs that follow it do not run when it fails.
	StopsOthers bool `json:"stopsOthers,omitempty"`
}

// Answer says in a sentence what a failure is.
func (r *Report) Answer(kind triage.Kind) string {
	base := cmp.Or(r.Base, "the base")
	return map[triage.Kind]string{
		triage.Regression: "This change breaks it.",
		triage.OldFailure: "It is broken on " + base + " too.",
		triage.Failure:    "It fails every time.",
		triage.NewFlake:   "This change makes it flaky.",
		triage.OldFlake:   "This flake is on " + base + " too.",
		triage.Flake:      "It is a flake.",
		triage.Unknown:    "It is not known whether this is a flake.",
	}[kind]
}

// maxChangedLines keeps a failure's line readable. report.json has them all.
const maxChangedLines = 6

// Answers returns a row for each failure in CI. Its label is the triage.
func (r *Report) Answers() (rows []Row) {
	for _, f := range r.Failures {
		text := fmt.Sprintf("%s: %s %s", f.Spec, r.Answer(f.Triage), explain.Sentence(f.Why))
		if n := len(f.ChangedLines); n > 0 {
			text += " Of the changed lines, it runs " + strings.Join(f.ChangedLines[:min(n, maxChangedLines)], ", ")
			if n > maxChangedLines {
				text += fmt.Sprintf(" and %d more", n-maxChangedLines)
			}
			text += "."
		}
		rows = append(rows, Row{string(f.Triage), text})
	}
	return rows
}
