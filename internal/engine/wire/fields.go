package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// maxValue is the length of the longest value that is kept. Longer values are messages and documents, which no spec
// waits for in full.
const maxValue = 64

// bookkeeping lists the fields that change with every write, or never.
var bookkeeping = map[string]bool{
	"apiVersion": true, "kind": true, "metadata.name": true, "metadata.namespace": true, "metadata.uid": true,
	"metadata.resourceVersion": true, "metadata.generation": true, "metadata.managedFields": true, "metadata.creationTimestamp": true,
}

// Fields maps the paths of an object's scalar fields to their values.
type Fields map[string]string

// FieldsOf flattens an object that is given as JSON.
func FieldsOf(object []byte) Fields {
	f := Fields{}
	decoder := json.NewDecoder(bytes.NewReader(object))
	decoder.UseNumber()
	var tree map[string]any
	_ = decoder.Decode(&tree) // anything but an object yields no fields
	f.add("", tree)
	return f
}

func (f Fields) add(path string, value any) {
	if bookkeeping[path] {
		return
	}
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for key, inner := range value {
			f.add(below(path, key), inner)
		}
	case []any:
		f.addList(path, value)
	default:
		// A timestamp differs from run to run, so record only that it is set.
		if text := fmt.Sprint(value); isTime(text) {
			f[path] = model.Set
		} else if text != "" {
			f[path] = text
		}
	}
}

func (f Fields) addList(path string, list []any) {
	for i, entry := range list {
		if name, ok := entry.(string); ok && path == "metadata.finalizers" {
			f[path+"["+name+"]"] = model.Set
			continue
		}
		key := strconv.Itoa(i)
		object, _ := entry.(map[string]any)
		for _, field := range []string{"name", "type"} {
			if text, ok := object[field].(string); ok {
				key = text
				break
			}
		}
		f.add(path+"["+key+"]", entry)
	}
}

// Owners returns the object's owners, as Kind/name.
func (f Fields) Owners() (all []string) {
	for path, kind := range f {
		if name := model.KeyIn(path, "metadata.ownerReferences", ".kind"); name != "" {
			all = append(all, kind+"/"+name)
		}
	}
	slices.Sort(all)
	return all
}

func below(path, key string) string {
	switch {
	case path == "":
		return key
	case path == "metadata.labels", strings.ContainsAny(key, "./[]"):
		return path + "[" + key + "]"
	}
	return path + "." + key
}

func isTime(text string) bool {
	_, err := time.Parse(time.RFC3339, text)
	return err == nil
}

// ChangesFrom returns the fields that differ from an earlier state, sorted by path.
func (f Fields) ChangesFrom(earlier Fields, secret bool) (changes []model.Change) {
	for path, value := range f {
		change := model.Change{Path: path, Value: value}
		if len(value) > maxValue || secret && !change.IsPublic() {
			change.Value = model.Set
		}
		if earlier[path] != value {
			changes = append(changes, change)
		}
	}
	for path := range earlier {
		if f[path] == "" {
			changes = append(changes, model.Change{Path: path})
		}
	}
	slices.SortFunc(changes, func(a, b model.Change) int { return strings.Compare(a.Path, b.Path) })
	return changes
}

// KeepsItThere reports whether a finalizer or a grace period keeps an object that is being deleted from disappearing.
func (f Fields) KeepsItThere() bool {
	for path := range f {
		if strings.HasPrefix(path, "metadata.finalizers[") || strings.HasPrefix(path, "spec.finalizers[") {
			return true
		}
	}
	return cmp.Or(f["metadata.deletionGracePeriodSeconds"], "0") != "0"
}
