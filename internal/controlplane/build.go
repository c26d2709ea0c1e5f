package controlplane

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/unflake/unflake/internal/procgroup"
	"github.com/unflake/unflake/internal/progress"
	"github.com/unflake/unflake/internal/usercache"
)

// These give the Kubernetes version in pins.mod. The API server needs it at link time.
const major, minor, version = "1", "36", "v1.36.3"

// The pin files are not named go.mod and go.sum, because embed cannot include files from another module.
var (
	//go:embed pins.mod
	pinsMod []byte
	//go:embed pins.sum
	pinsSum []byte
)

// BuiltDir returns the folder for the control plane that is built from source. The folder may not exist yet.
func BuiltDir() (string, error) {
	sum := sha256.Sum256(pinsMod)
	return usercache.Path("k8s", fmt.Sprintf("%s-%s-%s-%x", version, runtime.GOOS, runtime.GOARCH, sum[:4]))
}

// filler installs the control plane binaries into dir.
type filler func(ctx context.Context, dir string, log io.Writer) error

func fillOnce(ctx context.Context, target string, log io.Writer, fill filler) error {
	waiting := func() {
		_, _ = fmt.Fprintln(log, "unflake: another process is getting the control plane; waiting for it")
	}
	return usercache.Fill(ctx, target, waiting, func(dir string) error { return fill(ctx, dir, log) })
}

func compile(ctx context.Context, dir string, log io.Writer) error {
	if err := errors.Join(
		os.WriteFile(filepath.Join(dir, "go.mod"), pinsMod, 0o644),
		os.WriteFile(filepath.Join(dir, "go.sum"), pinsSum, 0o644),
	); err != nil {
		return err
	}
	const stamp = " -X k8s.io/component-base/version."
	ldflags := "-s -w" + stamp + "gitVersion=" + version + stamp + "gitMajor=" + major + stamp + "gitMinor=" + minor
	for i, pkg := range []string{"go.etcd.io/etcd/server/v3", "k8s.io/kubernetes/cmd/kube-apiserver", "k8s.io/kubernetes/cmd/kubectl"} {
		began, program := time.Now(), []string{"etcd", "kube-apiserver", "kubectl"}[i]
		cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags", ldflags, "-o", program, pkg)
		cmd.Dir = dir
		// Override the user's Go settings, which are meant for the user's own module.
		cmd.Env = append(os.Environ(), "GOWORK=off", "GOFLAGS=-mod=readonly", "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH)
		stop := progress.Tell(log, "building "+program)
		_, err := procgroup.Output(ctx, cmd)
		stop()
		if err != nil {
			return fmt.Errorf("%s: %w", program, err)
		}
		_, _ = fmt.Fprintf(log, "unflake: built %s in %s\n", program, time.Since(began).Round(time.Second))
	}
	return nil
}
