package controlplane

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"
)

func install(dir string) (err error) {
	for _, name := range programs {
		err = errors.Join(err, os.MkdirAll(dir, 0o755), os.WriteFile(filepath.Join(dir, name), nil, 0o755))
	}
	return err
}

// newProject creates a module and an environment in which no control plane is installed. It returns the module's folder.
func newProject(t *testing.T, requires string) string {
	t.Setenv("HOME", t.TempDir())
	for _, variable := range []string{"XDG_DATA_HOME", "XDG_CACHE_HOME", EnvAssets} {
		t.Setenv(variable, "")
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module a\n"+requires), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestTheVersionIsThatOfTheProjectsLibraries(t *testing.T) {
	for requires, want := range map[string]string{
		"require k8s.io/api v0.28.4": "v1.28",
		"require k8s.io/api v0.0.0":  "",
		"require k8s.io/api v0.0.0\nreplace k8s.io/api => k8s.io/api v0.31.0": "v1.31",
	} {
		if got := Wanted(filepath.Join(newProject(t, requires), "internal")); got != want {
			t.Errorf("%s: got %q", requires, got)
		}
	}
}

func TestTheUsersBinariesComeFirst(t *testing.T) {
	project, platform := newProject(t, "require k8s.io/api v0.33.2"), "-"+platform
	named := t.TempDir()
	for _, dir := range []string{
		filepath.Join(setupEnvtestStore(), "1.33.1"+platform),
		filepath.Join(project, "bin/k8s/1.9.0"+platform), filepath.Join(project, "bin/k8s/1.33.0"+platform), named,
	} {
		if dir == named {
			t.Setenv(EnvAssets, named)
			if _, err := Find(project); err == nil {
				t.Error("an empty folder was accepted")
			}
		}
		if err := install(dir); err != nil {
			t.Fatal(err)
		}
		if got, err := Find(filepath.Join(project, "internal")); err != nil || got.Dir != dir {
			t.Errorf("got %v, %v; want %s", got, err, dir)
		}
	}
}

func TestAProgramThatIsNamedSinglyCounts(t *testing.T) {
	named, elsewhere := t.TempDir(), t.TempDir()
	if err := errors.Join(install(named), install(elsewhere), os.Remove(filepath.Join(named, "etcd"))); err != nil {
		t.Fatal(err)
	}
	t.Setenv(EnvAssets, named)
	t.Setenv("TEST_ASSET_ETCD", filepath.Join(elsewhere, "etcd"))
	if got, err := Find(named); err != nil || got.Dir != named {
		t.Errorf("with etcd named singly: got %v, %v", got, err)
	}
	t.Setenv(EnvAssets, "")
	t.Setenv("TEST_ASSET_KUBE_APISERVER", filepath.Join(elsewhere, "kube-apiserver"))
	if got, err := Find(named); err != nil || got.Dir != envtestDefault {
		t.Errorf("with both named singly: got %v, %v", got, err)
	}
}

func TestBuildIsWholeAndHappensOnce(t *testing.T) {
	target := filepath.Join(t.TempDir(), "k8s")
	interrupted := func(_ context.Context, dir string, _ io.Writer) error {
		return errors.Join(install(dir), context.Canceled)
	}
	if err := fillOnce(t.Context(), target, io.Discard, interrupted); err == nil || complete(target) {
		t.Fatalf("an interrupted build gave %v, and complete is %t", err, complete(target))
	}
	var builds atomic.Int64
	var group errgroup.Group
	for range 4 {
		group.Go(func() error {
			return fillOnce(t.Context(), target, io.Discard, func(_ context.Context, dir string, _ io.Writer) error {
				builds.Add(1)
				return install(dir)
			})
		})
	}
	if err := group.Wait(); err != nil || builds.Load() != 1 || !complete(target) {
		t.Errorf("got %v after %d builds", err, builds.Load())
	}
}
