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
	"time"

	"golang.org/x/mod/semver"

	"github.com/unflake/unflake/internal/usercache"
)

// EnvAssets is envtest's environment variable for the folder of the control plane binaries.
const EnvAssets = "KUBEBUILDER_ASSETS"

// envtestDefault is where envtest looks for the binaries if no folder is configured.
const envtestDefault = "/usr/local/kubebuilder/bin"

// programs lists the control plane binaries, keyed by the environment variable that overrides each one's path.
var programs = map[string]string{"TEST_ASSET_ETCD": "etcd", "TEST_ASSET_KUBE_APISERVER": "kube-apiserver"}

// Assets is a folder that contains etcd and kube-apiserver.
type Assets struct {
	Dir string
	// Origin says how the folder was found.
	Origin string
}

// platform is the suffix of setup-envtest's folder and archive names.
const platform = runtime.GOOS + "-" + runtime.GOARCH

// retryFetchAfter keeps a machine with no network from waiting for a download in every run.
const retryFetchAfter = 24 * time.Hour

// Ensure returns the control plane binaries for the project that contains dir. If there are none,
// it downloads or builds them and reports progress to log.
func Ensure(ctx context.Context, dir string, log io.Writer) (Assets, error) {
	found, err := ensure(ctx, dir, log, usualDownloader(), compile)
	if err != nil {
		return found, fmt.Errorf("getting the control plane: %w\n(or set %s to a folder with etcd and kube-apiserver)", err, EnvAssets)
	}
	return found, nil
}

func ensure(ctx context.Context, dir string, log io.Writer, d downloader, build filler) (Assets, error) {
	if found, err := Find(dir); err != nil || found.Dir != "" {
		return found, err
	}
	wanted := wantedOrPinned(dir)
	target, err := fetchedDir(wanted)
	if err != nil {
		return Assets{}, err
	}
	err = fillOnce(ctx, target, log, func(ctx context.Context, into string, log io.Writer) error {
		_, _ = fmt.Fprintf(log, "unflake: fetching the control plane of Kubernetes %s, once, into %s\n", wanted, target)
		return d.fetch(ctx, wanted, into, log)
	})
	if err == nil || ctx.Err() != nil {
		return Assets{target, inCache}, err
	}
	_, _ = fmt.Fprintf(log, "unflake: that failed: %v\n", err)
	_ = os.WriteFile(target+failedSuffix, nil, 0o644) // without the marker, the next run retries the download
	if other := anyVersion(); other.Dir != "" {
		return other, nil
	}
	if target, err = BuiltDir(); err != nil {
		return Assets{}, err
	}
	_, _ = fmt.Fprintf(log, "unflake: building %s from source instead, which takes 5 to 7 minutes on 2 cores\n", version)
	return Assets{target, inCache}, fillOnce(ctx, target, log, build)
}

const (
	inCache = "unflake's cache"
	inStore = "setup-envtest's store"
	// failedSuffix names the file that marks a download which has failed.
	failedSuffix = ".failed"
)

func wantedOrPinned(dir string) string { return cmp.Or(Wanted(dir), semver.MajorMinor(version)) }

func fetchedDir(minor string) (string, error) { return usercache.Path("k8s", minor+"-"+platform) }

// Find looks for binaries that the user configured or the project contains, then for those of the project's Kubernetes
// version. It accepts another version only after a recent failed download. Assets.Dir is empty if it finds none.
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
	wanted := wantedOrPinned(dir)
	for ; ; dir = filepath.Dir(dir) {
		own := filepath.Join(dir, "bin", "k8s")
		if found := cmp.Or(newest(own, wanted), newest(own, "")); found != "" {
			return Assets{found, "the project's bin/k8s"}, nil
		}
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil || dir == filepath.Dir(dir) {
			return ofVersion(wanted), nil
		}
	}
}

func ofVersion(minor string) Assets {
	if found := newest(setupEnvtestStore(), minor); found != "" {
		return Assets{found, inStore}
	}
	fetched, _ := fetchedDir(minor) // without a cache folder, nothing is found
	if complete(fetched) {
		_ = os.Chtimes(fetched, time.Time{}, time.Now()) // mark it as used, so that it is not pruned
		return Assets{fetched, inCache}
	}
	if built, _ := BuiltDir(); minor == semver.MajorMinor(version) && complete(built) {
		return Assets{built, inCache}
	}
	if failed, err := os.Stat(fetched + failedSuffix); err == nil && time.Since(failed.ModTime()) < retryFetchAfter {
		return anyVersion()
	}
	return Assets{}
}

func anyVersion() Assets {
	if found := newest(setupEnvtestStore(), ""); found != "" {
		return Assets{found, inStore}
	}
	if built, err := BuiltDir(); err == nil && complete(built) {
		return Assets{built, inCache}
	}
	return Assets{}
}

func complete(dir string) bool {
	for variable, name := range programs {
		if _, err := exec.LookPath(cmp.Or(os.Getenv(variable), filepath.Join(dir, name))); err != nil {
			return false
		}
	}
	return true
}

// newest returns the store's latest release of a minor version, or of any version if minor is
// empty. It expects setup-envtest's folder names, such as 1.33.0-linux-amd64.
func newest(store, minor string) string {
	entries, _ := os.ReadDir(store) // a missing store counts as empty
	best, bestVersion := "", ""
	for _, entry := range entries {
		version, ours := strings.CutSuffix(entry.Name(), "-"+platform)
		ours = ours && (minor == "" || semver.MajorMinor("v"+version) == minor)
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
