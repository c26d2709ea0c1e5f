package checkout

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
)

var comparedByText = regexp.MustCompile(`\.(go|ya?ml|json)$`)

// ChangedFiles returns the files, including untracked ones, that differ between dir's working tree and its merge base
// with rev. Go files and manifests map to their text at the merge base, which is empty for a new file.
func ChangedFiles(ctx context.Context, dir, rev string) (map[string][]byte, error) {
	top := Top(dir)
	base, err := mergeBase(ctx, top, rev)
	if err != nil {
		return nil, err
	}
	return DifferingFiles(ctx, top, base)
}

// Resolve returns the commit that the revision of --base names.
func Resolve(ctx context.Context, top, rev string) (string, error) {
	commit, err := git(ctx, top, "rev-parse", "--verify", "--end-of-options", rev+"^{commit}")
	if err != nil {
		return "", fmt.Errorf("--base %s is not a commit here: %w", rev, err)
	}
	return commit, nil
}

// DifferingFiles is like ChangedFiles, but compares with the commit base itself.
func DifferingFiles(ctx context.Context, top, base string) (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, listing := range []struct {
		inBase bool
		args   []string
	}{
		{false, []string{"ls-files", "-z", "--others", "--exclude-standard"}},
		{false, []string{"diff", "-z", "--name-only", "--no-renames", "--diff-filter=A", base}},
		{true, []string{"diff", "-z", "--name-only", "--no-renames", "--diff-filter=a", base}},
	} {
		names, err := gitOutput(ctx, top, append(listing.args, "--")...)
		if err != nil {
			return nil, err
		}
		for name := range strings.FieldsFuncSeq(string(names), func(r rune) bool { return r == 0 }) {
			var old []byte
			if listing.inBase && comparedByText.MatchString(name) && !strings.Contains("/"+name, "/vendor/") {
				if old, err = gitOutput(ctx, top, "cat-file", "blob", base+":"+name); err != nil {
					return nil, err
				}
			}
			files[filepath.Join(top, name)] = old
		}
	}
	return files, nil
}

func mergeBase(ctx context.Context, top, rev string) (string, error) {
	base, err := git(ctx, top, "merge-base", "--end-of-options", rev, "HEAD")
	if err == nil {
		return base, nil
	}
	switch shallow, gitErr := git(ctx, top, "rev-parse", "--is-shallow-repository"); {
	case gitErr != nil:
		return "", fmt.Errorf("--changed needs a git checkout: %w", gitErr)
	case shallow == "true":
		return "", fmt.Errorf("--changed %s: this clone is shallow, and lacks the merge base; run git fetch --unshallow and fetch that branch, or give actions/checkout fetch-depth: 0", rev)
	}
	return "", fmt.Errorf("--changed %s: it is not a commit that shares history with HEAD; fetch it first (%w)", rev, err)
}
