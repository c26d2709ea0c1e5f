// Package inject gets the engine into a build of somebody else's suite. It changes
// no file: the result is an overlay for the go command.
package inject

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/usercache"
	"github.com/unflake/unflake/stress/internal/build/gocmd"
)

// FilePrefix begins the name of every file that is added to a package.
const FilePrefix = "unflake_"

// Overlay is a build's injection.
type Overlay struct {
	// File is the value for -overlay.
	File string
	// Modules are the modules that were patched.
	Modules []string
	// Untried names the patched modules that are newer than any that unflake is known to work with.
	Untried []string
	// Packages is the import paths of the patched packages.
	Packages []string
}

// Prepare writes the overlay for the suites of a module. It also has the files that are patched.
func Prepare(ctx context.Context, m *gocmd.Module, suites []gocmd.Package, patched map[string]string) (Overlay, error) {
	byPath := map[string]patch{}
	var paths []string
	for _, p := range patches {
		if slices.ContainsFunc(suites, p.isNeededBy) {
			byPath[p.path], paths = p, append(paths, p.path)
		}
	}
	hosts, err := m.List(ctx, paths...)
	if err != nil {
		return Overlay{}, err
	}

	o := Overlay{File: filepath.Join(m.Scratch, "overlay.json")}
	replace, roots := map[string]string{}, map[string]string{}
	maps.Copy(replace, patched)
	for _, host := range hosts {
		if host.Module == nil {
			return o, fmt.Errorf("%s: %s", host.ImportPath, host.Problem())
		}
		files, err := byPath[host.ImportPath].apply(host)
		if err != nil && byPath[host.ImportPath].optional {
			continue
		} else if err != nil {
			return o, fmt.Errorf("%s cannot be instrumented: %w\n(unflake knows %s)", host.Module, err, Known())
		}
		o.Packages = append(o.Packages, host.ImportPath)
		root, seen := roots[host.Module.Path]
		if !seen {
			if root, err = overlayable(ctx, m, host.Module); err != nil {
				return o, err
			}
			roots[host.Module.Path] = root
			o.Modules = append(o.Modules, host.Module.String())
			if newerThanKnown(host.Module) {
				o.Untried = append(o.Untried, host.Module.String())
			}
		}
		for name, text := range files {
			stored := filepath.Join(m.Scratch, fmt.Sprintf("overlay%d.go", len(replace)))
			replace[filepath.Join(root, strings.TrimPrefix(host.Dir, host.Module.Dir), name)] = stored
			if err := os.WriteFile(stored, text, 0o600); err != nil {
				return o, err
			}
		}
	}
	data, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err != nil {
		return o, err
	}
	return o, os.WriteFile(o.File, data, 0o600)
}

// overlayable returns a folder with the module that the build uses and an overlay
// may change. In the module cache it may not, so those get a copy. The copy's path
// is always the same, which keeps the build cache warm.
func overlayable(ctx context.Context, m *gocmd.Module, v *gocmd.Version) (string, error) {
	if m.Vendored || !strings.HasPrefix(v.Dir, filepath.Clean(m.ModCache)+string(filepath.Separator)) {
		return v.Dir, nil
	}
	sum := sha256.Sum256([]byte(strings.TrimPrefix(v.Dir, m.ModCache)))
	dir, err := usercache.Path("modules", fmt.Sprintf("%x", sum[:4]), v.Path+"@"+v.Version)
	if err == nil {
		err = usercache.Fill(ctx, dir, func() {}, func(to string) error { return os.CopyFS(to, os.DirFS(v.Dir)) })
	}
	if err != nil {
		return "", fmt.Errorf("copying %s: %w", v, err)
	}
	return dir, m.Replace(ctx, v.Path, dir)
}
