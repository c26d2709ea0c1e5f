package judge

import (
	"bytes"
	"compress/flate"
	"encoding/gob"

	"github.com/unflake/unflake/internal/model"
)

// bulk holds the fields that make up nearly all of a record's size.
type bulk struct {
	Trace model.Trace
	Log   string
}

func (r *Record) pack() {
	if r.Trace != nil && r.packed == nil {
		// Writing to memory cannot fail.
		var packed bytes.Buffer
		w, _ := flate.NewWriter(&packed, flate.BestSpeed)
		_ = gob.NewEncoder(w).Encode(bulk{r.Trace, r.Log})
		_ = w.Close()
		r.packed = bytes.Clone(packed.Bytes())
	}
	if r.packed != nil {
		r.Trace, r.Log = nil, ""
	}
}

// Unpacked returns the record with its trace and log decompressed.
func (r Record) Unpacked() Record {
	if r.Trace == nil && r.packed != nil {
		var b bulk
		_ = gob.NewDecoder(flate.NewReader(bytes.NewReader(r.packed))).Decode(&b) // pack wrote it, so it decodes
		r.Trace, r.Log = b.Trace, b.Log
	}
	return r
}

// isSeldomRead reports whether the trace stays packed even while the spec is being searched.
func (r Record) isSeldomRead() bool {
	return r.Failure == nil && (r.Purpose == Explore || r.Purpose == Bisect)
}

// Pack compresses the evidence. Call Unpack before judging it or adding to it.
func (s Evidence) Pack() {
	for i := range s {
		s[i].pack()
	}
}

// Unpack undoes Pack.
func (s Evidence) Unpack() {
	for i := range s {
		if !s[i].isSeldomRead() {
			s[i] = s[i].Unpacked()
		}
	}
}
