package userfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func saved(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFilesAsWindowsSavesThem(t *testing.T) {
	type document struct {
		Version int    `json:"version"`
		Spec    string `json:"spec"`
	}
	const crlf = "version: 1\r\nspec: 订单 é\r\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	for _, text := range []string{crlf, "\ufeff" + crlf, wide} {
		read, err := Read(saved(t, text), MiB)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := DecodeYAML[document](read, 1); err != nil || got.Spec != "订单 é" {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestASecondDocumentIsNotDropped(t *testing.T) {
	type document struct {
		Version int `json:"version"`
	}
	if got, err := DecodeYAML[document]([]byte("---\nversion: 1\n---\n# the end\n"), 1); err != nil || got.Version != 1 {
		t.Errorf("one document: got %+v, %v", got, err)
	}
	if _, err := DecodeYAML[document]([]byte("version: 1\n---\nversion: 1\n"), 1); err == nil || !strings.Contains(err.Error(), "2 YAML documents") {
		t.Errorf("two documents: got %v", err)
	}
}

func TestLimit(t *testing.T) {
	if _, err := Read(saved(t, strings.Repeat("x", MiB)), MiB); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	for _, path := range []string{saved(t, strings.Repeat("x", MiB+1)), "/dev/zero"} {
		if _, err := Read(path, MiB); err == nil || err.Error() != path+": larger than the limit of 1 MiB" {
			t.Errorf("past the limit: got %v", err)
		}
	}
}
