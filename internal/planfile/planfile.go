// Package planfile stores a plan as short YAML that a person can edit.
package planfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/unflake/unflake/internal/engine"
	"github.com/unflake/unflake/internal/nearest"
	"github.com/unflake/unflake/internal/userfile"
)

const (
	// Version is the format's version.
	Version = 1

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
	// After is the specs that run first, with nothing held.
	After []string    `json:"after,omitempty"`
	Flags []string    `json:"flags,omitempty"`
	Leaks bool        `json:"leaks,omitempty"`
	Holds engine.Plan `json:"holds"`
	// Failure is the failure that the plan brings on.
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
			return File{}, fmt.Errorf("hold %d: %w", i+1, err)
		}
	}
	return f, nil
}

func check(h engine.Hold) error {
	if err := errors.Join(
		oneOf("kind", h.Kind, engine.KindStart, engine.KindHandler, engine.KindWatch, engine.KindRequest, engine.KindReconcile, engine.KindTest),
		oneOf("when", h.When, engine.Before, engine.After),
		oneOf("fault", h.Fault, engine.FaultConflict, engine.FaultError, engine.FaultLost, engine.FaultRelist, engine.FaultRestart),
	); err != nil {
		return err
	}
	switch {
	case h.Manager < 0 || h.Start < 0 || h.Nth < 0:
		return errors.New(`"manager", "start" and "nth" count from 1`)
	case h.Fault != "" && (h.For != 0 || h.When != ""):
		return errors.New(`a fault takes neither "for" nor "when"`)
	case h.Fault == "" && h.For <= 0:
		return errors.New(`needs a length, such as "for: 500ms"`)
	case time.Duration(h.For) > maxHold:
		return fmt.Errorf("%s is longer than the limit of %s", h.For, maxHold)
	}
	return nil
}

func oneOf[T ~string](field string, got T, known ...T) error {
	if got == "" || slices.Contains(known, got) {
		return nil
	}
	names := make([]string, len(known))
	for i, k := range known {
		names[i] = string(k)
	}
	return fmt.Errorf("unknown %s %q; did you mean %q? (one of %s)", field, got, nearest.Names(string(got), names, 1)[0], strings.Join(names, ", "))
}

// Marshal returns the plan as YAML.
func (f File) Marshal() ([]byte, error) {
	f.Version = Version
	if f.Holds == nil {
		f.Holds = engine.Plan{}
	}
	return yaml.Marshal(f)
}
