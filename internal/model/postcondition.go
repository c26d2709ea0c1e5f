package model

import (
	"fmt"
	"strings"
)

// Placeholders that a Change has instead of a real field value.
const (
	// There and Gone say whether the object exists. They go with an empty path.
	There = "there"
	Gone  = "gone"
	// Set stands for a value that is not recorded, and for a member of a set such as the finalizers.
	Set = "*"
)

// Change is a field with its new value, which is empty if the field was removed.
type Change struct {
	// Path looks like status.conditions[Active].status. Brackets hold a map key, or the type or name of a list entry.
	Path  string `json:"path,omitempty"`
	Value string `json:"value"`
}

// Postcondition says that a field of one object has a value, or that the object exists or is gone.
type Postcondition struct {
	Group    string `json:"group,omitempty"`
	Resource string `json:"resource"`
	Kind     string `json:"kind,omitempty"`
	Name     string `json:"name"`
	// Ordinal, if set, identifies an object whose name is generated or exists in several clusters. See Point.Ordinal.
	Ordinal int `json:"object,omitempty"`
	Change
	// Cached is set if the change must also have reached the caches, because the test reads from one.
	Cached bool `json:"cached,omitempty"`
}

// GroupResource returns the object's resource as resource.group.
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

// Condition returns the type of the condition whose status changes, or "".
func (c Change) Condition() string { return KeyIn(c.Path, "status.conditions", ".status") }

// Finalizer returns the finalizer that the change adds or removes, or "".
func (c Change) Finalizer() string { return KeyIn(c.Path, "metadata.finalizers", "") }

// KeyIn returns the key in a path of the form list[key]field, and "" for any other.
func KeyIn(path, list, field string) string {
	rest, inList := strings.CutPrefix(path, list+"[")
	if key, isField := strings.CutSuffix(rest, "]"+field); inList && isField {
		return key
	}
	return ""
}

// IsPublic reports whether the value is safe to store even if no remedy names it. CI jobs upload the report.
func (c Change) IsPublic() bool {
	return c.Path == "" || c.Finalizer() != "" || strings.HasPrefix(c.Path, "status.") || strings.HasPrefix(c.Path, "metadata.labels[")
}
