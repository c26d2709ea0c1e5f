// Package inject adds the engine to the build of a user's suite. It modifies no source file: the
// result is an overlay for the go command.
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

// Overlay is the set of files that a build adds or replaces.
type Overlay struct {
	dir     string
	replace map[string]string
	// Modules are the modules that were patched.
	Modules []string
	// Untried names the patched modules that are newer than any that unflake is known to work with.
	Untried []string
	// Packages is the import paths of the patched packages.
	Packages []string
}

// Prepare writes the overlay for the suites of a module.
func Prepare(ctx context.Context, m *gocmd.Module, suites []gocmd.Package) (Overlay, error) {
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

	o := Overlay{dir: m.Scratch, replace: map[string]string{}}
	roots := map[string]string{}
	for _, host := range hosts {
		if host.Module == nil {
			return o, fmt.Errorf("%s: %s", host.ImportPath, host.Problem())
		}
		files, err := byPath[host.ImportPath].apply(host, suites)
		if err != nil && byPath[host.ImportPath].optional {
			continue
		} else if err != nil {
			return o, fmt.Errorf("%s cannot be instrumented: %w\n(unflake knows %s)", host.Module, err, Known())
		}
		o.Packages = append(o.Packages, host.ImportPath)
		root, seen := roots[host.Module.Path]
		if !seen {
			if root, err = Overlayable(ctx, m, host.Module); err != nil {
				return o, err
			}
			roots[host.Module.Path] = root
			o.Modules = append(o.Modules, host.Module.String())
			if newerThanKnown(host.Module) {
				o.Untried = append(o.Untried, host.Module.String())
			}
		}
		for name, text := range files {
			if err := o.add(filepath.Join(root, strings.TrimPrefix(host.Dir, host.Module.Dir), name), text); err != nil {
				return o, err
			}
		}
	}
	return o, nil
}

func (o Overlay) add(path string, text []byte) error {
	o.replace[path] = filepath.Join(o.dir, fmt.Sprintf("overlay-%x.go", sha256.Sum256(text)))
	return os.WriteFile(o.replace[path], text, 0o600)
}

// With writes the overlay, extended by files, and returns the path to pass to -overlay.
func (o Overlay) With(files map[string][]byte) (string, error) {
	o.replace = maps.Clone(o.replace)
	for path, text := range files {
		if err := o.add(path, text); err != nil {
			return "", err
		}
	}
	data, err := json.Marshal(struct{ Replace map[string]string }{o.replace})
	if err != nil {
		return "", err
	}
	file := filepath.Join(o.dir, fmt.Sprintf("overlay-%x.json", sha256.Sum256(data)))
	return file, os.WriteFile(file, data, 0o600)
}

// Mentions reports whether a compiler's error is about a file of the overlay.
func (o Overlay) Mentions(text string) bool {
	return strings.Contains(text, FilePrefix) || strings.Contains(text, filepath.Join(o.dir, "overlay"))
}

// Overlayable returns the module's folder in a location that an overlay may change. The go command forbids overlays in
// the module cache, so such a module is replaced by a copy. The copy's path is stable, which keeps the build cache warm.
func Overlayable(ctx context.Context, m *gocmd.Module, v *gocmd.Version) (string, error) {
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
