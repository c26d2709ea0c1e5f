// Package checkout reads the user's git repository, and never writes to it.
package checkout

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/procgroup"
)

func git(ctx context.Context, dir string, args ...string) (string, error) {
	out, err := gitOutput(ctx, dir, args...)
	return strings.TrimSpace(string(out)), err
}

func gitOutput(ctx context.Context, dir string, args ...string) ([]byte, error) {
	// git diff would otherwise refresh the index.
	cmd := exec.Command("git", append([]string{"-c", "diff.autoRefreshIndex=false"}, args...)...)
	// Inside a git hook these would point every command at the user's repository.
	cmd.Dir, cmd.Env = dir, slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "GIT_DIR=") || strings.HasPrefix(v, "GIT_INDEX_FILE=") || strings.HasPrefix(v, "GIT_WORK_TREE=")
	})
	return procgroup.Output(ctx, cmd)
}

// Top returns the top of the checkout around dir, or dir if there is none.
func Top(dir string) string { return cmp.Or(Find(dir), dir) }

// Find returns the top of the checkout around dir, or "".
func Find(dir string) string {
	for top := dir; top != filepath.Dir(top); top = filepath.Dir(top) {
		if _, err := os.Stat(filepath.Join(top, ".git")); err == nil {
			return top
		}
	}
	return ""
}

// Commit returns the commit that dir is at, or "".
func Commit(ctx context.Context, dir string) string {
	commit, err := git(ctx, dir, "rev-parse", "--short=12", "HEAD")
	if err != nil {
		return ""
	}
	return commit
}

// remote matches the remote URLs of the hosts whose link format is known. It does not capture a user or a password.
var remote = regexp.MustCompile(`^(?:https://|ssh://)?(?:[^@/]+@)?(github\.com|gitlab\.com)[:/]([\w./-]+?)(?:\.git)?/?$`)

// Address returns the web URL of a folder at its current commit, or "".
func Address(ctx context.Context, dir string) string {
	origin, _ := git(ctx, dir, "config", "--get", "remote.origin.url") // an error means that there is no origin
	m := remote.FindStringSubmatch(origin)
	commit := Commit(ctx, dir)
	if m == nil || commit == "" {
		return ""
	}
	return fmt.Sprintf("https://%s/%s/blob/%s%s", m[1], m[2], commit, strings.TrimPrefix(dir, Top(dir)))
}

// export checks out rev of the repository at top into a clone in the folder to.
func export(ctx context.Context, top, rev, to string) error {
	commit, err := Resolve(ctx, top, rev)
	if err != nil {
		return err
	}
	if _, err := git(ctx, top, "clone", "--quiet", "--shared", "--no-checkout", "--template=", top, to); err != nil {
		return err
	}
	// Git ignores --shared for a shallow repository, and then leaves out remote branches.
	objects, err := git(ctx, top, "rev-parse", "--path-format=absolute", "--git-path", "objects")
	if err == nil {
		err = os.WriteFile(filepath.Join(to, ".git", "objects", "info", "alternates"), []byte(objects+"\n"), 0o644)
	}
	if err != nil {
		return err
	}
	_, err = git(ctx, to, "-c", "core.hooksPath=/dev/null", "checkout", "--quiet", "--detach", commit)
	if err != nil {
		return err
	}
	return exportSubmodules(ctx, top, commit, to)
}

// exportSubmodules exports each submodule from the user's checkout. One that is not checked out there stays empty.
func exportSubmodules(ctx context.Context, top, commit, to string) error {
	tree, err := git(ctx, top, "ls-tree", "-r", "-z", "--full-tree", commit)
	for entry := range strings.SplitSeq(tree, "\x00") {
		link, isSubmodule := strings.CutPrefix(entry, "160000 commit ")
		pinned, path, _ := strings.Cut(link, "\t")
		if from := filepath.Join(top, path); err == nil && isSubmodule && Top(from) == from {
			if err = export(ctx, from, pinned, filepath.Join(to, path)); err != nil {
				err = fmt.Errorf("the submodule %s: %w", path, err)
			}
		}
	}
	return err
}

// rebase rewrites the paths in env that are under the folder from, so that they are under the folder to.
func rebase(env []string, from, to string) []string {
	inside := regexp.MustCompile(`([=:, ])` + regexp.QuoteMeta(from) + `(/|[:, ]|$)`)
	moved := make([]string, len(env))
	for i, v := range env {
		moved[i] = inside.ReplaceAllString(v, "${1}"+strings.ReplaceAll(to, "$", "$$")+"${2}")
		// Tools that git ignores exist only in the original checkout, and the caches are shared.
		switch name, value, _ := strings.Cut(v, "="); name {
		case "PATH":
			moved[i] += ":" + value
		case "GOCACHE", "GOMODCACHE", "GOPATH", "GOROOT", "HOME", "TMPDIR", "XDG_CACHE_HOME":
			moved[i] = v
		}
	}
	return moved
}
