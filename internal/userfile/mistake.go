package userfile

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	stream "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"github.com/unflake/unflake/internal/nearest"
)

// Mistake is a validation error in a field of a user's file.
type Mistake struct {
	// Field is the dotted path to the field. It is empty if the mistake concerns the whole entry.
	Field, Text string
}

func (m Mistake) Error() string { return m.Text }

// InEntry prefixes err with the line number of the mistake in entry index of the named YAML list.
// The message calls the entry noun.
func InEntry(text []byte, list string, index int, noun string, err error) error {
	node := valueOf(firstDocument(text), list)
	if index < len(node.Content) {
		node = node.Content[index]
	}
	var mistake Mistake
	errors.As(err, &mistake)
	for field := range strings.SplitSeq(mistake.Field, ".") {
		node = valueOf(node, field)
	}
	return fmt.Errorf("line %d: %s %d: %w", node.Line, noun, index+1, err)
}

func firstDocument(text []byte) *stream.Node {
	var document stream.Node
	if stream.Unmarshal(text, &document) != nil || len(document.Content) == 0 {
		return &document
	}
	return document.Content[0]
}

// valueOf returns the value of a field, or node itself if it has no such field.
func valueOf(node *stream.Node, field string) *stream.Node {
	for i := 0; node.Kind == stream.MappingNode && i < len(node.Content); i += 2 {
		if strings.EqualFold(node.Content[i].Value, field) {
			return node.Content[i+1]
		}
	}
	return node
}

// locate returns an error that gives the line at which a document does not match type t. The
// decoder's own error is phrased in terms of JSON and Go types, so it is only the fallback.
func locate(text []byte, t reflect.Type, err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return cmp.Or(misfit(firstDocument(text), t, "the file"), err)
}

// Hinted is implemented by types that describe their expected syntax for error messages.
type Hinted interface{ Hint() string }

// misfit returns an error for the first value under node that does not decode into its part of type t.
func misfit(node *stream.Node, t reflect.Type, what string) error {
	node = cmp.Or(node.Alias, node)
	switch {
	case node.Kind == stream.MappingNode && t.Kind() == reflect.Struct:
		return misfitField(node, fieldsOf(t))
	case node.Kind == stream.SequenceNode && t.Kind() == reflect.Slice:
		for _, entry := range node.Content {
			if err := misfit(entry, t.Elem(), "an entry of "+what); err != nil {
				return err
			}
		}
		return nil
	}
	value := reflect.New(t).Interface()
	if text, err := stream.Marshal(node); err != nil || yaml.Unmarshal(text, value) == nil {
		return nil
	}
	want := cmp.Or(map[reflect.Kind]string{
		reflect.String: "text", reflect.Bool: "true or false", reflect.Slice: "a list", reflect.Struct: `fields, such as "name: value"`,
	}[t.Kind()], "a whole number")
	if hinted, ok := value.(Hinted); ok {
		want = hinted.Hint()
	}
	got := map[stream.Kind]string{stream.SequenceNode: "a list", stream.MappingNode: "fields"}[node.Kind]
	return fmt.Errorf("line %d: %s must be %s, not %s", node.Line, what, want, cmp.Or(got, fmt.Sprintf("%.40q", node.Value)))
}

func misfitField(node *stream.Node, fields map[string]reflect.Type) error {
	seen := map[string]bool{}
	names := slices.Sorted(maps.Keys(fields))
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0]
		i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, key.Value) })
		switch {
		case key.Tag == "!!merge":
			continue
		case i < 0:
			return fmt.Errorf("line %d: unknown field %q; did you mean %q?", key.Line, key.Value, nearest.Names(key.Value, names, 1)[0])
		case seen[names[i]]:
			return fmt.Errorf("line %d: the field %q is there twice", key.Line, key.Value)
		}
		seen[names[i]] = true
		if err := misfit(pair[1], fields[names[i]], fmt.Sprintf("%q", names[i])); err != nil {
			return err
		}
	}
	return nil
}

// fieldsOf returns a struct's field types by JSON name, including the fields of nested structs that have no JSON name.
func fieldsOf(t reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for i := range t.NumField() {
		field := t.Field(i)
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			fields[name] = field.Type
		} else if field.Type.Kind() == reflect.Struct {
			maps.Copy(fields, fieldsOf(field.Type))
		}
	}
	return fields
}
