package controlplane

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/unflake/unflake/internal/progress"
)

// reachWithin is how soon the index must answer. envtest's own download has no limit.
const reachWithin = 5 * time.Second

// fetch has envtest download its newest release into dir, and check the checksum.
func fetch(ctx context.Context, index, dir string, log io.Writer) error {
	if err := reach(ctx, index); err != nil {
		return err
	}
	defer progress.Tell(log, "fetching the control plane")()
	store := filepath.Join(dir, "store")
	env := envtest.Environment{DownloadBinaryAssets: true, DownloadBinaryAssetsIndexURL: index, BinaryAssetsDirectory: store, UseExistingCluster: new(bool)}
	// envtest downloads only as it starts. This etcd ends at once, and so does the start.
	env.ControlPlane.Etcd = &envtest.Etcd{DataDir: store}
	env.ControlPlane.Etcd.Configure().Set("version", "true")
	ended := make(chan error, 1)
	go func() {
		_, err := env.Start()
		ended <- err
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-ended:
		// It names the programs once they are whole.
		if env.ControlPlane.KubectlPath == "" {
			return err
		}
	}
	for _, program := range []string{env.ControlPlane.Etcd.Path, env.ControlPlane.APIServer.Path, env.ControlPlane.KubectlPath} {
		if err := os.Rename(program, filepath.Join(dir, filepath.Base(program))); err != nil {
			return err
		}
	}
	return os.RemoveAll(store)
}

func reach(ctx context.Context, index string) error {
	ctx, cancel := context.WithTimeout(ctx, reachWithin)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodHead, index, nil)
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	if resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answers %s", index, resp.Status)
	}
	_ = resp.Body.Close() // it is empty
	return err
}

// fetchOrBuild returns what fills a folder with a control plane.
func fetchOrBuild(index string, build func(context.Context, string, io.Writer) error) func(context.Context, string, io.Writer) error {
	return func(ctx context.Context, dir string, log io.Writer) error {
		err := fetch(ctx, index, dir, log)
		if err == nil || ctx.Err() != nil {
			return err
		}
		_, _ = fmt.Fprintf(log, "unflake: that failed: %v\nunflake: building %s from source instead, which takes 5 to 7 minutes on 2 cores\n", err, version)
		return build(ctx, dir, log)
	}
}
