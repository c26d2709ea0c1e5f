// Package controlplane finds etcd and kube-apiserver, or fetches or builds them.
package controlplane

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/mod/semver"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// EnvAssets is the variable with which users and envtest name the folder.
const EnvAssets = "KUBEBUILDER_ASSETS"

// envtestDefault is where envtest looks when nothing else is named.
const envtestDefault = "/usr/local/kubebuilder/bin"

// programs is what a control plane needs, by the variable that names each one singly.
var programs = map[string]string{"TEST_ASSET_ETCD": "etcd", "TEST_ASSET_KUBE_APISERVER": "kube-apiserver"}

// Assets is a folder that holds both programs.
type Assets struct {
	Dir string
	// Origin says how the folder was found.
	Origin string
}

// Ensure returns the control plane for the project around dir. If there is none
// it fetches or builds one, and tells log about that.
func Ensure(ctx context.Context, dir string, log io.Writer) (Assets, error) {
	if found, err := Find(dir); err != nil || found.Dir != "" {
		return found, err
	}
	target, err := BuiltDir()
	if err != nil {
		return Assets{}, err
	}
	if err := buildOnce(ctx, target, log, fetchOrBuild(envtest.DefaultBinaryAssetsIndexURL, compile)); err != nil {
		return Assets{}, fmt.Errorf("getting the control plane: %w\n(or set %s to a folder with etcd and kube-apiserver)", err, EnvAssets)
	}
	return Assets{target, "unflake's cache"}, nil
}

// Find looks for the user's own binaries, and then for those built earlier. The
// folder is empty if there are none.
func Find(dir string) (Assets, error) {
	if named := os.Getenv(EnvAssets); named != "" {
		named, err := filepath.Abs(named)
		if err == nil && !complete(named) {
			err = fmt.Errorf("%s names %s, which does not hold both etcd and kube-apiserver; correct or unset it", EnvAssets, named)
		}
		return Assets{named, EnvAssets}, err
	}
	if complete(envtestDefault) {
		return Assets{envtestDefault, "TEST_ASSET_* or envtest's default"}, nil
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Assets{}, err
	}
	for ; ; dir = filepath.Dir(dir) {
		if found := newest(filepath.Join(dir, "bin", "k8s")); found != "" {
			return Assets{found, "the project's bin/k8s"}, nil
		}
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil || dir == filepath.Dir(dir) {
			break
		}
	}
	if found := newest(setupEnvtestStore()); found != "" {
		return Assets{found, "setup-envtest's store"}, nil
	}
	if built, err := BuiltDir(); err == nil && complete(built) {
		return Assets{built, "unflake's cache"}, nil
	}
	return Assets{}, nil
}

func complete(dir string) bool {
	for variable, name := range programs {
		if _, err := exec.LookPath(cmp.Or(os.Getenv(variable), filepath.Join(dir, name))); err != nil {
			return false
		}
	}
	return true
}

// newest picks among folders named as setup-envtest does: 1.33.0-linux-amd64.
func newest(store string) string {
	entries, _ := os.ReadDir(store) // a store that is not there holds nothing
	best, bestVersion := "", ""
	for _, entry := range entries {
		version, ours := strings.CutSuffix(entry.Name(), "-"+runtime.GOOS+"-"+runtime.GOARCH)
		dir := filepath.Join(store, entry.Name())
		if ours && complete(dir) && (best == "" || semver.Compare("v"+version, bestVersion) > 0) {
			best, bestVersion = dir, "v"+version
		}
	}
	return best
}

func setupEnvtestStore() string {
	home, _ := os.UserHomeDir()
	if runtime.GOOS == "darwin" {
		return filepath.Join(home, "Library", "Application Support", "io.kubebuilder.envtest", "k8s")
	}
	data := os.Getenv("XDG_DATA_HOME")
	if data == "" {
		data = filepath.Join(home, ".local", "share")
	}
	return filepath.Join(data, "kubebuilder-envtest", "k8s")
}
