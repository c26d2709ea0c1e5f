package plane

import (
	"bytes"
	"encoding/json"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// storedKind is the kind of an object in etcd.
type storedKind schema.GroupKind

// definesAPI reports whether objects of the kind decide what the API server serves.
func (k storedKind) definesAPI() bool {
	return k.Group == "apiextensions.k8s.io" || k.Group == "apiregistration.k8s.io"
}

var protobufMagic = []byte("k8s\x00")

// decode reads the metadata of a value in etcd. The API server stores built-in kinds as protobuf, and others as JSON.
func decode(value []byte) (object metav1.PartialObjectMetadata, err error) {
	message, protobuf := bytes.CutPrefix(value, protobufMagic)
	if !protobuf {
		return object, json.Unmarshal(value, &object)
	}
	var envelope runtime.Unknown
	if err := envelope.Unmarshal(message); err != nil {
		return object, err
	}
	object.APIVersion, object.Kind = envelope.APIVersion, envelope.Kind
	return object, object.Unmarshal(envelope.Raw)
}

func kindOf(value []byte) (storedKind, error) {
	object, err := decode(value)
	if err != nil || object.Kind == "" {
		return storedKind{}, errors.New("its kind cannot be determined; etcd may be encrypted")
	}
	return storedKind(object.GroupVersionKind().GroupKind()), nil
}

func hasGeneratedName(value []byte) bool {
	object, err := decode(value)
	return err == nil && object.GenerateName != ""
}
