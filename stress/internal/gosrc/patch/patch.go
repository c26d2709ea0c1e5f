// Package patch writes the change to a spec that its cause calls for. It reads syntax only, so a
// patch is a proposal until it has compiled and been verified.
package patch

import (
	"slices"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

// Problem is a race that is the spec's fault.
type Problem struct {
	causal.Diagnosis
	// FailureLines is the failure's call site, innermost first.
	FailureLines []string
	// Trace is a run that passed.
	Trace model.Trace
}

// Patch is a file before and after.
type Patch struct {
	Path     string
	Old, New []byte
}

// attempt is one way to mend a problem, in the file that has line.
type attempt struct {
	line string
	edit func(*file) bool
}

// Propose returns patches for a problem, the likeliest first.
func Propose(p Problem) (patches []Patch) {
	for _, a := range attemptsFor(p) {
		f, err := open(a.line)
		if err != nil || !a.edit(f) {
			continue
		}
		patch, err := f.patch()
		if err == nil && !slices.ContainsFunc(patches, func(other Patch) bool { return slices.Equal(other.New, patch.New) }) {
			patches = append(patches, patch)
		}
	}
	return patches
}

func attemptsFor(p Problem) (attempts []attempt) {
	for _, line := range p.FailureLines {
		switch p.Mistake {
		case causal.NoRetry:
			attempts = append(attempts, attempt{line, func(f *file) bool { return f.retryUpdate(line) }})
		case causal.ReadTooEarly:
			attempts = append(attempts, attempt{line, func(f *file) bool { return f.pollRead(p.Step.Line, line) }})
		case causal.AssertedTooEarly:
			attempts = append(attempts, attempt{line, func(f *file) bool { return f.pollRead(line, line) }})
		}
	}
	if p.Mistake == causal.NoRetry {
		return append(attempts, attempt{p.Step.Line, func(f *file) bool { return f.retryUpdate(p.Step.Line) }})
	}
	state := p.State()
	if p.Awaited.Kind == "" || state.Change == causal.Other {
		return attempts
	}
	// The test's own calls on that object show by which name the spec knows it.
	for _, call := range slices.Backward(p.Trace) {
		if call.Type != model.Passed || call.Kind != model.KindTest || !call.SameObject(p.Awaited) || call.Repeat || call.Sent() > p.Awaited.At {
			continue
		}
		if state.Change == causal.Gone && call.Verb == "delete" {
			attempts = append(attempts, attempt{call.Line, func(f *file) bool { return f.awaitDeletion(call.Line) }})
		} else if state.Change != causal.Gone {
			attempts = append(attempts, attempt{p.Step.Line, func(f *file) bool { return f.awaitState(p.Step.Line, call.Line, state) }})
		}
	}
	return attempts
}
