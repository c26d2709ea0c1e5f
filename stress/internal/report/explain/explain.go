// Package explain puts findings, plans and events into words. It says only what an experiment has shown.
package explain

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
)

// Explanation is what decides a failure, and what to do about it. All but the story are clauses.
type Explanation struct {
	Story         []Line
	Cause, Remedy string
	// Why is the reason for the blame or for having none, and Workaround what the remedy may hide.
	Why, Workaround string
	// Also is what else the experiments have shown.
	Also string
}

// Finding explains a finding.
func Finding(f judge.Finding) (x Explanation) {
	r := runOf(f)
	switch {
	case f.Verdict == judge.Polluted:
		x = r.ofPollution()
	case f.Remedy != nil:
		x = r.ofRemedy()
	case f.Failure.NonConvergence == model.NeverIdle:
		x.Why = "it keeps writing" + at(f.Failure.Line()) + " after the spec has ended, which it does not do without the delay"
	case f.Failure.Outside && f.Failure.NonConvergence == "" && f.Blame != "":
		x.Why = "it crashes, races or breaks an invariant" + at(crashSite(f.Failure)) + " when events come in this order"
	case f.Blame == judge.BlameController:
		x.Why, x.Remedy = r.controllersFault(), r.repairs()
	case f.Verdict == judge.Broken && strings.Contains(f.Failure.Message, "no matches for kind"):
		x.Cause = "the control plane lacks that CRD; if the project's own test command fetches or generates CRDs, run that step first"
	case f.Plan.AwaitsSecond():
		x.Cause = "a whole second begins between two writes, so their timestamps differ; Kubernetes keeps no fractions of a second"
	case f.Failure.Late && f.Verdict != judge.Race:
		x.Cause = "the timeout is too short for what it waits for"
	case f.Verdict == judge.Race && len(f.Plan) > 0 && !f.Plan.HasFault():
		x.Cause = r.undiagnosedCause()
	}
	if len(r.Tried) > 0 {
		x.Also = "it did not help to wait until " + postconditions(r.Tried, ", or until ")
	}
	if f.Partial != nil {
		x.Also = "the same statement has a second race, and this one was found with that one's remedy applied: " + edits(f.Partial)
	}
	if f.DrainAt != (model.Step{}) {
		x.Cause = r.doing(f.DrainAt) + at(f.DrainAt.Line) + " before the controllers have caught up, and no object shows when they have"
	}
	// A story cannot pick the delay that matters out of many.
	if f.Verdict == judge.Race || f.Verdict == judge.Unconfirmed && len(f.Plan) > 0 && len(f.Plan) <= maxDelays {
		x.Story = r.story()
	}
	return x
}

var userFrame = regexp.MustCompile(`(?m)^([^\s(]*[./].*)\(.*\)\n\t(\S.*\.go:\d+)`)

// crashSite is the first line of a crash's stack that is not in Go's runtime or in the libraries.
func crashSite(f model.Failure) string {
	for _, frame := range userFrame.FindAllStringSubmatch(f.Message, -1) {
		if !strings.HasPrefix(frame[1], "runtime.") && !strings.Contains(frame[1], "k8s.io/controller-runtime/") && !strings.HasPrefix(frame[1], "k8s.io/") {
			return frame[2]
		}
	}
	return f.Line()
}

// RaisedAt is the function and line that raised a panic, or "".
func RaisedAt(f model.Failure) string {
	for _, frame := range userFrame.FindAllStringSubmatch(f.Message, -1) {
		// controller-runtime recovers a panic, and raises it again.
		if strings.HasPrefix(f.Message, "panic:") && !strings.HasPrefix(frame[1], "runtime.") && !strings.Contains(frame[1], "k8s.io/") {
			return frame[1] + " " + filepath.Base(frame[2])
		}
	}
	return ""
}
