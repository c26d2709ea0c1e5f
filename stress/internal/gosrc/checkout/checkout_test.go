package checkout

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

func TestExportOfARemoteBranchInAShallowClone(t *testing.T) {
	dir := t.TempDir()
	setUp := exec.Command("sh", "-ec", `commit() { echo $1 >file; git add .; git -c user.name=t -c user.email=t@example.com commit -qm $1; }
git init -qb main origin; cd origin; commit old; commit base; git checkout -qb fix; commit fix; cd ..
git clone -q --depth 1 --no-single-branch "file://$PWD/origin" work`)
	setUp.Dir = dir
	if out, err := setUp.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	err := export(t.Context(), filepath.Join(dir, "work"), "origin/main", filepath.Join(dir, "base"))
	if text, _ := os.ReadFile(filepath.Join(dir, "base", "file")); err != nil || string(text) != "base\n" {
		t.Errorf("got %q, %v", text, err)
	}
}

func TestRebase(t *testing.T) {
	got := rebase([]string{"CRDS=/a/crds,/a", "OTHER=/ab", "PATH=/a/bin", "GOCACHE=/a/cache"}, "/a", "/b")
	if want := []string{"CRDS=/b/crds,/b", "OTHER=/ab", "PATH=/b/bin:/a/bin", "GOCACHE=/a/cache"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestExportHasEachSubmoduleAsItWasThen(t *testing.T) {
	dir := t.TempDir()
	setUp := exec.Command("sh", "-ec", `commit() { echo $1 >file; git add .; git -c user.name=t -c user.email=t@example.com commit -qm $1; }
git init -q work; git init -q "work/the crds"; cd work; (cd "the crds"; commit old); commit base; (cd "the crds"; commit new); commit fix`)
	setUp.Dir = dir
	if out, err := setUp.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	err := export(t.Context(), filepath.Join(dir, "work"), "HEAD~", filepath.Join(dir, "base"))
	if text, _ := os.ReadFile(filepath.Join(dir, "base", "the crds", "file")); err != nil || string(text) != "old\n" {
		t.Errorf("got %q, %v", text, err)
	}
}
