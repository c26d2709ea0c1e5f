// Package userfile reads and decodes the files that users supply.
package userfile

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MiB is the unit of the limits.
const MiB = 1 << 20

// Read returns a file's whole text, with the decoding and size limit of Stream.
func Read(path string, limit int64) (text []byte, err error) {
	err = Stream(path, limit, func(r io.Reader) (err error) {
		text, err = io.ReadAll(r)
		return err
	})
	return text, err
}

// Stream passes a file's text to read, as UTF-8 without a byte order mark. It rejects a file of more than limit bytes.
func Stream(path string, limit int64, read func(io.Reader) error) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	tooLarge := fmt.Errorf("%s: larger than the limit of %d MiB", path, limit/MiB)
	if info, err := f.Stat(); err == nil && info.Size() > limit {
		return tooLarge
	}
	// Stat reports no size for a pipe, so enforce the limit while reading too.
	rest := &io.LimitedReader{R: f, N: limit + 1}
	err = read(transform.NewReader(rest, unicode.BOMOverride(transform.Nop)))
	if rest.N == 0 {
		return tooLarge
	}
	return err
}

// CheckVersion returns an error if a file's format version is missing or later than newest.
func CheckVersion(got, newest int) error {
	switch {
	case got > newest:
		return fmt.Errorf("version %d is from a newer unflake, and this one reads up to version %d; upgrade unflake", got, newest)
	case got < 1:
		return fmt.Errorf(`has no "version"; this format's is %d`, newest)
	}
	return nil
}
