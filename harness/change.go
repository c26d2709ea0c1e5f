package harness

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// observed is a change as a watch delivered it.
type observed struct {
	Change
	kind, namespace, name string
	// revision is the etcd revision, which orders changes across all kinds of one control plane.
	revision      uint64
	before, after *unstructured.Unstructured
}

func (o observed) String() string {
	what := "created"
	switch {
	case o.after == nil:
		what = "deleted"
	case o.before != nil && o.kind == "Secret":
		what = "changed"
	case o.before != nil:
		before, after := fields(o.before), fields(o.after)
		for path := range before {
			after[path] = cmp.Or(after[path], "(none)")
		}
		maps.DeleteFunc(after, func(path, value string) bool { return before[path] == value })
		what = "changed"
		for _, path := range slices.Sorted(maps.Keys(after)) {
			what += fmt.Sprintf(" %s=%.80s", path, after[path])
		}
	}
	return fmt.Sprintf("%s %s: %s, by %s", o.kind, o.name, what, cmp.Or(o.By, "somebody else"))
}

// fields flattens an object two levels deep, without the metadata that changes with every write.
func fields(u *unstructured.Unstructured) map[string]string {
	all := map[string]string{}
	for top, value := range u.Object {
		inner, ok := value.(map[string]any)
		if !ok {
			all[top] = fmt.Sprint(value)
		}
		for name, value := range inner {
			if top != "metadata" || name != "resourceVersion" && name != "managedFields" && name != "generation" {
				all[top+"."+name] = fmt.Sprint(value)
			}
		}
	}
	return all
}
