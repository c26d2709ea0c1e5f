package controlplane

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha512"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"golang.org/x/mod/semver"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"github.com/unflake/unflake/internal/progress"
)

// EnvIndex is the environment variable that points to a mirror of envtest's release index.
const EnvIndex = "UNFLAKE_ENVTEST_INDEX"

// downloader fetches envtest's releases. envtest's own download has no deadline, and needs an exact version.
type downloader struct {
	index string
	// stall is how long a download may make no progress before it is aborted.
	stall time.Duration
}

// usualStall is longer than a slow proxy takes to respond, and short compared with a build from source.
const usualStall = 15 * time.Second

func usualDownloader() downloader {
	return downloader{cmp.Or(os.Getenv(EnvIndex), envtest.DefaultBinaryAssetsIndexURL), usualStall}
}

// release is one archive of the index.
type release struct {
	Hash string `json:"hash"`
	Link string `json:"selfLink"`
}

// fetch puts the programs of the newest release of a minor version, such as v1.33, into dir.
func (d downloader) fetch(ctx context.Context, minor, dir string, log io.Writer) error {
	defer progress.Tell(log, "fetching the control plane")()
	found, err := d.find(ctx, minor)
	if err != nil {
		return err
	}
	archive, err := d.get(ctx, found.Link)
	if err != nil {
		return err
	}
	if fmt.Sprintf("%x", sha512.Sum512(archive)) != found.Hash {
		return fmt.Errorf("checksum mismatch for %s", public(found.Link))
	}
	return unpack(archive, dir)
}

func (d downloader) find(ctx context.Context, minor string) (release, error) {
	text, err := d.get(ctx, d.index)
	if err != nil {
		return release{}, err
	}
	var index struct {
		Releases map[string]map[string]release `json:"releases"`
	}
	if err := yaml.Unmarshal(text, &index); err != nil {
		return release{}, fmt.Errorf("%s: %w", public(d.index), err)
	}
	for _, version := range slices.Backward(slices.SortedFunc(maps.Keys(index.Releases), semver.Compare)) {
		found, has := index.Releases[version][fmt.Sprintf("envtest-%s-%s.tar.gz", version, platform)]
		if has && semver.MajorMinor(version) == minor && semver.Prerelease(version) == "" {
			return found, nil
		}
	}
	return release{}, fmt.Errorf("%s has no release of %s for %s/%s", public(d.index), minor, runtime.GOOS, runtime.GOARCH)
}

func (d downloader) get(ctx context.Context, address string) ([]byte, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stalled := time.AfterFunc(d.stall, func() { cancel(fmt.Errorf("%s sent nothing for %s", public(address), d.stall)) })
	defer stalled.Stop()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	var resp *http.Response
	if err == nil {
		resp, err = http.DefaultClient.Do(req)
	}
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), fmt.Errorf("%s: %w", public(address), errors.Unwrap(err)))
	}
	defer func() { _ = resp.Body.Close() }() // the body is only read
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answers %s", public(address), resp.Status)
	}
	// A download that delivers less than this per stall period would take hours, so it counts as stalled.
	const leastProgress = 64 << 10
	var body bytes.Buffer
	for err == nil {
		stalled.Reset(d.stall)
		_, err = io.CopyN(&body, resp.Body, leastProgress)
	}
	if !errors.Is(err, io.EOF) {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return body.Bytes(), nil
}

// public strips the parts of a mirror's URL that may contain a credential.
func public(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return EnvIndex
	}
	return u.Host + u.Path
}

func unpack(archive []byte, dir string) error {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return err
	}
	for files := tar.NewReader(unzipped); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if header.Typeflag != tar.TypeReg {
			continue
		}
		program, err := io.ReadAll(files)
		if err := errors.Join(err, os.WriteFile(filepath.Join(dir, path.Base(header.Name)), program, 0o755)); err != nil {
			return err
		}
	}
}
