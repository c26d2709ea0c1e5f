// Package inject gets the engine into a build of somebody else's suite. It changes
// no file: the result is an overlay for the go command.
package inject

import (
	"context"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/unflake/unflake/internal/attach"
	"github.com/unflake/unflake/internal/engine"
	"github.com/unflake/unflake/internal/usercache"
	"github.com/unflake/unflake/stress/internal/packages"
)

//go:embed shims
var shims embed.FS

const (
	controllerRuntime = "sigs.k8s.io/controller-runtime"
	oldest            = "v0.19"

	// FilePrefix begins the name of every file that is added to a package.
	FilePrefix = "unflake_"
)

// patch is what is done to one package.
type patch struct {
	path string
	// shim declares functions of the package anew. The originals are renamed.
	shim string
	// source is a package of ours whose code is added.
	source fs.FS
	edits  *strings.Replacer
}

var patches = []patch{
	{path: packages.Envtest, shim: "envtest", source: engine.Source},
	{path: controllerRuntime + "/pkg/manager", shim: "manager", source: attach.Source},
	{path: controllerRuntime + "/pkg/client", shim: "client"},
	// etcd and the API server stay in the worker's process group, and so die with it.
	{path: controllerRuntime + "/pkg/internal/testing/process", edits: strings.NewReplacer("Setpgid: true", "Setpgid: false", "Kill(-", "Kill(")},
	{path: "github.com/onsi/ginkgo/v2/internal", shim: "ginkgo"},
	{path: "github.com/onsi/gomega/internal", shim: "gomega"},
}

// Overlay is a build's injection.
type Overlay struct {
	// File is the value for -overlay.
	File string
	// Modules are the modules that were patched.
	Modules []string
}

// Prepare writes the overlay for the suites of a module.
func Prepare(ctx context.Context, m *packages.Module, suites []packages.Package) (Overlay, error) {
	byPath := map[string]patch{}
	var paths []string
	for _, p := range patches {
		if slices.ContainsFunc(suites, func(s packages.Package) bool { return s.Imports(p.path) }) {
			byPath[p.path], paths = p, append(paths, p.path)
		}
	}
	hosts, err := m.List(ctx, paths...)
	if err != nil {
		return Overlay{}, err
	}

	o := Overlay{File: filepath.Join(m.Scratch, "overlay.json")}
	replace, roots := map[string]string{}, map[string]string{}
	for _, host := range hosts {
		if host.Module == nil {
			return o, fmt.Errorf("%s: %s", host.ImportPath, host.Problem())
		}
		files, err := byPath[host.ImportPath].apply(host)
		if err != nil {
			return o, fmt.Errorf("%s cannot be instrumented: %w", host.Module, err)
		}
		root, seen := roots[host.Module.Path]
		if !seen {
			if root, err = overlayable(ctx, m, host.Module); err != nil {
				return o, err
			}
			roots[host.Module.Path], o.Modules = root, append(o.Modules, host.Module.String())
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
func overlayable(ctx context.Context, m *packages.Module, v *packages.Version) (string, error) {
	if m.Vendored || !strings.HasPrefix(v.Dir, m.ModCache+string(filepath.Separator)) {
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

// apply returns the files of the host that are new or changed, by name.
func (p patch) apply(host packages.Package) (map[string][]byte, error) {
	if v := host.Module; v.Path == controllerRuntime && v.Replace == nil && v.Version != "" && semver.Compare(v.Version, oldest) < 0 {
		return nil, fmt.Errorf("unflake needs %s or later", oldest)
	}
	files := map[string][]byte{}
	for _, name := range host.GoFiles {
		text, err := os.ReadFile(filepath.Join(host.Dir, name))
		if err != nil {
			return nil, err
		}
		if p.edits != nil {
			text = []byte(p.edits.Replace(string(text)))
		}
		files[name] = text
	}
	if p.shim == "" {
		return files, nil
	}
	shim, err := shims.ReadFile("shims/" + p.shim + ".go.txt")
	if err != nil {
		return nil, err
	}
	if files, err = renameShadowed(files, shim); err != nil {
		return nil, err
	}
	files[FilePrefix+"shim.go"] = shim
	if p.source == nil {
		return files, nil
	}
	added, err := transplant(p.source, host.ImportPath)
	for name, text := range added {
		if name != "handler_options.go" || hasHandlerOptions(host) {
			files[FilePrefix+name] = text
		}
	}
	return files, err
}

// hasHandlerOptions asks the source, since a fork's version says nothing.
func hasHandlerOptions(manager packages.Package) bool {
	text, _ := os.ReadFile(filepath.Join(manager.Dir, "..", "cache", "multi_namespace_cache.go"))
	return strings.Contains(string(text), "AddEventHandlerWithOptions")
}
