package userfile

import (
	"errors"
	"fmt"
	"strings"

	"sigs.k8s.io/yaml"
)

// DecodeYAML decodes a versioned document. It refuses unknown fields, which are
// typing mistakes unless the version is newer.
func DecodeYAML[T any](text []byte, newest int) (T, error) {
	var doc T
	var head struct {
		Version int `json:"version"`
	}
	if err := yaml.Unmarshal(text, &head); err != nil {
		return doc, plain(err)
	}
	if err := CheckVersion(head.Version, newest); err != nil {
		return doc, err
	}
	if err := yaml.UnmarshalStrict(text, &doc); err != nil {
		return doc, plain(err)
	}
	return doc, nil
}

// plain drops the library's talk of JSON, which the user never wrote.
func plain(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return fmt.Errorf("%s", strings.TrimPrefix(err.Error(), "json: "))
}
