package wire

import (
	"bytes"
	"encoding/binary"
	"encoding/json"

	"github.com/unflake/unflake/internal/model"
)

// ProtobufMagic begins each object that is sent as protobuf.
var ProtobufMagic = []byte("k8s\x00")

// ObjectOf reads an object's identity off the wire. Anything else, such as a
// Status, gives the zero Object.
func ObjectOf(body []byte) model.Object {
	var o model.Object
	if message, ok := bytes.CutPrefix(body, ProtobufMagic); ok {
		o = describeProtobuf(message)
	} else {
		o = describeJSON(body)
	}
	switch o.ObjectKind {
	case "Status":
		return model.Object{}
	case "PartialObjectMetadata":
		o.ObjectKind = ""
	}
	return o
}

// RefusedName returns the name of the object that a Status is about.
func RefusedName(body []byte) string {
	if unknown, ok := bytes.CutPrefix(body, ProtobufMagic); ok {
		return string(protoField(protoField(protoField(unknown, 2), 5), 1))
	}
	var status struct{ Details struct{ Name string } }
	_ = json.Unmarshal(body, &status) // on an error, the name stays empty
	return status.Details.Name
}

func describeJSON(body []byte) model.Object {
	var wire struct {
		Kind     string
		Metadata struct {
			Name, Namespace, ResourceVersion string
			DeletionTimestamp                string
			Finalizers                       []string
		}
	}
	if json.Unmarshal(body, &wire) != nil {
		return model.Object{}
	}
	meta := wire.Metadata
	return model.Object{ObjectKind: wire.Kind, Namespace: meta.Namespace, Name: meta.Name, Version: meta.ResourceVersion, Finalizers: len(meta.Finalizers), Deleting: meta.DeletionTimestamp != ""}
}

// describeProtobuf follows the field numbers of runtime.Unknown and ObjectMeta.
func describeProtobuf(unknown []byte) model.Object {
	meta := protoField(protoField(unknown, 2), 1)
	return model.Object{
		ObjectKind: string(protoField(protoField(unknown, 1), 2)),
		Name:       string(protoField(meta, 1)),
		Namespace:  string(protoField(meta, 3)),
		Version:    string(protoField(meta, 6)),
		Finalizers: len(protoFields(meta, 14)),
		Deleting:   len(protoField(meta, 9)) > 0,
	}
}

func protoField(message []byte, number uint64) []byte {
	if all := protoFields(message, number); len(all) > 0 {
		return all[0]
	}
	return nil
}

// protoFields returns a length-delimited field's values. It assumes that all other wire types are varints, which is
// true of the messages read here.
func protoFields(message []byte, number uint64) [][]byte {
	const delimited = 2
	var values [][]byte
	for {
		tag, n := binary.Uvarint(message)
		if n <= 0 {
			return values
		}
		size, m := binary.Uvarint(message[n:])
		if m <= 0 {
			return values
		}
		message = message[n+m:]
		if tag&7 != delimited {
			continue
		}
		if size > uint64(len(message)) {
			return values
		}
		if tag>>3 == number {
			values = append(values, message[:size])
		}
		message = message[size:]
	}
}
