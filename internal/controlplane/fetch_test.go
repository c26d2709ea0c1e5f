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
	"path/filepath"
	"strings"
	"testing"
	"time"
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
	sums := map[string][64]byte{"/good": sha512.Sum512(archive), "/tampered": {}, "/stalling": {}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sum, isIndex := sums[r.URL.Path]
		switch {
		case isIndex:
			_, _ = fmt.Fprintln(w, "releases:")
			for _, v := range []string{"v1.28.3", "v1.28.10", "v1.34.0"} {
				_, _ = fmt.Fprintf(w, "  %s: {envtest-%[1]s-%s.tar.gz: {hash: '%x', selfLink: 'http://%s%s/%[1]s'}}\n", v, platform, sum, r.Host, r.URL.Path)
			}
		case r.URL.Path == "/stalling/v1.28.10":
			_, _ = w.Write(archive[:9])
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		case strings.HasSuffix(r.URL.Path, "/v1.28.10"):
			_, _ = w.Write(archive)
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	for index, why := range map[string]string{"/good": "", "/tampered": "checksum mismatch", "/missing": "404", "/stalling": "sent nothing for"} {
		var log strings.Builder
		project, built := newProject(t, "require k8s.io/api v0.28.4"), false
		d := downloader{strings.Replace(server.URL, "//", "//ci:made-up@", 1) + index + "?key=made-up", usualStall}
		if index == "/stalling" {
			d.stall = time.Second
		}
		got, err := ensure(t.Context(), project, &log, d, func(_ context.Context, dir string, _ io.Writer) error {
			built = true
			return install(dir)
		})
		if err != nil || !complete(got.Dir) || built != (why != "") || !strings.Contains(log.String(), why) || strings.Contains(log.String(), "made-up") {
			t.Errorf("%s: got %v, and built is %t:\n%s", index, err, built, &log)
		}
		if again, err := Find(project); err != nil || again != got {
			t.Errorf("%s: the next run finds %v, %v", index, again, err)
		}
	}
}

func TestAnotherVersionInTheStoreIsNotTakenUnasked(t *testing.T) {
	project := newProject(t, "require k8s.io/api v0.28.4")
	if err := install(filepath.Join(setupEnvtestStore(), "1.36.0-"+platform)); err != nil {
		t.Fatal(err)
	}
	if got, err := Find(project); err != nil || got.Dir != "" {
		t.Errorf("got %v, %v", got, err)
	}
}
