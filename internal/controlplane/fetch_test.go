package controlplane

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha512"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
)

func archiveOfPrograms(t *testing.T) []byte {
	const script = "#!/bin/sh\n"
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	var err error
	for _, name := range []string{"etcd", "kube-apiserver", "kubectl"} {
		err = errors.Join(err, files.WriteHeader(&tar.Header{Name: "envtest/" + name, Mode: 0o755, Size: int64(len(script))}))
		_, wrote := files.Write([]byte(script))
		err = errors.Join(err, wrote)
	}
	if err := errors.Join(err, files.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	return archive.Bytes()
}

func TestItIsBuiltOnlyIfItCannotBeFetched(t *testing.T) {
	archive := archiveOfPrograms(t)
	sums := map[string][64]byte{"/good": sha512.Sum512(archive), "/tampered": {}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if sum, isIndex := sums[r.URL.Path]; isIndex {
			_, _ = fmt.Fprintf(w, `{"releases": {"v1.34.0": {"envtest-v1.34.0-%s-%s.tar.gz": {"hash": "%x", "selfLink": "http://%s/archive"}}}}`, runtime.GOOS, runtime.GOARCH, sum, r.Host)
		} else if r.URL.Path == "/archive" {
			_, _ = w.Write(archive)
		} else {
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	for index, why := range map[string]string{"/good": "", "/tampered": "checksum mismatch", "/missing": "404"} {
		var log strings.Builder
		dir, built := t.TempDir(), false
		err := fetchOrBuild(server.URL+index, func(_ context.Context, dir string, _ io.Writer) error {
			built = true
			return install(dir)
		})(t.Context(), dir, &log)
		if err != nil || !complete(dir) || built != (why != "") || !strings.Contains(log.String(), why) {
			t.Errorf("%s: got %v, and built is %t:\n%s", index, err, built, &log)
		}
	}
}
