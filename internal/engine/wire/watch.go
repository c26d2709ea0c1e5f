package wire

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"io"
)

// Frame is one event of a watch.
type Frame struct {
	Raw []byte
	// Body is the object as a get would return it.
	Body []byte
	// Change is the event's type, such as DELETED.
	Change string
	Err    error
}

// FrameReader reads the next event in one encoding.
type FrameReader func(*bufio.Reader) Frame

// ReadJSONFrame is a FrameReader.
func ReadJSONFrame(r *bufio.Reader) Frame {
	raw, err := r.ReadBytes('\n')
	var event struct {
		Type   string
		Object json.RawMessage
	}
	// Pass an unreadable frame on, so that the client reports its own error.
	_ = json.Unmarshal(raw, &event)
	return Frame{Raw: raw, Change: event.Type, Body: event.Object, Err: err}
}

// ReadProtobufFrame is a FrameReader.
func ReadProtobufFrame(r *bufio.Reader) Frame {
	const prefix = 4
	var frame bytes.Buffer
	if _, err := io.CopyN(&frame, r, prefix); err != nil {
		return Frame{Raw: frame.Bytes(), Err: err}
	}
	_, err := io.CopyN(&frame, r, int64(binary.BigEndian.Uint32(frame.Bytes())))
	event := frame.Bytes()[prefix:]
	return Frame{Raw: frame.Bytes(), Change: string(protoField(event, 1)), Body: protoField(protoField(event, 2), 1), Err: err}
}
