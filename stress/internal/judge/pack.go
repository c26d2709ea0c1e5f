package judge

import (
	"bytes"
	"compress/flate"
	"encoding/gob"
)

// pack shrinks a trace that is seldom read again. Writing to memory cannot fail.
func (r *Record) pack() {
	var packed bytes.Buffer
	w, _ := flate.NewWriter(&packed, flate.BestSpeed)
	_ = gob.NewEncoder(w).Encode(r.Trace)
	_ = w.Close()
	r.Trace, r.packed = nil, bytes.Clone(packed.Bytes())
}

// Unpacked returns the record with its trace, which a look or a narrowing trial that did not fail keeps packed.
func (r Record) Unpacked() Record {
	if r.packed != nil {
		_ = gob.NewDecoder(flate.NewReader(bytes.NewReader(r.packed))).Decode(&r.Trace) // pack wrote it
	}
	return r
}
