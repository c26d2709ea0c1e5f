package model

import (
	"fmt"
	"strings"
)

// The values that are no field's own.
const (
	// There and Gone go with an empty path.
	There = "there"
	Gone  = "gone"
	// Set stands for a value that is not kept, and for an entry of a set such as the finalizers.
	Set = "*"
)

// Change is a field with its new value, which is empty if the field was removed.
type Change struct {
	// Path is such as status.conditions[Active].status. A key in brackets is a map's, or the type or name of a list's entry.
	Path  string `json:"path,omitempty"`
	Value string `json:"value"`
}

// Postcondition is a field of one object with its value, or that the object is there or gone.
type Postcondition struct {
	Group    string `json:"group,omitempty"`
	Resource string `json:"resource"`
	Kind     string `json:"kind,omitempty"`
	Name     string `json:"name"`
	// Ordinal, if set, is how the object is known, since its name is generated or several clusters have it. It counts as in Site.
	Ordinal int `json:"object,omitempty"`
	Change
	// Cached is set if the fact must also have reached the caches, since the test reads one.
	Cached bool `json:"cached,omitempty"`
}

// GroupResource names the kind of object that the fact is about.
func (f Postcondition) GroupResource() string {
	return Point{Group: f.Group, Resource: f.Resource}.GroupResource()
}

func (f Postcondition) String() string {
	name := f.Name
	if f.Ordinal > 0 {
		name = fmt.Sprint("object=", f.Ordinal)
	}
	if f.Cached {
		name += " (cached)"
	}
	return fmt.Sprintf("%s %s %s=%s", f.GroupResource(), name, f.Path, f.Value)
}

// Condition is the type of the condition whose status the change is to, or "".
func (c Change) Condition() string { return KeyIn(c.Path, "status.conditions", ".status") }

// Finalizer is the one that the change adds or removes, or "".
func (c Change) Finalizer() string { return KeyIn(c.Path, "metadata.finalizers", "") }

// KeyIn returns the key in a path of the form list[key]field, and "" for any other.
func KeyIn(path, list, field string) string {
	rest, inList := strings.CutPrefix(path, list+"[")
	if key, isField := strings.CutSuffix(rest, "]"+field); inList && isField {
		return key
	}
	return ""
}

// IsPublic reports whether the value may be stored though no remedy names it. CI jobs upload the report.
func (c Change) IsPublic() bool {
	return c.Path == "" || c.Finalizer() != "" || strings.HasPrefix(c.Path, "status.") || strings.HasPrefix(c.Path, "metadata.labels[")
}
