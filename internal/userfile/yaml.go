package userfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"

	stream "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

// Documents splits YAML into its documents, and leaves out the empty ones.
func Documents(text []byte) (all [][]byte, err error) {
	for dec := stream.NewDecoder(bytes.NewReader(text)); ; {
		var node stream.Node
		if err := dec.Decode(&node); errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return nil, err
		}
		if node.Content[0].ShortTag() == "!!null" {
			continue
		}
		document, err := stream.Marshal(&node)
		if err != nil {
			return nil, err
		}
		all = append(all, document)
	}
}

// DecodeYAML decodes a versioned document and rejects unknown fields. It checks the version
// first, so that the fields of a newer format are not reported as typos.
func DecodeYAML[T any](text []byte, newest int) (T, error) {
	var doc T
	if all, err := Documents(text); err != nil {
		return doc, err
	} else if len(all) > 1 {
		return doc, fmt.Errorf(`holds %d YAML documents; join them into one, without the "---"`, len(all))
	}
	var head struct {
		Version int `json:"version"`
	}
	if err := yaml.Unmarshal(text, &head); err != nil {
		return doc, locate(text, reflect.TypeFor[T](), err)
	}
	if err := CheckVersion(head.Version, newest); err != nil {
		return doc, err
	}
	if err := yaml.UnmarshalStrict(text, &doc); err != nil {
		return doc, locate(text, reflect.TypeFor[T](), err)
	}
	return doc, nil
}
