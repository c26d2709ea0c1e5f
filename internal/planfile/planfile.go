// Package planfile stores a plan as short YAML that a person can edit.
package planfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/internal/nearest"
	"github.com/unflake/unflake/internal/userfile"
)

const (
	// Version is the format's version.
	Version = 4

	maxSize  = userfile.MiB
	maxHolds = 1000
	maxHold  = 10 * time.Minute
)

// File is a plan with all that is needed to run it again.
type File struct {
	Version int `json:"version"`
	// Package is an import path.
	Package string `json:"package"`
	// Module is the folder to build in, relative to the top of the repository.
	Module string `json:"module,omitempty"`
	Spec   string `json:"spec"`
	// After lists the specs that run first, with nothing held.
	After []string `json:"after,omitempty"`
	// HeldAfter lists the specs that run next, under the holds.
	HeldAfter []string `json:"steps,omitempty"`
	// Polluter is the one of those specs without which this one passes.
	Polluter string   `json:"polluter,omitempty"`
	Flags    []string `json:"flags,omitempty"`
	Leaks    bool     `json:"leaks,omitempty"`
	// Converge asks for a resync at the end of the spec's body.
	Converge bool       `json:"converge,omitempty"`
	Holds    model.Plan `json:"holds"`
	// Failure is the failure that the plan reproduces.
	Failure   Failure `json:"failure,omitzero"`
	MarginMs  int64   `json:"marginMs,omitempty"`
	Commit    string  `json:"commit,omitempty"`
	APIServer string  `json:"apiServer,omitempty"`
}

// Failure names a failure. ID stays the same when lines move.
type Failure struct {
	ID   string `json:"id,omitempty"`
	At   string `json:"at,omitempty"`
	Says string `json:"says,omitempty"`
}

// Read reads and checks a plan.
func Read(path string) (File, error) {
	text, err := userfile.Read(path, maxSize)
	if err != nil {
		return File{}, err
	}
	f, err := Parse(text)
	if err != nil {
		return File{}, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

// Parse parses and checks a plan.
func Parse(text []byte) (File, error) {
	f, err := userfile.DecodeYAML[File](text, Version)
	if err != nil {
		return File{}, err
	}
	if len(f.Holds) > maxHolds {
		return File{}, fmt.Errorf("has more than the limit of %d holds", maxHolds)
	}
	for i, h := range f.Holds {
		if err := check(h); err != nil {
			return File{}, userfile.InEntry(text, "holds", i, "hold", err)
		}
		// Version 1 used ActorBackground for every controller that has no manager.
		if f.Version == 1 && h.Actor == model.ActorBackground && h.Timed() {
			f.Holds[i].Actor = model.ActorUnmanaged
		}
	}
	return f, nil
}

func check(h model.Hold) error {
	if err := cmp.Or(
		checkPoint("", h.Point),
		oneOf("until", h.Until.State, append([]model.State{model.StateWaiting, model.StateNeeded, model.StateQuiet, model.StateSecond}, model.StepStates...)...),
		checkPoint("from.", h.From),
		checkPoint("until.", h.Until.Hit),
		oneOf("fault", h.Fault, model.FaultConflict, model.FaultError, model.FaultLost, model.FaultRelist, model.FaultRestart),
	); err != nil {
		return err
	}
	untimed := h.Until != model.Until{}
	switch {
	case h.Fault != "" && (h.For != 0 || h.When != "" || untimed):
		return userfile.Mistake{Field: "fault", Text: `a fault takes none of "for", "when" and "until"`}
	case slices.Contains(model.StepStates, h.Until.State) && h.Kind != model.KindStep && h.Kind != model.KindTest:
		return userfile.Mistake{Field: "until", Text: fmt.Sprintf(`only a hold with "kind: step" or "kind: test" can be until %s`, h.Until.State)}
	case (h.Until.State == model.StatePostcondition) != (h.Postcondition != model.Postcondition{}):
		return userfile.Mistake{Field: "fact", Text: `"fact" and "until: fact" go together`}
	case h.Target != "":
		return userfile.Mistake{Field: "target", Text: `a plan's hold has no "target"`}
	case h.Patience < 0 || h.Patience > 0 && !untimed:
		return userfile.Mistake{Field: "patience", Text: `"patience" is a length that goes with "until"`}
	case untimed && h.For <= 0:
		return userfile.Mistake{Field: "for", Text: `needs a limit beside "until", such as "for: 10s"`}
	case h.Fault == "" && h.For <= 0:
		return userfile.Mistake{Field: "for", Text: `needs a length, such as "for: 500ms"`}
	case time.Duration(h.For) > maxHold:
		return userfile.Mistake{Field: "for", Text: fmt.Sprintf(`"for" is %s, which is longer than the limit of %s`, h.For, maxHold)}
	}
	return nil
}

// checkPoint validates an injection point. path prefixes the field names in errors.
func checkPoint(path string, s model.Point) error {
	for field, count := range map[string]int{"manager": s.Manager, "start": s.Start, "nth": s.Nth, "object": s.Ordinal, "time": s.Time} {
		if count < 0 {
			return userfile.Mistake{Field: path + field, Text: fmt.Sprintf("%q counts from 1", path+field)}
		}
	}
	return cmp.Or(oneOf(path+"kind", s.Kind, model.Kinds...), oneOf(path+"when", s.When, model.Before, model.After))
}

func oneOf[T ~string](field string, got T, known ...T) error {
	if got == "" || slices.Contains(known, got) {
		return nil
	}
	names := make([]string, len(known))
	for i, k := range known {
		names[i] = string(k)
	}
	text := fmt.Sprintf("unknown %s %q; did you mean %q? (one of %s)", field, got, nearest.Names(string(got), names, 1)[0], strings.Join(names, ", "))
	return userfile.Mistake{Field: field, Text: text}
}

// Marshal returns the plan as YAML.
func (f File) Marshal() ([]byte, error) {
	f.Version = Version
	if f.Holds == nil {
		f.Holds = model.Plan{}
	}
	return yaml.Marshal(f)
}

// IdlePeriod returns the idle period for replaying the plan. It is 0 with HeldAfter, since waiting for idleness after
// one of those specs would finish the work that it leaves behind.
func (f File) IdlePeriod() model.IdlePeriod {
	if f.Converge && len(f.HeldAfter) == 0 {
		return model.LongIdlePeriod
	}
	return 0
}

// Scenario returns the scenario for replaying the plan. A data race that needs no hold is replayed unobserved, since
// the engine's locks could hide it.
func (f File) Scenario() model.Scenario {
	return model.Scenario{After: f.After, HeldAfter: f.HeldAfter, Unobserved: len(f.Holds) == 0 && f.Failure.Says == model.DataRace}
}

// ControlScenario returns the scenario in which the spec is expected to pass when nothing is held.
func (f File) ControlScenario() model.Scenario {
	s := f.Scenario()
	isPolluter := func(name string) bool { return name == f.Polluter }
	s.After, s.HeldAfter = slices.DeleteFunc(slices.Clone(s.After), isPolluter), slices.DeleteFunc(slices.Clone(s.HeldAfter), isPolluter)
	return s
}
